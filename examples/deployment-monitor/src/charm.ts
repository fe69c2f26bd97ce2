import { type Action, Charm, Problem, type Results, type Status } from "openstack-integrator/framework";
import { assess, readSnapshot, type Snapshot } from "openstack-integrator/health";
import { isFindingsParams } from "./generated/actions.ts";
import { isConfig } from "./generated/config.ts";

export class DeploymentMonitor extends Charm {
  override readonly actions = { findings: (action: Action) => this.#findings(action) };

  async reconcile(): Promise<Status[]> {
    const snapshot = await this.#read();
    return [
      ...assess(snapshot).findings.map(({ severity, message }) => ({ name: severity, message })),
      { name: "active", message: `healthy Deployments: ${snapshot.workloads.length}` },
    ];
  }

  async #findings(action: Action): Promise<Results> {
    const { limit } = action.params(isFindingsParams);
    const { findings } = assess(await this.#read());
    const listed = findings.slice(0, limit).map(({ reason, message }, index) => [index + 1, { reason, message }]);
    return { count: findings.length, findings: Object.fromEntries(listed) };
  }

  /** A `Problem` from here, ours or `readSnapshot`'s, becomes the status or fails the action. */
  async #read(): Promise<Snapshot> {
    const { server, namespace } = this.model.config(isConfig);
    if (!server) throw new Problem("set the server option");
    const snapshot = await readSnapshot({ server }, { namespace });
    return { ...snapshot, workloads: snapshot.workloads.filter(({ kind }) => kind === "Deployment") };
  }
}
