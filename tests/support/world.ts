import { Cluster } from "./cluster/cluster.ts";
import type { Application } from "./juju/application.ts";
import { type DeployOptions, Juju, type JujuOptions, type Settle } from "./juju/juju.ts";
import { Kubelet, type KubeletOptions } from "./kubelet/kubelet.ts";
import { FaultProxy } from "./net/fault-proxy.ts";
import { createTenant, type Tenant } from "./openstack/index.ts";
import { openCloud } from "./shared-cloud.ts";
import { waitFor } from "./wait.ts";

const TOO_SLOW = /"unchecked":"(the hook ran out of time|(?!Keystone)\w+ \S+ no answer in time)/;
export const PASSWORD = "correct-horse-battery";

/** A whole login for tests that reach no cloud, and so need the check of it and the watcher off. */
export const OFFLINE_CONFIG = {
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

/** A cluster, a project in a cloud, and a Juju model. */
export class Deployment {
  cluster!: Cluster;
  tenant!: Tenant;
  juju!: Juju;
  /** The application deployed last. */
  app!: Application;

  get api() {
    return this.cluster.api;
  }

  /** With the project's login, the administrator's kubeconfig and else the charm's defaults. `null` unsets an option. */
  async deploy({ config, ...options }: DeployOptions = {}) {
    const defaults = { ...this.tenant.options, kubeconfig: this.cluster.kubeconfig };
    this.app = await this.juju.deploy({ ...options, config: { ...defaults, ...config } });
    await this.checkAgainIfSlow();
    return this.app;
  }

  /** Changes it in Keystone, and then in the charm. */
  async changePassword(password: string, settle?: Settle) {
    await this.tenant.setPassword(password);
    await this.app.config({ password }, settle);
  }

  /** Fires update-status until the application has this status, and returns it. With `fire: false` it only waits. */
  until(name: string, message: string | RegExp = "", { fire = true, timeoutMs = 90_000 } = {}) {
    const matches = (text: string) => (typeof message === "string" ? text.includes(message) : message.test(text));
    const reached = async () => {
      if (fire) await this.podsReported();
      const status = fire ? await this.app.updateStatus() : this.app.status;
      if (this.app.units.some(({ retry }) => retry)) return status;
      if (fire && !`${message}`.includes("not checked") && (await this.checkAgainIfSlow())) return false;
      return status.name === name && matches(status.message) && status;
    };
    const explain = () => ({
      wanted: `${name} ${message}`,
      status: this.app.status,
      log: this.juju.debugLog.slice(-10),
    });
    return waitFor(reached, { everyMs: fire ? 250 : 20, slowestMs: fire ? 2000 : 20, timeoutMs, explain }).then(
      (status) => {
        for (const unit of this.app.units) this.juju.check(unit, unit.retry && { code: 1 });
        return status as Application["status"];
      },
    );
  }

  /** On a busy machine the shared cloud can miss a hook's deadline, and the charm would ask again only in five minutes. */
  async checkAgainIfSlow() {
    const { units, leader, peers, name } = this.app;
    const isSlow = units.includes(leader) && TOO_SLOW.test(peers?.bag(name).outcomes ?? "");
    if (isSlow) await this.app.run("refresh-credentials");
    return isSlow;
  }

  /** Resolves when the API server has all that the nodes have to say, where that can be known. */
  protected async podsReported() {}
}

/** Control planes that no test is using. They end with this process. */
const spareClusters: Cluster[] = [];

/** An empty cluster. One that has been given back costs far less than a new one. */
export async function borrowCluster() {
  const spare = spareClusters.pop();
  await spare?.reset();
  return spare ?? Cluster.start();
}

/** Outside vitest no other test follows, and the servers would keep the process alive. */
export async function returnCluster(cluster?: Cluster) {
  if (cluster && process.env.VITEST) spareClusters.push(cluster);
  else await cluster?.stop();
}

/** With the kubelet stand-in, and a fault proxy in front of the cluster. */
export class World extends Deployment {
  kubelet!: Kubelet;
  proxy!: FaultProxy;
  cloud!: Awaited<ReturnType<typeof openCloud>>;
  /** For the model of every reset. */
  jujuOptions?: JujuOptions;

  protected override podsReported() {
    return this.kubelet.idle();
  }

  /** An empty cluster with fresh nodes and a new model, without restarting the control plane. */
  async reset({ deploy = {}, kubelet, juju }: WorldOptions = {}) {
    await this.juju?.stop();
    await this.proxy?.stop();
    if (this.kubelet) {
      await this.kubelet.stop();
      await this.cluster.reset();
    }
    this.tenant = await createTenant(this.cloud.address, PASSWORD);
    this.kubelet = await Kubelet.start(this.cluster, { addServers: this.tenant.addServers, ...kubelet });
    this.proxy = await FaultProxy.start(this.cluster);
    this.juju = await Juju.start({ ...this.jujuOptions, ...juju });
    if (deploy) await this.deploy(deploy);
    return this;
  }

  async stop() {
    for (const part of [this.juju, this.proxy, this.kubelet]) await part?.stop();
    await returnCluster(this.cluster);
    await this.cloud.close();
  }
}

export async function world(options: WorldOptions = {}) {
  const started = new World();
  started.jujuOptions = options.juju;
  [started.cluster, started.cloud] = await Promise.all([borrowCluster(), openCloud()]);
  return started.reset(options).catch(async (error) => {
    await started.stop();
    throw error;
  });
}
