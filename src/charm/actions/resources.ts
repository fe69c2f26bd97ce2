import { attempt, type Finding } from "../../base/finding.ts";
import type { Action, Results } from "../../framework/action.ts";
import { type Compared, having, type Standing } from "../../kube/compare.ts";
import { idOf } from "../../kube/objects.ts";
import type { Context } from "../context.ts";
import { isListResourcesParams, type ListResourcesParams } from "../generated/actions.ts";
import { oneOf } from "../option-values.ts";
import { type Report, runPass } from "../pass.ts";
import { RELEASES } from "../releases.ts";
import { partsOf } from "../render.ts";
import { OWNED_KINDS, PART_LABEL, type Part } from "../scope.ts";
import { failure, passAndShow, plannedCluster, requireWriter } from "./common.ts";
import { scrubBalancers, unwantedBalancers } from "./unwanted-balancers.ts";

/** The names under which the charms that we replace reported. */
const CONTROLLERS: Readonly<Record<Part, string>> = {
  "cloud-controller": "openstack-cloud-controller-manager",
  "cinder-csi": "cinder-csi-driver",
};
const BALANCERS = "load-balancers";
const LISTS: Readonly<Record<string, Standing[]>> = {
  correct: ["correct", "pace", "changed"],
  missing: ["missing", "terminating", "foreign"],
  extra: ["extra"],
  conflicting: ["foreign"],
};

type Filter = (controller: string, kind: string) => boolean;

export function listVersions(): Results {
  const tags = RELEASES.map(({ tag }) => tag).join("\n");
  return Object.fromEntries(Object.values(CONTROLLERS).map((controller) => [`${controller}-versions`, tags]));
}

export async function listResources(context: Context, action: Action): Promise<Results> {
  return listing(context, filterOf(action.params(isListResourcesParams)));
}

export async function syncResources(context: Context, action: Action): Promise<Results> {
  const filter = filterOf(action.params(isListResourcesParams));
  requireWriter(context);
  const faults: Finding[] = [];
  const report = await runPass(context, { write: false, login: "when-due" });
  if (!report.findings.some(isOutage)) await attempt(faults, () => convergeSome(context, report, filter, "missing"));
  // Scripts written for the charms that we replace look for this text, in an action that succeeded.
  if ([...report.findings, ...faults].some(isOutage))
    return { result: "Failed to apply missing resources. API Server unavailable." };
  if (faults.length > 0) throw failure(faults[0]);
  return listing(context, filter);
}

export async function scrubResources(context: Context, action: Action): Promise<Results> {
  const filter = filterOf(action.params(isListResourcesParams));
  requireWriter(context);
  const report = await runPass(context, { write: false, login: "when-due" });
  if (coversCluster(context, filter)) await convergeSome(context, report, filter, "extra");
  if (filter(BALANCERS, "LoadBalancer")) await scrubBalancers(context, report, action);
  return listing(context, filter);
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
  const controllers = words(controller).map((word) =>
    oneOf("controller", word, [...Object.values(CONTROLLERS), BALANCERS]),
  );
  const kinds = words(resources);
  return (name, kind) =>
    (controllers.length === 0 || controllers.includes(name)) &&
    (kinds.length === 0 || kinds.includes(kind.toLowerCase()));
}

/** A balancer may need scrubbing just because its cluster is gone. */
function coversCluster({ inputs }: Context, filter: Filter): boolean {
  return inputs.hasCluster && Object.values(CONTROLLERS).some((name) => OWNED_KINDS.some((kind) => filter(name, kind)));
}

/** What both parts share is listed under each one that is enabled. */
function controllersOf(context: Context, { object }: Compared): string[] {
  const part = object.metadata.labels?.[PART_LABEL] as Part | undefined;
  const enabled = partsOf(context).map((it) => CONTROLLERS[it]);
  if (part && CONTROLLERS[part]) return [CONTROLLERS[part]];
  return enabled.length > 0 ? enabled : Object.values(CONTROLLERS);
}

async function convergeSome(context: Context, report: Report, filter: Filter, standing: Standing): Promise<void> {
  const cluster = plannedCluster(report);
  await cluster.converge(
    (entry) =>
      entry.standing === standing && controllersOf(context, entry).some((name) => filter(name, entry.object.kind)),
  );
  const obstacle = cluster.findings().find(({ reason }) => reason === "WriteRefused" || reason === "ForeignObject");
  if (!obstacle) return;
  await passAndShow(context, { write: false });
  throw failure(obstacle);
}

async function listing(context: Context, filter: Filter): Promise<Results> {
  const report = await passAndShow(context, { write: false });
  const inCluster = coversCluster(context, filter);
  if (!inCluster && !report.proven) throw failure(report.findings[0]);
  const compared = inCluster ? (plannedCluster(report).compared ?? []) : [];
  const lists = Object.values(CONTROLLERS).flatMap((controller) => {
    const own = compared.filter(
      (entry) => controllersOf(context, entry).includes(controller) && filter(controller, entry.object.kind),
    );
    return Object.entries(LISTS).map(([list, standings]) => [
      `${controller}-${list}`,
      lines(having(own, ...standings).map(({ object }) => idOf(object))),
    ]);
  });
  const unread: Finding[] = [];
  const balancers = filter(BALANCERS, "LoadBalancer")
    ? await attempt(unread, () => unwantedBalancers(context, report))
    : [];
  return {
    ...Object.fromEntries(lists),
    [`${BALANCERS}-extra`]: lines((balancers ?? []).map((name) => `LoadBalancer/${name}`)),
    [`${BALANCERS}-unknown`]: unread[0] && `could not look: ${unread[0].message}`,
  };
}

/** An empty list is left out of the results. */
function lines(ids: readonly string[]): string | undefined {
  return ids.toSorted().join("\n") || undefined;
}
