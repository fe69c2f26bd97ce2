import type { Deadline } from "../../base/deadline.ts";
import { attemptAsync } from "../../base/result.ts";
import { nameSome } from "../../base/text.ts";
import { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { shortName } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { KubeWriter } from "../../kube/writer.ts";
import { deleteAll, leftBy, type Removal, removeAndWait, type Sweeper } from "../../workloads/removal.ts";
import { clearingCommand } from "../components/clearing.ts";
import { listDependents } from "../components/dependents.ts";
import type { Hook } from "../reconcile/hook.ts";
import { removalAccountName } from "../render/removal-account.ts";
import { awaitDeletions } from "./deletions.ts";
import { readLeases, sortLeases } from "./leases.ts";
import type { RemainingObjects } from "./remaining.ts";
import { findRemaining } from "./remaining.ts";

const MOST_DEPENDENTS = 100;

/** Deletes our objects and waits for their pods, or with `keep` only the removal account. Returns whether that is done. */
export async function clearCluster(hook: Hook, keep: boolean, deadline: Deadline): Promise<boolean> {
  const { model, state, inputs, footprint } = hook;
  const accesses = [...(state.removal.isElsewhere ? [] : inputs.clusterAccess), state.removal.access ?? []].flat();
  if (accesses.length > 0) {
    const clients = await Promise.all(accesses.map((access) => KubeClient.connect(access, deadline)));
    // By the remove hook, the controllers have gone.
    if (!keep && model.environment.event.name === "stop") await awaitDeletions(hook, clients, deadline);
    return new ClusterRemoval(hook, clients, keep).run(deadline);
  }
  if (state.identity?.["cluster-id"] && !keep)
    model.log(
      "WARNING",
      `this unit has no cluster access; to clear what may be left, run: ${clearingCommand(footprint.owner)}`,
    );
  return true;
}

class ClusterRemoval implements Sweeper<RemainingObjects> {
  readonly #hook: Hook;
  readonly #clients: readonly KubeClient[];
  readonly #keep: boolean;
  /** As they were when the last pod had gone. */
  #leasesWithoutPods: readonly KubeObject[] | undefined;
  #expiring: readonly KubeObject[] = [];
  #toldOfDependents = false;

  constructor(hook: Hook, clients: readonly KubeClient[], keep: boolean) {
    this.#hook = hook;
    this.#clients = clients;
    this.#keep = keep;
  }

  async run(deadline: Deadline): Promise<boolean> {
    const removal = await removeAndWait(this.#hook.model, this.#clients, deadline, this);
    if (removal.progress !== "done") await this.#giveUp(removal);
    return removal.progress === "done";
  }

  find(client: KubeClient): Promise<RemainingObjects> {
    return findRemaining(client, this.#hook.footprint);
  }

  async sweep(client: KubeClient, left: RemainingObjects): Promise<boolean> {
    const { role, objects } = left;
    if (this.#remaining(left).length > 0) {
      this.#toldOfDependents ||= await this.#logDependents(client);
      await deleteAll(this.#writer(client), objects);
      return false;
    }
    if (role && !this.#keep && !(await this.#clearLeases(client))) return false;
    if (role) await this.#writer(client).delete(role);
    const outcome = this.#keep ? "the workloads stay in the cluster" : "all our objects are gone from the cluster";
    this.#hook.model.log("INFO", outcome);
    return true;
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

  awaited(left: RemainingObjects): string[] {
    return [...this.#remaining(left), ...this.#expiring.map(shortName)];
  }

  #remaining({ objects, pods }: RemainingObjects): string[] {
    return this.#keep ? [] : [...objects, ...pods].map(shortName);
  }

  async #logDependents(client: KubeClient): Promise<boolean> {
    const { footprint, inputs } = this.#hook;
    // The next round tries again if they cannot be listed.
    const { value: names } = await attemptAsync(() =>
      listDependents(client, footprint.components, inputs.spec?.settings),
    );
    const text = names?.length && `these stay, and are left without a controller: ${nameSome(names, MOST_DEPENDENTS)}`;
    if (text) this.#hook.model.log("WARNING", text);
    return names !== undefined;
  }

  async #giveUp(removal: Removal<RemainingObjects>): Promise<void> {
    const { progress, seen, fault } = removal;
    const { model, footprint } = this.#hook;
    const isLastHook = model.environment.event.name === "remove";
    const { left, client } = seen ?? {};
    const command = this.#keep
      ? `kubectl delete clusterrole ${removalAccountName(footprint.owner)}`
      : clearingCommand(footprint.owner, left);
    if (progress === "denied") {
      const why = `our access has ended, as it does once another unit has finished (${fault?.message})`;
      if (isLastHook) model.log("WARNING", `${why}; to clear what may be left, run: ${command}`);
      return;
    }
    model.log("ERROR", `removal ran out of time; ${leftBy(removal, this)}; to clear what is left, run: ${command}`);
    // No hook follows, so the token need not stay behind as well.
    const role = isLastHook && progress === "waiting" ? left?.role : undefined;
    const deleted = role && client && (await attemptAsync(() => this.#writer(client).delete(role)));
    if (deleted?.finding) model.log("ERROR", `the removal account stays too: ${deleted.finding.message}`);
  }
}
