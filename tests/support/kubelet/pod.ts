import { randomBytes } from "node:crypto";
import type { Json } from "../cluster/api.ts";
import { type Behaviour, waiting } from "./behaviours.ts";
import { Container, timestamp } from "./container.ts";

/** The DaemonSet, Deployment or StatefulSet of a pod; for a bare pod, its own name. */
export function workloadOf({ metadata }: Json): string {
  const owner = metadata.ownerReferences?.[0];
  if (!owner) return metadata.name;
  return owner.kind === "ReplicaSet"
    ? owner.name.replace(`-${metadata.labels?.["pod-template-hash"]}`, "")
    : owner.name;
}

/** A pod as its kubelet knows it. */
export class Pod {
  object: Json;
  readonly containers: Container[];
  /** The files of its Secret volumes when it started. Unset until they are mounted. */
  files?: Record<string, string>;
  /** The last status written. */
  reported = "";
  /** When the kubelet will look at it again unasked. */
  dueAt?: number;
  isStopped = false;
  unsentEvents: Json[] = [];
  #startTime?: number;
  #conditions = new Map<string, Json>();
  #stuckOn = "";

  constructor(object: Json) {
    this.object = object;
    const { initContainers = [], containers } = object.spec;
    this.containers = [...initContainers, ...containers].map(
      (spec, index) => new Container(object, spec, index < initContainers.length),
    );
  }

  get ready() {
    return this.containers.every((container) => container.ready);
  }

  /** The node controller has marked it not ready, so its next Ready is a new transition. */
  lostContact() {
    this.#conditions.delete("Ready");
    this.reported = "";
  }

  /** Advances every container, and returns the pod's status. */
  advance(choose: (container: string) => Behaviour, backdateMs: number) {
    const behaviours = this.containers.map(({ spec }) => choose(spec.name));
    const stuck = behaviours.find((behaviour) => behaviour.kind === "create");
    if (stuck?.event && stuck.event.message !== this.#stuckOn) this.#warn(stuck.event, stuck.ageSeconds);
    this.#stuckOn = stuck?.event?.message ?? "";

    const inits = this.containers.filter((container) => container.isInit);
    const mains = this.containers.filter((container) => !container.isInit);
    const initializing = waiting("PodInitializing", undefined, { ageSeconds: stuck?.ageSeconds });
    let held = stuck && inits.length > 0 ? initializing : stuck;
    for (const [index, container] of this.containers.entries()) {
      const behaviour = held ?? behaviours[index];
      for (const event of container.advance(behaviour, backdateMs)) this.#warn(event, behaviour.ageSeconds, container);
      if (container.isInit && !container.ready) held = initializing;
    }
    this.#startTime = Math.min(this.#startTime ?? Infinity, ...this.containers.map(({ since }) => since));

    const ready = this.#allReady(mains, "ContainersNotReady", "unready");
    const started = mains.every(({ status }) => status.containerID);
    return {
      observedGeneration: this.object.metadata.generation,
      phase: started ? "Running" : "Pending",
      startTime: timestamp(this.#startTime),
      hostIP: "127.0.0.1",
      hostIPs: [{ ip: "127.0.0.1" }],
      conditions: [
        this.#condition("PodReadyToStartContainers", { met: !stuck, at: this.#startTime }),
        this.#condition("Initialized", this.#allReady(inits, "ContainersNotInitialized", "incomplete")),
        this.#condition("Ready", ready),
        this.#condition("ContainersReady", ready),
        // A pod that names its own node never meets the scheduler.
        { type: "PodScheduled", status: "True", lastTransitionTime: this.object.metadata.creationTimestamp },
      ],
      initContainerStatuses: inits.length > 0 ? inits.map(({ status }) => status) : undefined,
      containerStatuses: mains.map(({ status }) => status),
    };
  }

  /** Stops every container, and returns the status that a deleted pod has until it is gone. */
  stop() {
    for (const container of this.containers) container.stop();
    const unready = { met: false, at: Date.now(), reason: "PodFailed" };
    return {
      phase: "Failed",
      conditions: [this.#condition("Ready", unready), this.#condition("ContainersReady", unready)],
      containerStatuses: this.containers.filter(({ isInit }) => !isInit).map(({ status }) => status),
    };
  }

  #allReady(containers: Container[], reason: string, word: string) {
    const unready = containers.filter(({ ready }) => !ready);
    if (unready.length === 0) {
      return {
        met: true,
        at: Math.max(...containers.map(({ since }) => since), containers.length ? 0 : Number(this.#startTime)),
      };
    }
    const message = `containers with ${word} status: [${unready.map(({ spec }) => spec.name).join(" ")}]`;
    return { met: false, at: Math.min(...unready.map(({ since }) => since)), reason, message };
  }

  #condition(type: string, { met, at, reason = null, message = null }: Json) {
    const status = met ? "True" : "False";
    const before = this.#conditions.get(type);
    // A state that is told to be older takes its condition back with it.
    const keep = before?.status === status && before.lastTransitionTime <= timestamp(at);
    const lastTransitionTime = keep ? before.lastTransitionTime : timestamp(at);
    const condition = { type, status, lastTransitionTime, reason, message };
    this.#conditions.set(type, condition);
    return condition;
  }

  #warn({ reason, message }: Json, ageSeconds = 0, container?: Container) {
    const { name, namespace, uid } = this.object.metadata;
    const host = this.object.spec.nodeName;
    const fieldPath = container && `spec.${container.isInit ? "initContainers" : "containers"}{${container.spec.name}}`;
    this.unsentEvents.push({
      kind: "Event",
      metadata: { name: `${name}.${randomBytes(8).toString("hex")}`, namespace },
      involvedObject: { apiVersion: "v1", kind: "Pod", name, namespace, uid, fieldPath },
      type: "Warning",
      reason,
      message,
      count: 1 + Math.floor(ageSeconds / 30),
      firstTimestamp: timestamp(Date.now() - ageSeconds * 1000),
      lastTimestamp: timestamp(Date.now()),
      source: { component: "kubelet", host },
      reportingComponent: "kubelet",
      reportingInstance: host,
    });
  }
}
