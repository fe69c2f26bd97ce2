import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { appOf, type Bag, type Relation } from "./relation.ts";

const URI = /^(?:secret:(?:\/\/[0-9a-f-]{36}\/)?)?([0-9a-z]{20})$/;

export const secretIdOf = (uri: string) => URI.exec(uri)?.[1];

export function checkContent(content: Bag) {
  let size = 0;
  for (const [key, value] of Object.entries(content)) {
    if (!/^[a-z](-?[a-z0-9]){2,}$/.test(key)) throw new Error(`key "${key}" not valid`);
    size += Buffer.from(value).toString("base64").length;
  }
  if (size > 1_000_000) throw new Error(`base64 encoded secret content too large: ${size} bytes`);
}

export class Secret {
  /** Juju's ids begin with the time, which gives a letter. One that read as a number would be quoted in YAML. */
  readonly id = `d${randomBytes(10).toString("hex").slice(1)}`;
  /** An application, a unit, or "" for a user's secret. */
  readonly owner: string;
  label = "";
  description = "";
  revision = 0;
  readonly revisions = new Map<number, Bag>();
  /** The unused revisions that the owner has been told of. */
  readonly reported = new Set<number>();
  /** By unit or application. A grant over a relation ends with it. */
  readonly grants = new Map<string, Relation | undefined>();
  /** By unit: the revision that it is pinned to, and the newest that it has been told of. */
  readonly readers = new Map<string, { revision: number; told: number; label: string }>();

  constructor(owner: string, content: Bag) {
    this.owner = owner;
    this.set(content);
  }

  get content(): Bag {
    return { ...this.revisions.get(this.revision) };
  }

  set(content: Bag) {
    checkContent(content);
    if (Object.keys(content).length === 0 || isDeepStrictEqual(content, this.content)) return;
    this.revisions.set(++this.revision, { ...content });
  }

  isOwnedBy(unit: string) {
    return this.owner === unit || this.owner === appOf(unit);
  }

  isReadableBy(unit: string) {
    const granted = (name: string) => this.grants.has(name) && this.grants.get(name)?.life !== "dead";
    return this.isOwnedBy(unit) || granted(unit) || granted(appOf(unit));
  }
}
