import type { Deadline } from "../../base/deadline.ts";
import { attemptAsync } from "../../base/result.ts";
import { cut, nameSome } from "../../base/text.ts";
import { KubeClient } from "../../kube/client.ts";
import { hasCode, ignoring, KubeError } from "../../kube/errors.ts";
import { shortName } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { KubeWriter } from "../../kube/writer.ts";
import { clearingCommand } from "../components/clearing.ts";
import { listDependents } from "../components/dependents.ts";
import type { Hook } from "../reconcile/hook.ts";
import { removalAccountName } from "../render/removal-account.ts";
import { awaitDeletions } from "./deletions.ts";
import { readLeases, sortLeases } from "./leases.ts";
import type { RemainingObjects } from "./remaining.ts";
import { deleteAll, findRemaining } from "./remaining.ts";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 3000;
/** For the last round, which must not be cut short. */
const SPARE_MS = 3000;
/** How long a refused login is tried again. An API server that is starting refuses good ones too. */
const DENIED_MS = 2000;
const DENIED_AFTER_OUTAGE_MS = 30_000;
const MOST_NAMED = 20;
const MOST_DEPENDENTS = 100;

type Progress = "done" | "waiting" | "unreachable" | "denied";

/** Deletes our objects and waits for their pods, or with `keep` only the removal account. Returns whether that is done. */
export async function clearCluster(hook: Hook, keep: boolean, deadline: Deadline): Promise<boolean> {
  const { model, state, inputs, inventory } = hook;
  const accesses = [...(state.removal.isElsewhere ? [] : inputs.clusterAccess), state.removal.access ?? []].flat();
  if (accesses.length > 0) {
    const clients = await Promise.all(accesses.map((access) => KubeClient.connect(access, deadline)));
    // By the remove hook, the controllers have gone.
    if (!keep && model.environment.event.name === "stop") await awaitDeletions(hook, clients, deadline);
    return new ClusterRemoval(hook, clients, keep).run(deadline.sparing(SPARE_MS));
  }
  if (state.identity?.["cluster-id"] && !keep)
    model.log(
      "WARNING",
      `this unit has no cluster access; to clear what may be left, run: ${clearingCommand(inventory.owner)}`,
    );
  return true;
}

class ClusterRemoval {
  readonly #hook: Hook;
  readonly #clients: readonly KubeClient[];
  readonly #keep: boolean;
  /** As last seen, and through which client. */
  #seen: { readonly left: RemainingObjects; readonly client: KubeClient } | undefined;
  /** What stopped the last round. */
  #fault: KubeError | undefined;
  /** As they were when the last pod had gone. */
  #leasesWithoutPods: readonly KubeObject[] | undefined;
  #expiring: readonly KubeObject[] = [];
  #shown = "";
  #toldOfDependents = false;

  constructor(hook: Hook, clients: readonly KubeClient[], keep: boolean) {
    this.#hook = hook;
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
        this.#seen = { left: await findRemaining(client, this.#hook.inventory), client };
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

  async #sweep(client: KubeClient, { role, objects }: RemainingObjects): Promise<Progress> {
    if (this.#remaining.length > 0) {
      this.#toldOfDependents ||= await this.#logDependents(client);
      await deleteAll(this.#writer(client), objects);
      return "waiting";
    }
    if (role && !this.#keep && !(await this.#clearLeases(client))) return "waiting";
    if (role) await this.#writer(client).delete(role);
    const outcome = this.#keep ? "the workloads stay in the cluster" : "all our objects are gone from the cluster";
    this.#hook.model.log("INFO", outcome);
    return "done";
  }

  /** Returns whether none of ours is left. The removal account has the rights for this, which a kubeconfig may lack. */
  async #clearLeases(fallback: KubeClient): Promise<boolean> {
    const removalAccount = this.#clients.at(-1) ?? fallback;
    const readByAccount = await readLeases(removalAccount).catch(ignoring(401));
    const [client, leases] = readByAccount ? [removalAccount, readByAccount] : [fallback, await readLeases(fallback)];
    this.#leasesWithoutPods ??= leases;
    const { expired, expiring } = sortLeases(leases, this.#leasesWithoutPods, client.now);
    for (const lease of expired) await this.#writer(client).delete(lease, lease.metadata.resourceVersion);
    this.#expiring = expiring;
    return expiring.length === 0;
  }

  #writer(client: KubeClient): KubeWriter {
    return new KubeWriter(client, (write) => this.#hook.journal.wrote(write), "removal");
  }

  get #awaited(): string[] {
    return [...this.#remaining, ...this.#expiring.map(shortName)];
  }

  get #remaining(): string[] {
    const left = this.#keep ? undefined : this.#seen?.left;
    return left ? [...left.objects, ...left.pods].map(shortName) : [];
  }

  async #logDependents(client: KubeClient): Promise<boolean> {
    const { inventory, inputs } = this.#hook;
    // The next round tries again if they cannot be listed.
    const { value: names } = await attemptAsync(() =>
      listDependents(client, inventory.components, inputs.spec?.settings),
    );
    const text = names?.length && `these stay, and are left without a controller: ${nameSome(names, MOST_DEPENDENTS)}`;
    if (text) this.#hook.model.log("WARNING", text);
    return names !== undefined;
  }

  #showProgress(): void {
    const message = cut(`removing: ${this.#fault?.message ?? `waiting for ${nameSome(this.#awaited, 2)}`}`, 160);
    if (message !== this.#shown) this.#hook.model.setStatus({ name: "maintenance", message });
    this.#shown = message;
  }

  async #giveUp(progress: Progress): Promise<void> {
    const { model, inventory } = this.#hook;
    const isLastHook = model.environment.event.name === "remove";
    const { left, client } = this.#seen ?? {};
    const command = this.#keep
      ? `kubectl delete clusterrole ${removalAccountName(inventory.owner)}`
      : clearingCommand(inventory.owner, left);
    if (progress === "denied") {
      const why = `our access has ended, as it does once another unit has finished (${this.#fault?.message})`;
      if (isLastHook) model.log("WARNING", `${why}; to clear what may be left, run: ${command}`);
      return;
    }
    const facts = [
      this.#awaited.length > 0 && `still in the cluster: ${nameSome(this.#awaited, MOST_NAMED)}`,
      this.#fault?.message,
    ].filter(Boolean);
    model.log("ERROR", `removal ran out of time; ${facts.join("; ")}; to clear what is left, run: ${command}`);
    // No hook follows, so the token need not stay behind as well.
    const role = isLastHook && progress === "waiting" ? left?.role : undefined;
    const deleted = role && client && (await attemptAsync(() => this.#writer(client).delete(role)));
    if (deleted?.finding) model.log("ERROR", `the removal account stays too: ${deleted.finding.message}`);
  }
}
