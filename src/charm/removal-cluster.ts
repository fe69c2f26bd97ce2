import type { Deadline } from "../base/deadline.ts";
import { attempt } from "../base/finding.ts";
import { cut, nameSome } from "../base/text.ts";
import { shortName } from "../health/objects.ts";
import { ignoring, KubeClient } from "../kube/client.ts";
import { hasCode, KubeError } from "../kube/errors.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Context } from "./context.ts";
import { dependentsOf } from "./dependents.ts";
import { readLeases, sortLeases } from "./leases.ts";
import { removerName } from "./remover.ts";
import { clearingCommand, deleteAll, findLeftovers, type Leftovers } from "./teardown.ts";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 3000;
/** For the last round, which must not be cut short. */
const SPARE_MS = 3000;
/** How long a refused login is tried again. An API server that is starting refuses good ones too. */
const DENIED_MS = 2000;
const DENIED_AFTER_OUTAGE_MS = 30_000;
const MOST_REMAINS = 20;
const MOST_DEPENDENTS = 100;

type Progress = "done" | "waiting" | "unreachable" | "denied";

/** Deletes our objects and waits for their pods, or with `keep` only the removal account. Returns whether that is done. */
export async function clearCluster(context: Context, keep: boolean, deadline: Deadline): Promise<boolean> {
  const { model, memory, inputs, scope } = context;
  const accesses = [...inputs.access, memory.removal.access ?? []].flat();
  if (accesses.length > 0) {
    const clients = await Promise.all(accesses.map((access) => KubeClient.connect(access, deadline)));
    return new Clearance(context, clients, keep).run(deadline.sparing(SPARE_MS));
  }
  if (memory.identity?.["cluster-id"] && !keep)
    model.log("WARNING", `this unit has no cluster access; to clear what may be left, run: ${clearingCommand(scope)}`);
  return true;
}

class Clearance {
  readonly #context: Context;
  readonly #clients: readonly KubeClient[];
  readonly #keep: boolean;
  /** As last seen, and through which client. */
  #seen: { readonly left: Leftovers; readonly client: KubeClient } | undefined;
  /** What stopped the last round. */
  #fault: KubeError | undefined;
  /** As they were when the last pod had gone. */
  #leasesWithoutPods: readonly KubeObject[] | undefined;
  #expiring: readonly KubeObject[] = [];
  #shown = "";
  #toldOfDependents = false;

  constructor(context: Context, clients: readonly KubeClient[], keep: boolean) {
    this.#context = context;
    this.#clients = clients;
    this.#keep = keep;
  }

  async run(deadline: Deadline): Promise<boolean> {
    let patience = deadline.within(DENIED_MS);
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(1.5 * pauseMs, LONGEST_PAUSE_MS)) {
      const progress = await this.#round();
      if (progress === "done") return true;
      if (progress !== "denied") {
        patience = deadline.within(progress === "unreachable" ? DENIED_AFTER_OUTAGE_MS : DENIED_MS);
        this.#showProgress();
      }
      if (await (progress === "denied" ? patience : deadline).pause(pauseMs)) continue;
      await this.#giveUp(progress);
      return false;
    }
  }

  /** Tries each access in turn, until one gets through a whole sweep. */
  async #round(): Promise<Progress> {
    let progress: Progress = "denied";
    for (const client of this.#clients) {
      try {
        this.#fault = undefined;
        this.#seen = { left: await findLeftovers(client, this.#context.scope), client };
        progress = "waiting";
        return await this.#sweep(client, this.#seen.left);
      } catch (error) {
        if (!(error instanceof KubeError)) throw error;
        this.#fault = error;
        const isDenial = hasCode(error, 401, 403) || error.finding.reason === "ApiCertificate";
        if (progress === "denied" && !isDenial) progress = "unreachable";
      }
    }
    return progress;
  }

  async #sweep(client: KubeClient, { role, objects }: Leftovers): Promise<Progress> {
    if (this.#remains.length > 0) {
      this.#toldOfDependents ||= await this.#logDependents(client);
      await deleteAll(client, objects);
      return "waiting";
    }
    if (role && !this.#keep && !(await this.#clearLeases(client))) return "waiting";
    if (role) await client.delete(role);
    const outcome = this.#keep ? "the workloads stay in the cluster" : "all our objects are gone from the cluster";
    this.#context.model.log("INFO", outcome);
    return "done";
  }

  /** Returns whether none of ours is left. The removal account has the rights for this, which a kubeconfig may lack. */
  async #clearLeases(fallback: KubeClient): Promise<boolean> {
    const remover = this.#clients.at(-1) ?? fallback;
    const readByRemover = await readLeases(remover).catch(ignoring(401));
    const [client, leases] = readByRemover ? [remover, readByRemover] : [fallback, await readLeases(fallback)];
    this.#leasesWithoutPods ??= leases;
    const { expired, expiring } = sortLeases(leases, this.#leasesWithoutPods, client.now);
    for (const lease of expired) await client.delete(lease, lease.metadata.resourceVersion);
    this.#expiring = expiring;
    return expiring.length === 0;
  }

  get #awaited(): string[] {
    return [...this.#remains, ...this.#expiring.map(shortName)];
  }

  get #remains(): string[] {
    const left = this.#keep ? undefined : this.#seen?.left;
    return left ? [...left.objects, ...left.pods].map(shortName) : [];
  }

  async #logDependents(client: KubeClient): Promise<boolean> {
    const names = await attempt([], () => dependentsOf(this.#context, client));
    const text = names?.length && `these stay, and are left without a controller: ${nameSome(names, MOST_DEPENDENTS)}`;
    if (text) this.#context.model.log("WARNING", text);
    return names !== undefined;
  }

  #showProgress(): void {
    const message = cut(`removing: ${this.#fault?.message ?? `waiting for ${nameSome(this.#awaited, 2)}`}`, 160);
    if (message !== this.#shown) this.#context.model.setStatus({ name: "maintenance", message });
    this.#shown = message;
  }

  async #giveUp(progress: Progress): Promise<void> {
    const { model, scope } = this.#context;
    const isLastHook = model.environment.event.name === "remove";
    const { left, client } = this.#seen ?? {};
    const command = this.#keep
      ? `kubectl delete clusterrole ${removerName(scope.owner)}`
      : clearingCommand(scope, left);
    if (progress === "denied") {
      const why = `our access has ended, as it does once another unit has finished (${this.#fault?.message})`;
      if (isLastHook) model.log("WARNING", `${why}; to clear what may be left, run: ${command}`);
      return;
    }
    const facts = [
      this.#awaited.length > 0 && `still in the cluster: ${nameSome(this.#awaited, MOST_REMAINS)}`,
      this.#fault?.message,
    ].filter(Boolean);
    model.log("ERROR", `removal ran out of time; ${facts.join("; ")}; to clear what is left, run: ${command}`);
    // No hook follows, so the token need not stay behind as well.
    const role = isLastHook && progress === "waiting" ? left?.role : undefined;
    if (role) await attempt([], () => client?.delete(role));
  }
}
