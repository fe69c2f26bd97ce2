import { randomUUID } from "node:crypto";
import { type Api, ApiError, ignore, type Json, nameOf } from "../cluster/api.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { Lock } from "../juju/lock.ts";
import type { Server } from "../openstack/tenant.ts";
import { DRIVER, LEASES, SHARE_DRIVER } from "../programs/lease.ts";
import { inParallel, waitFor } from "../wait.ts";
import { type Behaviour, run, stuckCreating } from "./behaviours.ts";
import { timestamp } from "./container.ts";
import { Elections } from "./elections.ts";
import { serveLogs } from "./logs.ts";
import * as nodes from "./nodes.ts";
import { Pod, workloadOf } from "./pod.ts";

const CLOUD_CONTROLLER = "openstack-cloud-controller-manager";
/** By the workload of its node plugin. */
const DRIVERS = { "csi-cinder-nodeplugin": DRIVER, "csi-manila-nodeplugin": SHARE_DRIVER };
const BACKDATE_MS = 60_000;
const WORKERS = 16;

export interface Subject {
  pod: Json;
  workload: string;
  container: string;
  node: string;
  /** What the pod's Secret volumes held when it started. */
  files: Record<string, string>;
  cloudConf: string;
}

type Rule = (subject: Subject) => Behaviour | false | undefined;
type Match = Partial<Pick<Subject, "workload" | "container" | "node">>;
/** With `stopped`, the containers end first, so that the pod is held in the phase `Failed`. */
type Hold = Omit<Match, "container"> & { stopped?: boolean };

export interface KubeletOptions {
  nodes?: nodes.NodeSpec[];
  /** Report true start times, so that pods take their minReadySeconds to settle. */
  realTime?: boolean;
  /** Whether a running cloud controller initialises nodes. */
  initializeNodes?: boolean;
  /** Gives new nodes their servers in a cloud. */
  addServers?: (servers: Server[]) => Promise<unknown>;
}

/** Plays every node's kubelet, the node controller, and the cloud controller's work on nodes. */
export class Kubelet {
  realTime = false;
  /** Log requests get no answer. */
  stallLogs = false;
  /** The folders in which it finds a driver's socket. The second is for tests that move kubelet-dir. */
  readonly rootDirs = ["/var/lib/kubelet", "/data"];
  readonly elections: Elections;
  #initializeNodes = true;
  #api: Api;
  #version = "";
  #addServers: KubeletOptions["addServers"];
  #servers = new Map<string, string>();
  /** By node, the drivers that its CSINode lists, each with the pod that serves it there. */
  #registered = new Map<string, Map<string, Pod>>();
  #registering = new Map<string, Lock>();
  #logs!: Awaited<ReturnType<typeof serveLogs>>;
  #rules: Rule[] = [];
  #holds = new Set<Hold>();
  #nodes = new Set<string>();
  #dead = new Set<string>();
  #uninitialized = new Set<string>();
  #pods = new Map<string, Pod>();
  /** Pods to look at, by namespace/name; nodes to initialise, by name; and elections to hold, by `#container`. */
  #queue = new Set<string>();
  #active = new Set<string>();
  #lastError?: unknown;
  #stopping = new AbortController();

  static async start(cluster: Cluster, options: KubeletOptions = {}) {
    const kubelet = new Kubelet(cluster.api);
    kubelet.#version = (await cluster.api.request("GET", "/version")).gitVersion.match(/^v\d+\.\d+\.\d+/)[0];
    kubelet.#logs = await serveLogs(
      cluster.authority.issue(),
      (name) => kubelet.#pods.get(name),
      (pod) => kubelet.stallLogs || kubelet.#dead.has(pod.object.spec.nodeName),
    );
    kubelet.#addServers = options.addServers;
    kubelet.realTime = options.realTime ?? false;
    kubelet.initializeNodes = options.initializeNodes ?? true;
    await kubelet.addNodes(options.nodes ?? nodes.DEFAULT_NODES);
    void cluster.api.follow(
      "Pod",
      kubelet.#stopping.signal,
      (all) => kubelet.#listed(all),
      ({ type, object }) => (type === "DELETED" ? kubelet.#pods.delete(nameOf(object)) : kubelet.#saw(object)),
    );
    return kubelet;
  }

