export interface CharmFile {
  readonly content: Uint8Array;
  readonly executable?: boolean;
}

/** A charm's files, by their path inside it. */
export type CharmFiles = Record<string, CharmFile>;

export function textFile(text: string, executable = false): CharmFile {
  return { content: Buffer.from(text), executable };
}
