import { type ChildProcess, execFile } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { closeSync, existsSync, openSync, readFileSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { stringify } from "yaml";
import { makeCa } from "../net/certificates.ts";
import { freePort } from "../net/ports.ts";
import { binary } from "../paths.ts";
import { isRunning, scratch, start, stop } from "../processes.ts";
import { waitFor } from "../wait.ts";
import { Api, type Json, type Login } from "./api.ts";
import { markAudit } from "./audit.ts";
import { AUDIT_POLICY, type Daemon, daemonFlags, withRealNode } from "./daemons.ts";
import { checkpoint } from "./reset.ts";
import { addCertificateUser, addTokenUser } from "./users.ts";

export const SERVICE_ADDRESS = "10.96.0.1";
const ABOVE_ETCD: Daemon[] = ["kube-scheduler", "kube-controller-manager", "kube-apiserver"];

/** This etcd cannot turn fsync off, but in memory it costs nothing. */
function memoryFolder() {
  const room = existsSync("/dev/shm") && statfsSync("/dev/shm");
  return room && room.bavail * room.bsize > 2 ** 31 ? "/dev/shm" : undefined;
}

/** A real etcd, API server, controller manager and scheduler on loopback. */
export class Cluster {
  readonly authority = makeCa("test-cluster-ca");
  readonly ca = this.authority.cert;
  /** Of the user `admin`, whom the audit log records. */
  readonly token = randomUUID();
  readonly url: string;
  readonly kubeconfig: string;
  /** Acts as the user `rig`, whom the audit log leaves out. */
  readonly api: Api;
  #folder = scratch("cluster");
  #etcdData = scratch("etcd", memoryFolder());
  #flags: Record<Daemon, object>;
  #running = new Map<Daemon, ChildProcess>();
  #restore = async () => {};

  static async start({ realNode = false } = {}) {
    const ports = { api: realNode ? 443 : await freePort(), etcd: await freePort(), peer: await freePort() };
    const cluster = new Cluster(ports, realNode);
    try {
      cluster.#launch("etcd");
      await cluster.startApi();
      cluster.#restore = await checkpoint(cluster.api);
      return cluster;
    } catch (error) {
      await cluster.stop();
      throw error;
    }
  }

  private constructor(ports: { api: number; etcd: number; peer: number }, realNode: boolean) {
    const rigToken = randomUUID();
    const server = this.authority.issue({ hosts: ["127.0.0.1", "localhost", SERVICE_ADDRESS] });
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    this.url = `https://127.0.0.1:${ports.api}`;
    this.kubeconfig = this.kubeconfigFor({ token: this.token });
    this.api = new Api(this.url, this.ca, { token: rigToken });
    const flags = daemonFlags(ports, this.#etcdData.path);
    this.#flags = realNode ? withRealNode(flags) : flags;
    const files = {
      "ca.crt": this.ca,
      "server.crt": server.cert,
      "server.key": server.key,
      "accounts.key": privateKey.export({ type: "sec1", format: "pem" }),
      "tokens.csv": `${this.token},admin,admin,system:masters\n${rigToken},rig,rig,system:masters\n`,
      "audit-policy.json": JSON.stringify(AUDIT_POLICY),
      "rig.kubeconfig": this.kubeconfigFor({ token: rigToken }),
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(this.file(name), content);
  }

  /** A file of the cluster's folder, such as `kube-scheduler.log`. */
  file(name: string) {
    return join(this.#folder.path, name);
  }

  kubeconfigFor({ token, cert, key }: Login, server = this.url) {
    const user = { token, "client-certificate-data": cert && btoa(cert), "client-key-data": key && btoa(key) };
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "test",
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      clusters: [{ name: "test", cluster: { server, "certificate-authority-data": btoa(this.ca) } }],
      users: [{ name: "test", user }],
    };
    return stringify(config, { lineWidth: 0 });
  }

  async kubectl(args: string[], input = "") {
    const flags = ["--kubeconfig", this.file("rig.kubeconfig"), "--cache-dir", this.file("cache")];
    const running = promisify(execFile)(binary("kubectl"), [...flags, ...args], { maxBuffer: 2 ** 28 });
    running.child.stdin?.end(input || undefined);
    return (await running).stdout;
  }

  tokenUser(name: string, rules?: Json[]) {
    return addTokenUser(this, name, rules);
  }

  certificateUser(name: string, { groups = ["system:masters"], expired = false } = {}) {
    return addCertificateUser(this, name, groups, expired);
  }

  audit() {
    return markAudit(this.file("audit.log"));
  }

  /** The controllers stop too: left running, they would back off for up to a minute after the restart. */
  stopApi() {
    return this.#halt(ABOVE_ETCD);
  }

  /** On the same port, with the same data. Does nothing if it runs. */
  async startApi() {
    if (this.#running.has("kube-apiserver")) return;
    this.#launch("kube-apiserver");
    await this.#until(() => this.api.request("GET", "/readyz"));
    await this.api.delete("ServiceAccount", "kube-node-lease/default");
    this.#launch("kube-controller-manager");
    this.#launch("kube-scheduler");
    // That account's return shows that the controllers work.
    for (const namespace of ["default", "kube-system", "kube-node-lease"]) {
      await this.#until(() => this.api.get("ServiceAccount", `${namespace}/default`));
    }
  }

  /** Deletes all that was added since the start, nodes included. */
  async reset() {
    await this.startApi();
    await this.#restore();
  }

  async stop() {
    await this.#halt([...ABOVE_ETCD, "etcd"]);
    this.#folder.remove();
    this.#etcdData.remove();
  }

  #launch(name: Daemon) {
    const args = Object.entries(this.#flags[name]).map(([flag, value]) => `--${flag}=${value}`);
    const log = openSync(this.file(`${name}.log`), "a");
    // Fewer collections and no spinning threads: CPU is what runs out when several clusters share a machine.
    const env = { GOGC: "400", GOMAXPROCS: "1" };
    this.#running.set(name, start(binary(name), args, { cwd: this.#folder.path, env, stdio: ["ignore", log, log] }));
    closeSync(log);
  }

  async #halt(names: Daemon[]) {
    await Promise.all(names.map((name) => stop(this.#running.get(name))));
    for (const name of names) this.#running.delete(name);
    this.api.close();
  }

  async #until(ready: () => Promise<unknown>) {
    const exited = () => [...this.#running].find(([, child]) => !isRunning(child))?.[0];
    await waitFor(() => exited() ?? ready(), { everyMs: 100, timeoutMs: 180_000 });
    const name = exited();
    if (name) throw new Error(`${name} exited:\n${readFileSync(this.file(`${name}.log`), "utf8").slice(-2000)}`);
  }
}
