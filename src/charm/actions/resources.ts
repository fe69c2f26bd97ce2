import { attempt, type Finding, Problem } from "../../base/finding.ts";
import type { Action, Results } from "../../framework/action.ts";
import { type Compared, having, type Standing } from "../../kube/compare.ts";
import { idOf } from "../../kube/objects.ts";
import { cloudOf } from "../../openstack/balancer/api.ts";
import { deleteBalancer, markedBalancers } from "../../openstack/balancer/converge.ts";
import { markOf, readDemands } from "../balancer-demands.ts";
import type { Context } from "../context.ts";
import { isListResourcesParams, type ListResourcesParams } from "../generated/actions.ts";
import { oneOf } from "../option-values.ts";
import { type Report, runPass } from "../pass.ts";
import { RELEASES } from "../releases.ts";
import { partsOf } from "../render.ts";
import { PART_LABEL, type Part } from "../scope.ts";
import { failure, passAndShow, plannedCluster, requireWriter } from "./common.ts";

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
  try {
    const report = await runPass(context, { write: false, login: "when-due" });
    const outage = report.findings.find(({ reason }) => reason === "ApiUnreachable");
    if (outage) throw new Problem(outage);
    await convergeSome(context, report, filter, "missing");
  } catch (error) {
    if (!(error instanceof Problem && error.finding.reason === "ApiUnreachable")) throw error;
    return { result: "Failed to apply missing resources. API Server unavailable." };
  }
  return listing(context, filter);
}

export async function scrubResources(context: Context, action: Action): Promise<Results> {
  const filter = filterOf(action.params(isListResourcesParams));
  requireWriter(context);
  const report = await runPass(context, { write: false, login: "when-due" });
  if (context.inputs.hasCluster) await convergeSome(context, report, filter, "extra");
  for (const name of await unwantedBalancers(context, report, filter)) {
    const faults: Finding[] = [];
    // Octavia takes its time, and each pass has a deadline of its own.
    for (
      let tries = 0;
      tries === 0 || (tries < 10 && faults.at(-1)?.reason === "BalancerPending" && faults.length === tries);
      tries++
    ) {
      context.renew();
      await attempt(faults, async () => {
        const session = await report.login?.session();
        if (session)
          await deleteBalancer(cloudOf(session, context.deadline), { name, mark: markOf(context.model.environment) });
        delete context.memory.outcomes.balancers?.[name];
        faults.length = 0;
      });
    }
    if (faults.length > 0) throw failure(faults.at(-1), {}, `load balancer ${name} is not deleted yet: `);
    action.log(`deleted load balancer ${name}`);
  }
  return listing(context, filter);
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

/** Ours by record or by mark, and asked for by no relation. Only the leader logs in to look for marks. */
async function unwantedBalancers(
  { model, memory, leads, deadline }: Context,
  { proven, login }: Report,
  filter: Filter,
): Promise<string[]> {
  if (!proven || !filter(BALANCERS, "LoadBalancer")) return [];
  const records = memory.outcomes.balancers ?? {};
  const { demands } = readDemands(model, proven.options, records);
  const canLook = leads && login?.outcome?.account?.services.includes("load-balancer");
  const marked =
    login && canLook
      ? await attempt([], async () =>
          markedBalancers(cloudOf(await login.session(), deadline), markOf(model.environment)),
        )
      : [];
  const isWanted = (name: string): boolean =>
    demands.some((demand) => demand.name === name) ||
    (name in records && records[name]?.fate !== "kept" && records[name]?.fate !== "deleting");
  return [...new Set([...Object.keys(records), ...(marked ?? [])])].filter((name) => !isWanted(name)).sort();
}

async function listing(context: Context, filter: Filter): Promise<Results> {
  const report = await passAndShow(context, { write: false });
  if (!context.inputs.hasCluster && !report.proven) throw failure(report.findings[0]);
  const compared = context.inputs.hasCluster ? (plannedCluster(report).compared ?? []) : [];
  const results: Record<string, string | undefined> = {};
  for (const controller of Object.values(CONTROLLERS)) {
    const own = compared.filter(
      (entry) => controllersOf(context, entry).includes(controller) && filter(controller, entry.object.kind),
    );
    for (const [list, standings] of Object.entries(LISTS)) {
      results[`${controller}-${list}`] =
        having(own, ...standings)
          .map(({ object }) => idOf(object))
          .sort()
          .join("\n") || undefined;
    }
  }
  const balancers = await unwantedBalancers(context, report, filter);
  return {
    ...results,
    [`${BALANCERS}-extra`]: balancers.map((name) => `LoadBalancer/${name}`).join("\n") || undefined,
  };
}
