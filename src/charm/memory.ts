import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { keyedDigest } from "../base/digest.ts";
import type { Finding } from "../base/finding.ts";
import { parseJson } from "../base/json.ts";
import { conceal } from "../base/redact.ts";
import type { Model } from "../framework/model.ts";
import type { Relation } from "../framework/relation.ts";
import { FORMAT, opened } from "./format.ts";
import {
  type Identity,
  isIdentity,
  isOutcomes,
  isRemovalPlan,
  isShownFindings,
  type Outcomes,
  type RemovalPlan,
} from "./generated/schemas.ts";

const SECRET = "openstack-integrator-state";
/** In the peer data, and as a copy in each unit's state: the peer relation comes after `install` and can end before `stop`. */
const OUTCOMES = "outcomes";
const REMOVAL = "removal";
const CRASHES = "crashes";

/** The little that cannot be read again from the cluster or the cloud. */
export class Memory {
  /** Unset on a follower until the leader has run. */
  identity: Identity | undefined;
  /** Only the leader changes these, and `saveOutcomes` tells the others. */
  readonly outcomes: Outcomes;
  removal: RemovalPlan;
  readonly #model: Model;
  #savedOutcomes: string | undefined;

  constructor(model: Model) {
    this.#model = model;
    this.identity = opened(`secret ${SECRET}`, model.secrets.own(SECRET), isIdentity);
    this.#savedOutcomes = peersOf(model)?.read(model.environment.application)[OUTCOMES];
    const outcomes = parseJson(this.#savedOutcomes ?? model.state.get(OUTCOMES));
    this.outcomes = opened("the peer data", outcomes, isOutcomes) ?? { format: FORMAT };
    if (this.#savedOutcomes) model.state.set(OUTCOMES, this.#savedOutcomes);
    this.removal = opened("the unit's state", parseJson(model.state.get(REMOVAL)), isRemovalPlan) ?? { format: FORMAT };
    conceal(this.removal.access?.token);
  }

  /** Leader only. */
  saveIdentity(changes: Partial<Identity> = {}): void {
    const base = this.identity ?? { format: `${FORMAT}`, "outcome-key": randomBytes(32).toString("hex") };
    const identity = { ...base, ...changes };
    if (isDeepStrictEqual(identity, this.identity)) return;
    this.#model.secrets.saveOwn(SECRET, identity);
    this.identity = identity;
  }

  /** Ties an outcome to its inputs without giving them away. */
  tag(inputs: unknown): string {
    return this.identity ? keyedDigest(this.identity["outcome-key"], inputs) : "";
  }

  /** Leader only. */
  saveOutcomes(): void {
    const text = JSON.stringify(this.outcomes);
    if (text === this.#savedOutcomes) return;
    peersOf(this.#model)?.write("application", { [OUTCOMES]: text });
    this.#model.state.set(OUTCOMES, text);
    this.#savedOutcomes = text;
  }

  get crashes(): readonly Finding[] {
    const stored = parseJson(this.#model.state.get(CRASHES));
    return isShownFindings(stored) ? stored : [];
  }

  saveCrashes(findings: readonly Finding[]): void {
    const crashes = findings.filter(({ severity, log }) => severity === "blocked" && log).slice(0, 5);
    const kept = crashes.map((it) => ({
      ...it,
      nodes: it.nodes?.slice(0, 50),
      pods: it.pods?.slice(0, 50),
      events: undefined,
    }));
    if (kept.length > 0) this.#model.state.set(CRASHES, JSON.stringify(kept));
    else this.#model.state.delete(CRASHES);
  }

  saveRemoval(plan: Omit<RemovalPlan, "format">): void {
    this.removal = { format: FORMAT, ...plan };
    this.#model.state.set(REMOVAL, JSON.stringify(this.removal));
  }
}

/** After a refresh to a charm without the peer relation and back, Juju 3.6 lists two, of which the newest is live. */
export function peersOf(model: Model): Relation | undefined {
  return model.relations("peers").at(-1);
}
