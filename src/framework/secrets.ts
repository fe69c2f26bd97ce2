import { shownName } from "../base/redact.ts";
import { toBase64 } from "../base/text.ts";
import type { LeaderWrites } from "./leader-writes.ts";
import { unlessRefused } from "./runner.ts";
import type { Databag, HookTools } from "./tools.ts";

const URI = /^(secret:)?((\/\/)?[\da-f-]{36}\/)?[\da-z]{20}$/;
/** A secret whose backend or revision is missing still exists. To take it for absent would be to overwrite it. */
const ABSENT = /^(?!.*\b(backend|revision) ).*not found/s;

const KEY = /^[a-z](-?[a-z0-9]){2,}$/;
/** Of all values together, in base64. */
const LARGEST_CONTENT = 1_000_000;

export class Secrets {
  readonly #tools: HookTools;
  readonly #leaderWrites: LeaderWrites;
  /** Until the hook ends, Juju shows new content by label only for a secret that is new too. */
  readonly #saved = new Map<string, Databag>();

  /** @internal */
  constructor(tools: HookTools, leaderWrites: LeaderWrites) {
    this.#tools = tools;
    this.#leaderWrites = leaderWrites;
  }

  /** The newest content of another's secret. Undefined if it is gone, was not granted to us, or `uri` is not a URI. */
  granted(uri: string): Databag | undefined {
    // Others write this text. It could be a flag, or the secret itself, and argv is public.
    if (!URI.test(uri)) return undefined;
    const refusal = /not found|permission denied|not valid|not allowed/;
    return unlessRefused(refusal, () => this.#tools.secretGet({ uri }, "refresh"));
  }

  /** The newest content of this application's secret with that label. */
  own(label: string): Databag | undefined {
    return this.#saved.get(label) ?? unlessRefused(ABSENT, () => this.#tools.secretGet({ label }, "peek"));
  }

  /** Creates this application's secret or replaces its content. Leader only. */
  saveOwn(label: string, content: Databag): void {
    requireStorable(content);
    this.#leaderWrites.make("save the application's secret", () => {
      const id = this.idOf(label);
      if (id === undefined) this.#tools.secretAdd(label, content);
      else this.#tools.secretSet(id, content);
    });
    this.#saved.set(label, { ...content });
  }

  /** The id of this application's secret with that label. Only the leader can ask. @internal */
  idOf(label: string): string | undefined {
    return unlessRefused(ABSENT, () => this.#tools.secretId(label));
  }

  /** Removes a revision that Juju reports as unused. Juju can report one twice, or to a unit that no longer leads. @internal */
  removeRevision(uri: string, revision: number): void {
    unlessRefused(/not found|permission denied|not the leader/, () => {
      // secret-remove can accept a secret that is gone, and then fail the hook at its commit, on every retry.
      this.#tools.secretInfo(uri);
      this.#tools.secretRemove(uri, revision);
    });
  }
}

/** Left to Juju, such content would fail the hook on every retry. */
function requireStorable(content: Databag): void {
  const keys = Object.keys(content);
  if (keys.length === 0) throw new Error("a secret needs at least one key");
  const wrong = keys.find((key) => !KEY.test(key));
  if (wrong !== undefined)
    throw new Error(`the secret key ${shownName(wrong)} needs 3 or more lower-case letters, digits and single hyphens`);
  if (Object.values(content).map(toBase64).join("").length > LARGEST_CONTENT)
    throw new Error("the secret is over Juju's limit of 1 MB in base64");
}
