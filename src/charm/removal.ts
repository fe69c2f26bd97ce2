import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Deadline } from "../base/deadline.ts";
import { attempt, type Finding } from "../base/finding.ts";
import { cut, nameSome } from "../base/text.ts";
import type { Model } from "../framework/model.ts";
import { shortName } from "../health/objects.ts";
import type { ClusterAccess } from "../kube/access.ts";
import { KubeClient } from "../kube/client.ts";
import { hasCode, KubeError } from "../kube/errors.ts";
import { cloudOf } from "../openstack/balancer/api.ts";
import { deleteBalancer } from "../openstack/balancer/converge.ts";
import { stopWatcher } from "../watcher/supervisor.ts";
import { markOf, noteLeavingConsumers } from "./balancer-demands.ts";
import { Context } from "./context.ts";
import { dependents } from "./dependents.ts";
import { readCloudInputs } from "./inputs.ts";
import { Login } from "./login.ts";
import { keepsOnRemove } from "./options.ts";
import { partsOf } from "./render.ts";
import { clearingCommand, deleteAll, findLeftovers, type Leftovers } from "./teardown.ts";

/** For `stop` and `remove` together, with a margin below five minutes. */
const REMOVAL_MS = 285_000;
/** Even a `remove` that comes late gets one look. */
const LAST_LOOK_MS = 8000;
const BALANCERS_MS = 60_000;

/** Runs in `stop` and again in `remove`, on any unit: the leader may be gone before the last one knows that it is the last. */
export async function remove(model: Model): Promise<void> {
  const { unitDir, event } = model.environment;
  await stopWatcher(model.environment);
  for (const file of readdirSync(unitDir).filter((name) => name.startsWith("watcher.")))
    rmSync(join(unitDir, file), { force: true });
  if (model.plannedUnits > 0) return;
  const findings: Finding[] = [];
  const context = await attempt(findings, () => Context.open(model));
  if (!context) return model.log("ERROR", `nothing was removed: ${findings[0]?.message}`);
  const { memory, config } = context;
  if (memory.removal.finished) return;
  const endsAt = memory.removal.endsAt ?? Date.now() + REMOVAL_MS;
  memory.saveRemoval({ access: memory.removal.access, endsAt });
  const deadline = new Deadline(Math.max(endsAt - Date.now(), LAST_LOOK_MS));
  if (config.paused) {
    model.log(
      "WARNING",
      `paused, so nothing was removed; to remove it all, run: ${clearingCommand(context.scope, undefined)}`,
    );
    return memory.saveRemoval({ finished: true });
  }
  // Where the option cannot be understood, keeping is the choice that can be undone.
  const keep = (await attempt([], () => keepsOnRemove(config))) ?? true;
  const records = memory.outcomes.balancers ?? {};
  noteLeavingConsumers(model, records);
  const doomed = keep
    ? []
    : Object.keys(records).filter((name) => ["consumer-leaving", "deleting"].includes(records[name]?.fate ?? ""));
  const forCluster =
    doomed.length > 0 && deadline.remainingMs > 2 * BALANCERS_MS ? deadline.sparing(BALANCERS_MS) : deadline;
  const clusterDone = await clearCluster(context, keep, forCluster, event.name === "remove");
  const balancersDone = await clearBalancers(context, doomed, deadline);
  for (const name of Object.keys(records).filter((it) => !doomed.includes(it))) {
    model.log(
      "WARNING",
      `load balancer ${name} stays, as it may be a cluster's address; to delete it, run: openstack loadbalancer delete --cascade ${name}`,
    );
  }
  if (clusterDone && balancersDone) memory.saveRemoval({ finished: true });
}

async function clearCluster(
  context: Context,
  keep: boolean,
  deadline: Deadline,
  isLastChance: boolean,
): Promise<boolean> {
  const { model, memory, inputs, scope } = context;
  const candidates = [...inputs.access, memory.removal.access ?? []].flat();
  if (candidates.length === 0) {
    if (memory.identity?.["cluster-id"])
      model.log(
        "WARNING",
        `this unit has no cluster access; to remove what may be left, run: ${clearingCommand(scope, undefined)}`,
      );
    return true;
  }
  let left: Leftovers | undefined;
  let fault: KubeError | undefined;
  let shown = "";
  let told = false;
  for (let turn = 0; ; turn++) {
    const access = candidates[turn % candidates.length] as ClusterAccess;
    const client = await KubeClient.connect(access, deadline);
    try {
      for (;;) {
        left = await findLeftovers(client, scope);
        fault = undefined;
        if (!keep && !told && left.objects.length > 0) told = await logDependents(context, client);
        if (!keep) await deleteAll(client, left.objects);
        const names = keep ? [] : [...left.objects, ...left.pods].map(shortName);
        if (names.length === 0) break;
        const message = cut(`removing: waiting for ${nameSome(names, 2)}`, 160);
        if (message !== shown) model.setStatus({ name: "maintenance", message });
        shown = message;
        if (await deadline.sparing(2000).pause(Math.min(250 + 5 * names.length, 3000))) continue;
        model.log(
          "ERROR",
          `still in the cluster after five minutes: ${nameSome(names, 20)}; to clear it, run: ${clearingCommand(scope, left)}`,
        );
        // Everything has been told to go, so the last hook need not leave a token behind as well.
        if (isLastChance && left.role) await client.delete(left.role);
        return false;
      }
      if (left.role) await client.delete(left.role);
      model.log(
        "INFO",
        keep ? "on-remove=keep: the workloads stay in the cluster" : "all our objects are gone from the cluster",
      );
      return true;
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      fault = error;
    }
    // Asking again does not bring a login back. Only an outage is worth waiting out.
    if (hasCode(fault, 401, 403) || fault.finding.reason === "ApiCertificate")
      candidates.splice(candidates.indexOf(access), 1);
    if (candidates.length > 0 && (await deadline.pause(turn < candidates.length ? 0 : 1000))) continue;
    const why = hasCode(fault, 401, 403)
      ? `our access has ended (${fault.message}), as it does once another unit has finished`
      : fault.message;
    model.log(
      "WARNING",
      `cannot check what is left in the cluster: ${why}${keep ? "" : `; to clear it, run: ${clearingCommand(scope, left)}`}`,
    );
    return candidates.length === 0;
  }
}

async function logDependents({ model, scope }: Context, client: KubeClient): Promise<boolean> {
  const orphans = await attempt([], () => dependents(client, partsOf({ scope })));
  if (orphans?.length) model.log("WARNING", `these stay, and are left without a controller: ${nameSome(orphans, 100)}`);
  return orphans !== undefined;
}

async function clearBalancers(context: Context, names: readonly string[], deadline: Deadline): Promise<boolean> {
  const { model, memory, config } = context;
  const left = new Set(names);
  let findings: Finding[] = [];
  do {
    findings = [];
    await attempt(findings, async () => {
      for (const name of left) {
        const session = await new Login({ memory, deadline }, "login", readCloudInputs(model, config)).session();
        await deleteBalancer(cloudOf(session, deadline), { name, mark: markOf(model.environment) });
        model.log("INFO", `deleted load balancer ${name}`);
        left.delete(name);
      }
    });
  } while (findings[0]?.severity === "waiting" && (await deadline.pause(2000)));
  for (const name of left) model.log("ERROR", `load balancer ${name} could not be deleted: ${findings[0]?.message}`);
  return left.size === 0 || findings[0]?.severity === "blocked";
}
