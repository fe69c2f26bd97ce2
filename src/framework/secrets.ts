import type { LeaderWrites } from "./leader-writes.ts";
import { unlessRefused } from "./runner.ts";
import type { Bag, HookTools } from "./tools.ts";

const URI = /^(secret:)?((\/\/)?[\da-f-]{36}\/)?[\da-z]{20}$/;
/** A secret whose backend or revision is missing still exists. To take it for absent would be to overwrite it. */
const ABSENT = /^(?!.*\b(backend|revision) ).*not found/s;

export class Secrets {
  readonly #tools: HookTools;
  readonly #leaderWrites: LeaderWrites;
  /** Until the hook ends, Juju shows new content by label only for a secret that is new too. */
  readonly #saved = new Map<string, Bag>();

  /** @internal */
  constructor(tools: HookTools, leaderWrites: LeaderWrites) {
    this.#tools = tools;
    this.#leaderWrites = leaderWrites;
  }

  /** The newest content of another's secret. Undefined if it is gone, was not granted to us, or `uri` is not a URI. */
  granted(uri: string): Bag | undefined {
    // Others write this text. It could be a flag, or the secret itself, and argv is public.
    if (!URI.test(uri)) return undefined;
    const refusal = /not found|permission denied|not valid|not allowed/;
    return unlessRefused(refusal, () => this.#tools.secretGet({ uri }, "refresh"));
  }

  /** The newest content of this application's secret with that label. */
  own(label: string): Bag | undefined {
    return this.#saved.get(label) ?? unlessRefused(ABSENT, () => this.#tools.secretGet({ label }, "peek"));
  }

  /** Creates this application's secret or replaces its content. Leader only. */
  saveOwn(label: string, content: Bag): void {
    this.#leaderWrites.make(() => {
      const id = unlessRefused(ABSENT, () => this.#tools.secretId(label));
      if (id === undefined) this.#tools.secretAdd(label, content);
      else this.#tools.secretSet(id, content);
    });
    this.#saved.set(label, { ...content });
  }
}
