import type { Finding } from "../base/finding.ts";
import { blocked } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import type { Api } from "./catalog.ts";
import type { Account } from "./keystone.ts";
import type { CloudObject, Service } from "./service.ts";

// What our options name in the cloud, and whether the cloud has it.

export interface Named {
  readonly id?: string;
  readonly name?: string;
}

/** Nova's zones, and those of them that the nodes are in. Both are unset if Nova did not say. */
export interface Zones {
  readonly serverZones?: readonly string[];
  readonly nodeZones?: readonly string[];
}

/** An object of Kubernetes, as far as this folder knows them. */
export interface UserObject {
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

/** What a component may ask of the cloud and of the cluster. */
export interface Asker {
  open(api: Api): Service;
  /** The project's things of one kind. Those who ask for the same share the request. */
  owned<T extends CloudObject>(api: Api, path: string, key?: string): Promise<readonly T[]>;
  readonly account: Account;
  /** The users' objects of one kind in the cluster. */
  users(kind: string): Promise<readonly UserObject[]>;
}

/** A lookup may also ask what Nova has said of the nodes. */
export interface Inquirer extends Asker {
  readonly zones: Promise<Zones>;
  /** The ids of their servers. Undefined if Nova did not say. */
  readonly servers: Promise<readonly string[] | undefined>;
}

/** A kind of thing in the cloud, and how to find out whether one exists. Each component brings its own. */
export interface Lookup {
  /** Such as `subnet`. It is in messages, and in the keys of the stored check. */
  readonly kind: string;
  /** Lookups that share this function share its request. */
  list(ask: Inquirer): Promise<readonly Named[] | undefined>;
  /** The program takes it only by id, so a name is replaced by that. */
  readonly isById?: boolean;
  readonly needsZones?: boolean;
  /** It is not looked up for a value that the component already runs with. */
  readonly isOnlyWhenNew?: boolean;
  /** In the place of looking for the value among `names`. Undefined if that cannot be told. */
  verdict?(need: Need, names: readonly string[], zones: Zones, all: readonly Named[]): NeedVerdict | undefined;
}

export interface Need {
  readonly lookup: Lookup;
  readonly value: string;
  /** The option that names it. */
  readonly option: string;
  /** Set while the objects lack the cloud's answer, and so must not be applied. It says how to do without one. */
  readonly instead?: string;
}

/** A need's fault, or the id behind its name. */
export interface NeedVerdict {
  readonly fault?: Finding;
  /** What the operator should know, though it may do no harm. */
  readonly remark?: string;
  readonly id?: string;
}

/** By kind, what the cloud has. A kind is unset if it could not be listed. */
export type Listed = Readonly<Record<string, readonly Named[] | undefined>>;

const MOST_LISTED = 5;

export function keyOfNeed({ lookup, value }: Pick<Need, "lookup" | "value">): string {
  return `${lookup.kind} ${value}`;
}

/** Undefined if what it needs could not be listed. */
export function verdictOfNeed(need: Need, listed: Listed, zones: Zones = {}): NeedVerdict | undefined {
  const { lookup, value, option } = need;
  const { kind } = lookup;
  const all = listed[kind];
  if (!all) return undefined;
  const names = [...new Set(all.map(({ id = "", name }) => sanitize(name || id, 40)))].sort();
  if (lookup.verdict) return lookup.verdict(need, names, zones, all);
  const [only, ...others] = all.some(({ id }) => id === value) ? [{}] : all.filter(({ name }) => name === value);
  if (only && others.length === 0) return { id: lookup.isById ? only.id : undefined };
  const given = sanitize(value, 40);
  if (only) return { fault: blocked("NotInCloud", `${option}: several ${kind}s are called ${given}; give the id`) };
  const choice = names.length === 0 ? "it has none" : `use ${names.join(" or ")}`;
  const cure = names.length > MOST_LISTED ? `use one of its ${names.length}` : choice;
  return { fault: blocked("NotInCloud", `${option}: the cloud has no ${kind} ${given}; ${cure}`) };
}
