// Linux's limits on what a program is started with.
const LONGEST_ARGUMENT = 131_071;
/** Half of the usual 2 MiB, which also holds the environment. */
const LONGEST_COMMAND = 1_000_000;
const CUT = "...";

/** Free text as one argument: without NUL, and cut only if it would not fit. */
export function argument(text: string): string {
  const clean = text.replaceAll("\0", "");
  if (Buffer.byteLength(clean) <= LONGEST_ARGUMENT) return clean;
  const { read } = new TextEncoder().encodeInto(clean, new Uint8Array(LONGEST_ARGUMENT - CUT.length));
  return clean.slice(0, read) + CUT;
}

/** The same arguments in as few commands as will start. */
export function inBatches(args: readonly string[]): string[][] {
  const batches: string[][] = [];
  let room = 0;
  for (const arg of args) {
    // Each also costs its NUL and a pointer.
    const size = Buffer.byteLength(arg) + 9;
    if (size > room) {
      batches.push([]);
      room = LONGEST_COMMAND;
    }
    batches.at(-1)?.push(arg);
    room -= size;
  }
  return batches;
}
