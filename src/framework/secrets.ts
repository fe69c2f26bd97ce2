import { unlessRefused } from "./runner.ts";
import type { Bag, HookTools } from "./tools.ts";

export class Secrets {
  readonly #tools: HookTools;

  constructor(tools: HookTools) {
    this.#tools = tools;
  }

  /** The newest content of another's secret. Undefined if it is gone or was not granted to us. */
  granted(uri: string): Bag | undefined {
    const refusal = /not found|permission denied|not valid|not allowed/;
    return unlessRefused(refusal, () => this.#tools.secretGet({ uri }, "refresh"));
  }

  /** The newest content of this application's secret with that label. */
  own(label: string): Bag | undefined {
    return unlessRefused(/not found/, () => this.#tools.secretGet({ label }, "peek"));
  }

  /** Creates this application's secret or replaces its content. Leader only. */
  saveOwn(label: string, content: Bag): void {
    const id = unlessRefused(/not found/, () => this.#tools.secretId(label));
    if (id === undefined) this.#tools.secretAdd(label, content);
    else this.#tools.secretSet(id, content);
  }
}
