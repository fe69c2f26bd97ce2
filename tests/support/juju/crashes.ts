const crashes: string[] = [];

/** The framework shows a bug as a status or a failed action and exits 0, so a retry could hide it from a test. */
export function noteCrash(where: string, details: string) {
  crashes.push(`${where}: ${details}`);
}

/** The crashes since the last call. A test that expects one takes it; any other fails the test. */
export const takeCrashes = () => crashes.splice(0);

export function throwOnCrash() {
  const found = takeCrashes();
  if (found.length > 0) throw new Error(`The charm crashed.\n${found.join("\n")}`);
}
