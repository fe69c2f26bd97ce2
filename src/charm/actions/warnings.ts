import type { Results } from "../../framework/index.ts";
import type { Harm } from "../reconcile/decide/harms.ts";
import { numbered, someLines } from "./numbered.ts";

export function sentenceOf({ input, effect, isReversible }: Harm): string {
  return `${input}: ${effect}. Setting it back ${isReversible ? "restores that" : "does not restore that"}.`;
}

/** The harms as results, for `plan` and `confirm-change`. */
export function warningsOf(harms: readonly Harm[]): Results {
  return numbered(
    harms.map((harm) => ({
      input: harm.input,
      message: sentenceOf(harm),
      reversible: harm.isReversible,
      count: harm.objects?.length,
      objects: someLines(harm.objects),
      command: harm.next,
    })),
  );
}
