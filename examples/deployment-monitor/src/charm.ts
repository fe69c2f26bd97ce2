import { type Action, ActionFailure, Charm, type Results, type Status } from "openstack-integrator/framework";
import { assess } from "openstack-integrator/health";
import { readCluster } from "./cluster.ts";
import { isFindingsParams } from "./generated/actions.ts";
import { isConfig } from "./generated/config.ts";

export class DeploymentMonitor extends Charm {
  override readonly actions = { findings: (action: Action) => this.#findings(action) };

  async reconcile(): Promise<Status[]> {
    const { server, namespace } = this.model.config(isConfig);
    if (!server) return [{ name: "blocked", message: "set the server option" }];
    const snapshot = await readCluster(server, namespace).catch(() => undefined);
    if (!snapshot) return [{ name: "waiting", message: "cannot read the cluster; check the server option" }];
    return [
      ...assess(snapshot).findings.map(({ severity, message }) => ({ name: severity, message })),
      { name: "active", message: `healthy Deployments: ${snapshot.workloads.length}` },
    ];
  }

  async #findings(action: Action): Promise<Results> {
    const { limit } = action.params(isFindingsParams);
    const { server, namespace } = this.model.config(isConfig);
    if (!server) throw new ActionFailure("set the server option");
    const { findings } = assess(await readCluster(server, namespace));
    const listed = findings.slice(0, limit).map(({ reason, message }, index) => [index + 1, { reason, message }]);
    return { count: findings.length, findings: Object.fromEntries(listed) };
  }
}
