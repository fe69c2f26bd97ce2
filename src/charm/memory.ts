import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { keyedDigest } from "../base/digest.ts";
import { parseJson } from "../base/json.ts";
import { conceal } from "../base/redact.ts";
import type { Model } from "../framework/model.ts";
import { FORMAT, opened } from "./format.ts";
import {
  type Identity,
  isIdentity,
  isOutcomes,
  isRemovalPlan,
  type Outcomes,
  type RemovalPlan,
} from "./generated/schemas.ts";

const SECRET = "openstack-integrator-state";
const OUTCOMES = "outcomes";
const REMOVAL = "removal";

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
    this.#savedOutcomes = model.relations("peers")[0]?.read(model.environment.application)[OUTCOMES];
    const outcomes = parseJson(this.#savedOutcomes ?? model.state.get(OUTCOMES));
    this.outcomes = opened("the peer data", outcomes, isOutcomes) ?? { format: FORMAT };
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
    const [peers] = this.#model.relations("peers");
    // The first hook comes before the peer relation, and a login that it saw refused must not be tried again.
    if (!peers) this.#model.state.set(OUTCOMES, text);
    else {
      peers.write("application", { [OUTCOMES]: text });
      this.#model.state.delete(OUTCOMES);
    }
    this.#savedOutcomes = text;
  }

  saveRemoval(plan: Omit<RemovalPlan, "format">): void {
    this.removal = { format: FORMAT, ...plan };
    this.#model.state.set(REMOVAL, JSON.stringify(this.removal));
  }
}
