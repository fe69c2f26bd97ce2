import { invalidOption } from "../../base/finding.ts";
import { oneOf } from "../../base/option-values.ts";

export const CHECKS = ["volume", "mount", "expand", "snapshot", "load-balancer", "floating-ip"] as const;
export type Check = (typeof CHECKS)[number];

/** What each check cannot do without. */
export const NEEDS: Partial<Record<Check, Check>> = {
  mount: "volume",
  expand: "volume",
  snapshot: "volume",
  "floating-ip": "load-balancer",
};

/** Why each check that was not chosen does not run. */
export function skippedChecks(chosen: readonly Check[], obstacles: Partial<Record<Check, string | false>>): string[] {
  return CHECKS.filter((check) => !chosen.includes(check)).map(
    (check) => `${check}: ${obstacles[NEEDS[check] ?? check] || obstacles[check] || "not asked for"}`,
  );
}

/** The checks to run, in order. `obstacles` says why a check does not apply. One that is asked for by name must. */
export function chooseChecks(given: string, obstacles: Partial<Record<Check, string | false>>): Check[] {
  const words = given.split(/[\s,]+/).filter((word) => word && word.toLowerCase() !== "all");
  const obstacleTo = (check: Check): string | false | undefined => obstacles[NEEDS[check] ?? check] || obstacles[check];
  const named = words.map((word) => oneOf("checks", word, CHECKS));
  const impossible = named.find(obstacleTo);
  if (impossible)
    throw invalidOption("checks", `${impossible} cannot run, as ${obstacleTo(impossible)}`, "leave it out");
  const isAll = words.length === 0 || /\ball\b/i.test(given);
  const chosen = [...named, ...(isAll ? CHECKS.filter((check) => check !== "floating-ip" && !obstacleTo(check)) : [])];
  return CHECKS.filter((check) => chosen.some((it) => it === check || NEEDS[it] === check));
}
