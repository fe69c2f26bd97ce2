// A charm whose one action runs the function that a test gives it, so that the framework meets Juju's hook tools.
import { Charm, main } from "../../../src/framework/index.ts";

const anything = (_: unknown): _ is Record<string, string> => true;

class Probe extends Charm {
  override readonly actions = {
    call: (action) => {
      const call = new Function(`return ${action.params(anything).code}`)();
      return { json: JSON.stringify(call(this.model, action) ?? null) };
    },
    large: () => Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`key${index}`, "é".repeat(60_000)])),
  };

  reconcile() {
    return [{ name: "active", message: "--ready" } as const];
  }
}

void main(Probe);
