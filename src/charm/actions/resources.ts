import type { Finding } from "../../base/finding.ts";
import { oneOf } from "../../base/option-values.ts";
import { attemptAsync } from "../../base/result.ts";
import type { Action, Results } from "../../framework/index.ts";
import type { ChangeSetEntry, SyncStatus } from "../../kube/diff.ts";
import { having } from "../../kube/diff.ts";
import { findObject, idOf, shortName } from "../../kube/objects.ts";
import { failure } from "../../workloads/wait.ts";
import { OWNED_KINDS } from "../components/footprint.ts";
import { COMPONENTS } from "../components/list.ts";
import { RELEASES } from "../components/releases.ts";
import type { ListResourcesParams } from "../generated/actions.ts";
import { isListResourcesParams } from "../generated/actions.ts";
import { COMPONENT_LABEL } from "../names.ts";
import { bookkeeping } from "../reconcile/act/cluster.ts";
import type { Plan } from "../reconcile/decide/plan.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { orphanedBalancers, scrubBalancers } from "./orphaned-balancers.ts";
import { reconcileAndShow, requireCompared, requireMayWrite } from "./run.ts";

const CONTROLLERS = COMPONENTS.map(({ listedAs }) => listedAs);
const BALANCERS = "load-balancers";
const LISTS: Readonly<Record<string, SyncStatus[]>> = {
  correct: ["correct", "max-unavailable", "changed"],
  missing: ["missing", "terminating", "foreign"],
  extra: ["extra"],
  conflicting: ["foreign"],
};

type Filter = (controller: string, kind: string) => boolean;

export function listVersions(): Results {
  const tags = RELEASES.map(({ tag }) => tag).join("\n");
  return Object.fromEntries(CONTROLLERS.map((controller) => [`${controller}-versions`, tags]));
}

export async function listResources(hook: Hook, action: Action): Promise<Results> {
  return listing(hook, filterOf(action.params(isListResourcesParams)));
}

export async function syncResources(hook: Hook, action: Action): Promise<Results> {
  const filter = filterOf(action.params(isListResourcesParams));
  requireMayWrite(hook);
  const result = await convergeSome(hook, filter, "missing");
  // Scripts written for the charms that we replace look for this text, in an action that succeeded.
  if (result.findings.some(isOutage)) return { result: "Failed to apply missing resources. API Server unavailable." };
  requireConverged(hook, result, filter, "missing");
  return listing(hook, filter);
}

export async function scrubResources(hook: Hook, action: Action): Promise<Results> {
  const filter = filterOf(action.params(isListResourcesParams));
  requireMayWrite(hook);
  const result = await convergeSome(hook, filter, "extra");
  if (coversCluster(hook, filter)) requireConverged(hook, result, filter, "extra");
  if (filter(BALANCERS, "LoadBalancer")) await scrubBalancers(hook, result, action);
  return listing(hook, filter);
}

function isOutage({ reason }: Finding): boolean {
  return reason === "ApiUnreachable";
}

function filterOf({ controller, resources }: ListResourcesParams): Filter {
  const words = (text: string): string[] =>
    text
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean);
  const controllers = words(controller).map((word) => oneOf("controller", word, [...CONTROLLERS, BALANCERS]));
  const kinds = words(resources);
  return (name, kind) =>
    (controllers.length === 0 || controllers.includes(name)) &&
    (kinds.length === 0 || kinds.includes(kind.toLowerCase()));
}

/** A balancer may need scrubbing just because its cluster is gone. */
function coversCluster({ inputs }: Hook, filter: Filter): boolean {
  return inputs.hasCluster && CONTROLLERS.some((name) => OWNED_KINDS.some((kind) => filter(name, kind)));
}

/** An object that the components share is listed under each one that is enabled. */
function controllersOf({ footprint }: Hook, { object }: ChangeSetEntry): string[] {
  const own = COMPONENTS.filter(({ name }) => name === object.metadata.labels?.[COMPONENT_LABEL]);
  const components = [own, footprint.components].find((some) => some.length > 0) ?? COMPONENTS;
  return components.map(({ listedAs }) => listedAs);
}

function isChosen(hook: Hook, filter: Filter, sync: SyncStatus, entry: ChangeSetEntry): boolean {
  return entry.sync === sync && controllersOf(hook, entry).some((name) => filter(name, entry.object.kind));
}

/** Writes only the chosen objects that have this status. */
function convergeSome(hook: Hook, filter: Filter, sync: SyncStatus): Promise<Reconciled> {
  const only = (entry: ChangeSetEntry, plan: Plan): boolean =>
    isChosen(hook, filter, sync, entry) ||
    (sync === "missing" && findObject(bookkeeping(plan).flat(), entry.object) !== undefined);
  return reconcileAndShow(hook, { intent: "write", login: "when-due", only });
}

function requireConverged(hook: Hook, result: Reconciled, filter: Filter, sync: SyncStatus): void {
  const { changes, findings } = requireCompared(result);
  const left = changes.filter((entry) => isChosen(hook, filter, sync, entry)).map(({ object }) => shortName(object));
  const obstacle = findings.find(
    ({ reason, object = "" }) => reason === "ForeignObject" || (reason === "WriteRefused" && left.includes(object)),
  );
  if (obstacle) throw failure(obstacle);
}

async function listing(hook: Hook, filter: Filter): Promise<Results> {
  const result = await reconcileAndShow(hook, { intent: "look" });
  const inCluster = coversCluster(hook, filter);
  if (!inCluster && !result.decisions.verifiedSpec) throw failure(result.findings[0]);
  const changes = inCluster ? requireCompared(result).changes : [];
  const lists = CONTROLLERS.flatMap((controller) => {
    const own = changes.filter(
      (entry) => controllersOf(hook, entry).includes(controller) && filter(controller, entry.object.kind),
    );
    return Object.entries(LISTS).map(([list, statuses]) => [
      `${controller}-${list}`,
      lines(having(own, ...statuses).map(({ object }) => idOf(object))),
    ]);
  });
  const balancers = filter(BALANCERS, "LoadBalancer")
    ? await attemptAsync(() => orphanedBalancers(hook, result))
    : undefined;
  return {
    ...Object.fromEntries(lists),
    [`${BALANCERS}-extra`]: lines((balancers?.value ?? []).map((name) => `LoadBalancer/${name}`)),
    [`${BALANCERS}-unknown`]: balancers?.finding && `could not look: ${balancers.finding.message}`,
  };
}

/** An empty list is left out of the results. */
function lines(ids: readonly string[]): string | undefined {
  return ids.toSorted().join("\n") || undefined;
}
