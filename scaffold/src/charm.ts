import { type Action, Charm, Problem } from "openstack-integrator/framework";
import { fill, Workloads } from "openstack-integrator/kubernetes";
import { isRolloutParams, isWaitReadyParams } from "./generated/actions.ts";
import { type Config, isConfig } from "./generated/config.ts";
import { templates } from "./generated/templates.ts";

export function render(application: string, { image, replicas, greeting }: Config): unknown {
  if (replicas < 1) throw new Problem(`replicas: ${replicas} is too few`, { cure: "set it to 1 or more" });
  // On Kubernetes, Juju gives the application's own name to a StatefulSet and a Service.
  return fill(templates["web.yaml"], { name: `${application}-web`, image, replicas, greeting });
}

export class Web extends Charm {
  readonly #web = new Workloads(this.model, {
    cluster: () => this.model.config(isConfig),
    render: () => render(this.model.environment.application, this.model.config(isConfig)),
  });

  override readonly actions = {
    "wait-ready": (action: Action) => this.#web.waitReady(action, action.params(isWaitReadyParams)),
    rollout: (action: Action) => this.#web.rollout(action, action.params(isRolloutParams)),
  };

  reconcile() {
    return this.#web.reconcile();
  }

  override remove() {
    return this.#web.remove();
  }
}
