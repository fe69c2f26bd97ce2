import type { Finding } from "../base/finding.ts";
import { type Converged, type ConvergeOptions, converge } from "./converge.ts";
import { type ChangeSet, type ChangeSetEntry, having } from "./diff.ts";
import { idOf } from "./objects.ts";
import type { KubeWriter } from "./writer.ts";

/** An object can wait for another that is only known once a third exists, and a prune needs one more round. */
const MOST_ROUNDS = 5;

/**
 * Writes, and compares again, until each object is as desired or has been refused. Beside another owner's object, it
 * writes nothing. `optionsNow` is asked before each round, and `compareAgain` after each that wrote.
 */
export async function convergeInRounds(
  writer: KubeWriter,
  first: ChangeSet,
  optionsNow: () => ConvergeOptions,
  compareAgain: () => Promise<ChangeSet>,
): Promise<Omit<Converged, "hasStalled">> {
  const refusals = new Map<string, Finding>();
  const written: ChangeSetEntry[] = [];
  let changes = first;
  for (let rounds = 0; rounds < MOST_ROUNDS && !hasForeign(changes) && isPending(changes); rounds++) {
    const { only = () => true, ...options } = optionsNow();
    const isDue = (entry: ChangeSetEntry): boolean => only(entry) && !refusals.has(idOf(entry.object));
    const converged = await converge(writer, changes, { ...options, only: isDue });
    for (const [id, refusal] of converged.refusals) refusals.set(id, refusal);
    if (converged.written.length === 0) break;
    written.push(...converged.written);
    changes = await compareAgain();
    if (converged.hasStalled) break;
  }
  return { written, refusals };
}

export function isPending(changes: ChangeSet): boolean {
  return changes.some(({ sync }) => sync !== "correct");
}

export function hasForeign(changes: ChangeSet): boolean {
  return having(changes, "foreign").length > 0;
}
