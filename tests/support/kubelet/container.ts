import { createHash, randomUUID } from "node:crypto";
import type { Json } from "../cluster/api.ts";
import type { Behaviour } from "./behaviours.ts";

export const timestamp = (ms: number) => new Date(ms).toISOString().replace(/\.\d+/, "");
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

export const lastLines = (log: string, count: number) =>
  count ? (log.match(/.*\n|.+$/g) ?? []).slice(-count).join("") : "";

/** How long the kubelet takes to act on a container that has ended. */
const SYNC_MS = 1000;

type Exiting = Extract<Behaviour, { kind: "crash" | "flap" }>;

/** One container's life, and the status that a kubelet reports for it. */
export class Container {
  readonly spec: Json;
  readonly isInit: boolean;
  state: Json = {};
  ready = false;
  /** When the present state began. */
  since = 0;
  /** When the state will change by itself. */
  changesAt = Number.POSITIVE_INFINITY;
  log?: string;
  previousLog?: string;
  #pod: Json;
  #lastState: Json = {};
  #starts = 0;
  #id = randomUUID();
  #behaviour = "";

  constructor(pod: Json, spec: Json, isInit: boolean) {
    this.#pod = pod.metadata;
    this.spec = spec;
    this.isInit = isInit;
  }

  get status() {
    const { name, image } = this.spec;
    const ran = this.#starts > 0;
    return {
      name,
      image,
      imageID: ran ? `${image.replace(/(:[^:/]+)?(@.*)?$/, "")}@sha256:${sha256(image)}` : "",
      containerID: ran ? this.#containerId(this.#starts) : undefined,
      state: this.state,
      lastState: this.#lastState,
      ready: this.ready,
      started: "running" in this.state,
      restartCount: Math.max(0, this.#starts - 1),
    };
  }

  /** Moves to where `behaviour` puts it now. Returns the warning events that this causes. */
  advance(behaviour: Behaviour, backdateMs: number): { reason: string; message: string }[] {
    const key = JSON.stringify(behaviour);
    const now = Date.now();
    const same = key === this.#behaviour;
    if (same && now < this.changesAt) return [];
    this.#behaviour = key;
    this.changesAt = Number.POSITIVE_INFINITY;
    this.since = now - (behaviour.ageSeconds ?? 0) * 1000;
    this.ready = false;

    switch (behaviour.kind) {
      case "run":
        if (behaviour.ageSeconds === undefined) this.since -= backdateMs;
        this.#start(behaviour.log);
        this.ready = behaviour.ready ?? true;
        if (this.isInit && this.spec.restartPolicy !== "Always") this.state = this.#exit({ exitCode: 0 }, this.since);
        return [];
      case "flap":
        return this.#flap(behaviour, same, now);
      case "crash":
        this.#starts = Math.max(this.#starts, behaviour.restarts + 1);
        this.state = {};
        this.log = behaviour.log ?? "";
        if (behaviour.backingOff ?? true) return this.#backOff(behaviour);
        this.state = this.#exit(behaviour, now);
        if (this.#starts > 1) {
          this.#lastState = this.#exit(behaviour, now - 10_000, this.#starts - 1);
          this.previousLog = this.log;
        }
        return [];
      case "pull":
        return this.#failPull(behaviour.reason, behaviour.error);
      case "wait":
        this.state = { waiting: { reason: behaviour.reason, message: behaviour.message } };
        return behaviour.message ? [{ reason: "Failed", message: `Error: ${behaviour.message}` }] : [];
      case "create":
        this.state = { waiting: { reason: "ContainerCreating" } };
        return [];
    }
  }

  /** The kubelet has stopped it with SIGTERM, which Go's runtime answers with exit code 2. */
  stop() {
    this.ready = false;
    if (this.state.running) this.state = this.#exit({ exitCode: 2 }, Date.now());
  }

  /** One step of running, terminated, backing off, running. */
  #flap(behaviour: Extract<Behaviour, { kind: "flap" }>, isUnderWay: boolean, now: number) {
    if (isUnderWay && this.state.running) {
      this.state = this.#exit(behaviour, now);
      this.changesAt = now + Math.min(behaviour.downMs ?? SYNC_MS, SYNC_MS);
      return [];
    }
    const pauseMs = (behaviour.downMs ?? (this.#starts > 1 ? this.#backOffSeconds * 1000 : 0)) - SYNC_MS;
    if (isUnderWay && this.state.terminated && pauseMs > 0) {
      this.changesAt = now + pauseMs;
      return this.#backOff(behaviour, this.state);
    }
    if (this.state.terminated) this.previousLog = this.log;
    this.#start(behaviour.log);
    if (behaviour.dropsLastState) [this.#lastState, this.previousLog] = [{}, undefined];
    this.ready = true;
    this.changesAt = now + behaviour.upMs;
    return [];
  }

  get #backOffSeconds() {
    return Math.min(300, 10 * 2 ** Math.max(0, this.#starts - 2));
  }

  #containerId(start: number) {
    return `containerd://${sha256(this.#id + start)}`;
  }

  #start(log = "") {
    this.log = log;
    const { running } = this.state;
    if (running && Date.parse(running.startedAt) <= this.since) return;
    if (this.state.terminated) this.#lastState = this.state;
    const last = this.#lastState.terminated;
    // A backdated start takes the exit before it along.
    if (last && Date.parse(last.finishedAt) > this.since) {
      const times = { startedAt: timestamp(this.since - 11_000), finishedAt: timestamp(this.since - 10_000) };
      this.#lastState = { terminated: { ...last, ...times } };
    }
    if (!running) this.#starts++;
    this.state = { running: { startedAt: timestamp(this.since) } };
  }

  #exit({ exitCode = 1, reason, message, log = "" }: Partial<Exiting>, at: number, start = this.#starts) {
    const fromLog = this.spec.terminationMessagePolicy === "FallbackToLogsOnError" && exitCode !== 0;
    return {
      terminated: {
        exitCode,
        reason: reason ?? (exitCode === 0 ? "Completed" : "Error"),
        message: message?.slice(-4096) || (fromLog && lastLines(log, 80).slice(-2048)) || undefined,
        startedAt: this.state.running?.startedAt ?? timestamp(at - 1000),
        finishedAt: timestamp(at),
        containerID: this.#containerId(start),
      },
    };
  }

  #backOff(behaviour: Exiting, end = this.#exit(behaviour, Date.now())) {
    this.#lastState = end;
    this.previousLog = this.log;
    const seconds = this.#backOffSeconds;
    const pause = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`;
    const { name } = this.spec;
    const pod = `${this.#pod.name}_${this.#pod.namespace}(${this.#pod.uid})`;
    const message = `back-off ${pause} restarting failed container=${name} pod=${pod}`;
    this.state = { waiting: { reason: "CrashLoopBackOff", message } };
    return [{ reason: "BackOff", message: `Back-off restarting failed container ${name} in pod ${pod}` }];
  }

  #failPull(reason: string, error: string) {
    const { image } = this.spec;
    const code = error === "not found" ? "rpc error: code = NotFound desc = " : "";
    const cause = `${code}failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${image}: ${error}`;
    const message = reason === "ErrImagePull" ? cause : `Back-off pulling image "${image}": ErrImagePull: ${cause}`;
    this.state = { waiting: { reason, message } };
    return [
      { reason: "Failed", message: `Failed to pull image "${image}": ${cause}` },
      { reason: "Failed", message: `Error: ${reason}` },
    ];
  }
}