  private constructor(api: Api) {
    this.#api = api;
    this.elections = new Elections(api);
    const renewing = setInterval(() => {
      this.#holdElections();
      this.#initializeAll();
    }, 1000).unref();
    this.#stopping.signal.addEventListener("abort", () => clearInterval(renewing));
  }

  /** The newest rule with an answer wins, for present and future pods. Returns the function that lifts it. */
  rule(rule: Rule) {
    this.#rules.unshift(rule);
    this.resync();
    return () => {
      this.#rules = this.#rules.filter((other) => other !== rule);
      this.resync();
    };
  }

  set(match: Match, behaviour: Behaviour) {
    const fields = Object.keys(match) as (keyof Match)[];
    return this.rule((subject) => fields.every((field) => subject[field] === match[field]) && behaviour);
  }

  /** Deleted pods stay Terminating. Returns the function that lets them go. */
  holdDeletions(match: Hold = {}) {
    this.#holds.add(match);
    return () => {
      this.#holds.delete(match);
      this.resync();
    };
  }

  /** Lifts every rule and hold. */
  heal() {
    this.#rules = [];
    this.#holds.clear();
    this.stallLogs = false;
    this.resync();
  }

  /** Asks the rules again, for when something that they read has changed. */
  resync() {
    for (const name of this.#pods.keys()) this.#enqueue(name);
  }

  set initializeNodes(on: boolean) {
    this.#initializeNodes = on;
    this.resync();
  }

  /** Resolves when all that the kubelet knows of is written. The controllers may still be reacting. */
  async idle() {
    await waitFor(() => this.#queue.size + this.#active.size === 0, {
      everyMs: 10,
      timeoutMs: 600_000,
      explain: () => String(this.#lastError),
    });
  }

  /** The id of the node's server. */
  serverOf(node: string) {
    return this.#servers.get(node);
  }

  async addNodes(specs: nodes.NodeSpec[]) {
    const servers = specs
      .filter(({ isServer = true }) => isServer)
      .map(({ name, zone = "nova" }) => ({ id: randomUUID(), name, zone, address: "127.0.0.1" }));
    for (const { name, id } of servers) this.#servers.set(name, id);
    await this.#addServers?.(servers);
    await inParallel(specs, async (spec) => {
      const providerID = spec.providerID ?? (spec.initialized ? this.#providerId(spec.name) : undefined);
      await this.#api.create(
        nodes.nodeObject(
          { version: this.#version, systemUUID: this.#servers.get(spec.name), ...spec, providerID },
          this.#logs.port,
        ),
      );
      this.#nodes.add(spec.name);
      if (!spec.initialized && this.#servers.has(spec.name)) this.#uninitialized.add(spec.name);
    });
    this.resync();
  }

  /** Its pods go too, without the pod collector's delay of up to a minute. */
  async removeNode(name: string) {
    for (const set of [this.#nodes, this.#dead, this.#uninitialized, this.#registered, this.#servers]) set.delete(name);
    await this.#api.delete("CSINode", name);
    await this.#api.delete("Node", name);
    await inParallel(this.#podsOn(name), (pod) => this.#remove(pod));
  }

  /** The kubelet falls silent, and the node controller marks the node and its pods. */
  async killNode(name: string, { ageSeconds = 0 } = {}) {
    const since = Date.now() - ageSeconds * 1000;
    const at = timestamp(since);
    this.#dead.add(name);
    await this.idle();
    await this.#api.patchStatus("Node", name, { status: { conditions: nodes.nodeConditions(false, since) } });
    const taints = ["NoSchedule", "NoExecute"].map((effect) => ({ key: nodes.UNREACHABLE, effect, timeAdded: at }));
    await this.#retaint(name, nodes.UNREACHABLE, taints);
    await inParallel(this.#podsOn(name), async (pod) => {
      pod.lostContact();
      const conditions = [{ type: "Ready", status: "False", lastTransitionTime: at }];
      if (pod.ready)
        await this.#api.patchStatus("Pod", nameOf(pod.object), { status: { conditions } }).catch(ignore(404));
    });
  }

  async reviveNode(name: string) {
    await this.#api.patchStatus("Node", name, { status: { conditions: nodes.nodeConditions(true, Date.now()) } });
    await this.#retaint(name, nodes.UNREACHABLE);
    this.#dead.delete(name);
    this.resync();
  }

  async stop() {
    this.#stopping.abort();
    this.#queue.clear();
    await this.idle();
    await this.#logs.stop();
  }

  get #backdateMs() {
    return this.realTime ? 0 : BACKDATE_MS;
  }

  get #livePods() {
    return [...this.#pods.values()].filter(({ object }) => !this.#dead.has(object.spec.nodeName));
  }

  /** Those that this pod takes part in, or all. */
  #holdElections(pod?: Pod) {
    const names = pod?.containers.map(({ spec }) => spec.name) ?? Object.keys(LEASES);
    for (const name of names) if (name in LEASES) this.#enqueue(`#${name}`);
  }

  #podsOn(node: string) {
    return [...this.#pods.values()].filter(({ object }) => object.spec.nodeName === node);
  }

  #listed(all: Json[]) {
    const present = new Set(all.map(nameOf));
    for (const name of this.#pods.keys()) if (!present.has(name)) this.#pods.delete(name);
    for (const object of all) this.#saw(object);
  }

  #saw(object: Json) {
    if (!object.spec.nodeName) return;
    const name = nameOf(object);
    const known = this.#pods.get(name);
    object.metadata.managedFields = undefined;
    if (known && known.object.metadata.uid === object.metadata.uid) known.object = object;
    else this.#pods.set(name, new Pod(object));
    this.#enqueue(name);
  }

  #enqueue(name: string, delayMs?: number) {
    if (this.#stopping.signal.aborted) return;
    if (delayMs !== undefined) {
      setTimeout(() => this.#enqueue(name), delayMs).unref();
      return;
    }
    this.#queue.add(name);
    this.#pump();
  }

  #pump() {
    for (const name of this.#queue) {
      if (this.#active.size >= WORKERS) return;
      if (this.#active.has(name)) continue;
      this.#queue.delete(name);
      this.#active.add(name);
      void this.#work(name);
    }
  }

  async #work(name: string) {
    try {
      await undefined; // Lets #pump finish its pass before this adds to the queue.
      if (name.startsWith("#")) await this.elections.hold(name.slice(1), this.#livePods, this.#backdateMs);
      else await (name.includes("/") ? this.#sync(name) : this.#initialize(name));
    } catch (error) {
      // The API server may be down, or the object gone. Anything else is a bug in a rule or in the rig.
      if (!(error instanceof ApiError || "code" in (error as Error))) throw error;
      this.#lastError = error;
      this.#enqueue(name, 250);
    } finally {
      this.#active.delete(name);
      this.#pump();
    }
  }

  async #sync(name: string) {
    const pod = this.#pods.get(name);
    const node = pod?.object.spec.nodeName;
    if (!pod || !this.#nodes.has(node) || this.#dead.has(node)) return;
    const { metadata } = pod.object;
    const workload = workloadOf(pod.object);
    if (metadata.deletionTimestamp) {
      const hold = [...this.#holds].find((it) => (it.workload ?? workload) === workload && (it.node ?? node) === node);
      if (metadata.deletionGracePeriodSeconds === 0 || (hold && !hold.stopped)) return;
      if (!pod.isStopped && pod.reported)
        await this.#api.patchStatus("Pod", name, { metadata: { uid: metadata.uid }, status: pod.stop() });
      pod.isStopped = true;
      if (workload in DRIVERS) await this.#register(pod, false);
      this.#holdElections(pod);
      if (!hold) await this.#remove(pod);
      return;
    }

    const unmounted = pod.files ? undefined : await this.#mount(pod);
    const { files = {} } = pod;
    const subject = { pod: pod.object, workload, node, files, cloudConf: files["cloud.conf"] ?? "" };
    const choose = (container: string) => unmounted ?? this.#choose({ ...subject, container });
    const status = pod.advance(choose, this.#backdateMs);
    for (const event of pod.unsentEvents.splice(0)) await this.#api.create(event);
    if (workload in DRIVERS) await this.#register(pod, pod.ready && nodes.findsKubelet(pod.object, this.rootDirs));
    const report = JSON.stringify(status);
    if (report !== pod.reported) {
      await this.#api.patchStatus("Pod", name, { metadata: { uid: metadata.uid }, status });
      pod.reported = report;
      this.#holdElections(pod);
    }
    const changesAt = Math.min(...pod.containers.map((container) => container.changesAt));
    if (Number.isFinite(changesAt) && changesAt !== pod.dueAt) this.#enqueue(name, changesAt - Date.now() + 5);
    pod.dueAt = changesAt;
    if (unmounted) this.#enqueue(name, 500);
    if (workload === CLOUD_CONTROLLER) this.#initializeAll();
  }

  #initializeAll() {
    if (!this.#initializeNodes || this.#uninitialized.size === 0) return;
    const serves = ({ object, ready }: Pod) => workloadOf(object) === CLOUD_CONTROLLER && ready;
    if (this.#livePods.some(serves)) for (const waiting of this.#uninitialized) this.#enqueue(waiting);
  }

  #choose(subject: Subject) {
    for (const rule of this.#rules) {
      const behaviour = rule(subject);
      if (behaviour) return behaviour;
    }
    return run();
  }

  /** Reads the pod's Secret volumes. Returns what holds the pod up, if one is missing. */
  async #mount(pod: Pod) {
    const files: Record<string, string> = {};
    for (const { name, secret } of pod.object.spec.volumes ?? []) {
      if (!secret) continue;
      const found = await this.#api.get("Secret", `${pod.object.metadata.namespace}/${secret.secretName}`);
      if (!found && !secret.optional) {
        const message = `MountVolume.SetUp failed for volume "${name}" : secret "${secret.secretName}" not found`;
        return stuckCreating({ reason: "FailedMount", message });
      }
      for (const key in found?.data) files[key] = Buffer.from(found.data[key], "base64").toString();
    }
    pod.files = files;
  }

  #remove({ object }: Pod) {
    const options = { gracePeriodSeconds: 0, preconditions: { uid: object.metadata.uid } };
    return this.#api.delete("Pod", nameOf(object), options).catch(ignore(409));
  }

  async #initialize(name: string) {
    if (!this.#uninitialized.has(name)) return;
    // The cloud controller skips a node without its taint.
    const node = await this.#api.get("Node", name);
    if (!node?.spec.taints?.some(({ key }: Json) => key === nodes.UNINITIALIZED)) return;
    await this.#retaint(name, nodes.UNINITIALIZED, [], this.#providerId(name));
    this.#uninitialized.delete(name);
  }

  #providerId(node: string) {
    return `openstack:///${this.#servers.get(node) ?? randomUUID()}`;
  }

  /** The kubelet lists a driver for as long as its registrar's socket is there. */
  #register(pod: Pod, isThere: boolean) {
    const node = pod.object.spec.nodeName;
    const lock = this.#registering.get(node) ?? new Lock();
    this.#registering.set(node, lock);
    return lock.hold(async () => {
      const [driver, serving] = [DRIVERS[workloadOf(pod.object)], new Map(this.#registered.get(node))];
      // A stopped pod's successor can start before that pod has gone.
      if (pod.isStopped && serving.get(driver) !== pod) return;
      const isChange = serving.has(driver) !== isThere;
      if (isThere) serving.set(driver, pod);
      else serving.delete(driver);
      const drivers = [...serving.keys()].map((name) => ({ name, nodeID: this.#servers.get(node) ?? node }));
      if (isChange) await this.#api.apply({ kind: "CSINode", metadata: { name: node }, spec: { drivers } }, "kubelet");
      this.#registered.set(node, serving);
    });
  }

  /** Replaces the node's taints of one key. */
  async #retaint(name: string, key: string, added: Json[] = [], providerID?: string) {
    for (;;) {
      const node = await this.#api.get("Node", name);
      if (!node) return;
      const taints = [...(node.spec.taints ?? []).filter((taint: Json) => taint.key !== key), ...added];
      const spec = { taints, providerID: node.spec.providerID ?? providerID };
      const patch = { metadata: { resourceVersion: node.metadata.resourceVersion }, spec };
      if (await this.#api.patch("Node", name, patch, "merge").catch(ignore(409))) return;
    }
  }
}
