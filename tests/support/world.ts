import { Cluster } from "./cluster/cluster.ts";
import type { Application } from "./juju/application.ts";
import { type DeployOptions, Juju, type JujuOptions } from "./juju/juju.ts";
import { Kubelet, type KubeletOptions } from "./kubelet/kubelet.ts";
import { FaultProxy } from "./net/fault-proxy.ts";
import { waitFor } from "./wait.ts";

export const PASSWORD = "correct-horse-battery";

/** With `kubeconfig`, all that the charm needs to become active. */
export const DEFAULT_CONFIG = {
  "auth-url": "https://127.0.0.1:1/v3",
  region: "RegionOne",
  username: "k8s",
  password: PASSWORD,
  "project-name": "k8s",
  "user-domain-name": "Default",
  "project-domain-name": "Default",
  "verify-credentials": false,
  watch: false,
};

export interface WorldOptions {
  /** `false` deploys nothing. */
  deploy?: DeployOptions | false;
  kubelet?: KubeletOptions;
  juju?: JujuOptions;
}

/** A cluster, its kubelet, a fault proxy in front of it, and a Juju model. */
export class World {
  cluster!: Cluster;
  kubelet!: Kubelet;
  proxy!: FaultProxy;
  juju!: Juju;
  /** The application deployed last. */
  app!: Application;

  get api() {
    return this.cluster.api;
  }

  /** `config` goes over the defaults; `null` unsets one. */
  async deploy({ config, ...options }: DeployOptions = {}) {
    const defaults = { ...DEFAULT_CONFIG, kubeconfig: this.cluster.kubeconfig };
    this.app = await this.juju.deploy({ ...options, config: { ...defaults, ...config } });
    return this.app;
  }

  /** Fires update-status until the application has this status, and returns it. With `fire: false` it only waits. */
  until(name: string, message: string | RegExp = "", { fire = true, timeoutMs = 90_000 } = {}) {
    const matches = (text: string) => (typeof message === "string" ? text.includes(message) : message.test(text));
    const reached = async () => {
      if (fire) await this.kubelet.idle();
      const status = fire ? await this.app.updateStatus() : this.app.status;
      return (this.app.units.some(({ retry }) => retry) || (status.name === name && matches(status.message))) && status;
    };
    const explain = () => ({
      wanted: `${name} ${message}`,
      status: this.app.status,
      log: this.juju.debugLog.slice(-10),
    });
    return waitFor(reached, { everyMs: fire ? 250 : 20, timeoutMs, explain }).then((status) => {
      for (const unit of this.app.units) this.juju.check(unit, unit.retry && { code: 1 });
      return status as Application["status"];
    });
  }

  /** An empty cluster with fresh nodes and a new model, without restarting the control plane. */
  async reset({ deploy = {}, kubelet, juju }: WorldOptions = {}) {
    await this.juju?.stop();
    await this.proxy?.stop();
    if (this.kubelet) {
      await this.kubelet.stop();
      await this.cluster.reset();
    }
    this.kubelet = await Kubelet.start(this.cluster, kubelet);
    this.proxy = await FaultProxy.start(this.cluster);
    this.juju = await Juju.start(juju);
    if (deploy) await this.deploy(deploy);
    return this;
  }

  async stop() {
    for (const part of [this.juju, this.proxy, this.kubelet, this.cluster]) await part?.stop();
  }
}

export async function world(options: WorldOptions = {}) {
  const started = new World();
  started.cluster = await Cluster.start();
  return started.reset(options).catch(async (error) => {
    await started.stop();
    throw error;
  });
}
