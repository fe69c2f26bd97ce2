import { cut, nameSome } from "../../base/text.ts";
import type { Model } from "../../framework/index.ts";
import { shortName } from "../../kube/objects.ts";
import type { Write } from "../../kube/writer.ts";
import type { Outcomes } from "../state/generated/schemas.ts";

export type Entry = NonNullable<Outcomes["history"]>[number];

/** The reasons for writes that an entry about options, a rollout or a rollback already tells of. */
export const WHY = {
  bookkeeping: "bookkeeping",
  current: "the current settings",
  proven: "the last proven settings",
  unused: "no pod mounts it any more",
};
const ROUTINE = Object.values(WHY);
const MOST_ENTRIES = 300;
const LONGEST_TEXT = 240;

/** What one hook or action has done and seen. Each line goes to Juju's log at once, and to the history at the end. */
export class Journal {
  readonly #model: Pick<Model, "log">;
  readonly #entries: (Entry & { readonly objects?: string[] })[] = [];

  constructor(model: Pick<Model, "log">) {
    this.#model = model;
  }

  note(entry: Omit<Entry, "at">, level: "INFO" | "WARNING" = "INFO"): void {
    this.#model.log(level, describeEntry(entry));
    this.#entries.push({ at: Date.now(), ...entry });
  }

  /** Writes for one reason share an entry in the history. Those that only carry out another entry are left to the log. */
  wrote({ verb, object, why }: Write): void {
    this.#model.log("INFO", `${verb} ${shortName(object)}: ${why}`);
    if (ROUTINE.includes(why)) return;
    const shared = this.#entries.find(({ text, objects }) => objects && text === why);
    if (!shared) this.#entries.push({ at: Date.now(), kind: "write", text: why, objects: [shortName(object)] });
    else if (!shared.objects?.includes(shortName(object))) shared.objects?.push(shortName(object));
  }

  /** The history with this journal's entries. Undefined if there are none. */
  appendedTo(history: readonly Entry[] = []): Entry[] | undefined {
    const isWorkload = (name: string): number => Number(/^(daemonset|deployment)\//.test(name));
    const entries = this.#entries.map(({ objects, text, ...entry }) => {
      const names = objects?.toSorted((a, b) => isWorkload(b) - isWorkload(a));
      return { ...entry, text: cut(names ? `${text}: ${nameSome(names)}` : text, LONGEST_TEXT) };
    });
    return entries.length > 0 ? [...history, ...entries].slice(-MOST_ENTRIES) : undefined;
  }
}

export function describeEntry({ kind, text, ms }: Omit<Entry, "at">): string {
  return `${kind}${ms === undefined ? "" : ` after ${duration(ms)}`}: ${text}`;
}

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds}s`;
  return seconds < 7200
    ? `${Math.floor(seconds / 60)}m${seconds % 60}s`
    : `${Math.floor(seconds / 3600)}h${Math.floor(seconds / 60) % 60}m`;
}
