import { Deadline } from "../../base/deadline.ts";
import { counted, nameSome } from "../../base/text.ts";
import { type Action, ActionFailure, type Model, type Results } from "../../framework/index.ts";
import { findObject, idOf, namesOf } from "../../kube/objects.ts";
import { failure } from "../../workloads/wait.ts";
import { isAdoptParams } from "../generated/actions.ts";
import type { AdoptionCandidates } from "../migration/candidates.ts";
import { findCandidates } from "../migration/candidates.ts";
import { adoptionRefusals, mirrorWarning, type Relations } from "../migration/checks.ts";
import { describeTakeOver, takeOver } from "../migration/take-over.ts";
import { namingOf } from "../reconcile/decide/facts.ts";
import { wantedOf } from "../reconcile/decide/wanted.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { reconcile } from "../reconcile/reconcile.ts";
import { desiredObjects } from "../render/desired.ts";
import { objectsOf } from "../render/objects.ts";
import { isOfRemovalAccount, tokenGenerations } from "../render/removal-account.ts";
import { cloudConfigSecret } from "../render/render.ts";
import { adoptBalancers, formerBalancers } from "./adopt-balancers.ts";
import { adoptNodes, nodesToAdopt } from "./adopt-nodes.ts";
import { someLines } from "./numbered.ts";
import type { Assessed } from "./run.ts";
import { reconcileAndShow, requireAssessed, requireCompared, requireMayWrite, requireWriter } from "./run.ts";

const NOTHING = "nothing to adopt";
const DRY_RUN = "nothing was changed (dry run)";

/** Takes over another owner's load balancers and objects, and then the nodes that joined before the external provider. */
export async function adopt(hook: Hook, action: Action): Promise<Results> {
  const { "dry-run": dryRun, timeout } = action.params(isAdoptParams);
  const deadline = new Deadline(timeout * 1000);
  if (!dryRun) requireMayWrite(hook);
  const looked = await reconcile(hook, { intent: "look", login: "when-due" });
  const balancers = formerBalancers(hook.state);
  // The load balancer may be the only way to the cluster, or the only thing that the charm serves.
  const isOnlyBalancers = balancers.length > 0 && !looked.observation;
  const adoption = isOnlyBalancers ? undefined : await planAdoption(hook, looked, dryRun);
  const nodes = looked.observation ? namesOf(nodesToAdopt(hook, looked.observation)) : [];
  const results = { ...adoption?.results, "load-balancers": someLines(balancers.map(({ name }) => name)) };
  const isNothing = !adoption && balancers.length + nodes.length === 0;
  if (dryRun) return { ...results, result: isNothing ? NOTHING : DRY_RUN, nodes: nameSome(nodes, 50) || undefined };

  await adoptBalancers(hook, action, looked, balancers);
  if (adoption) await adoptObjects(hook, action, requireAssessed(looked), adoption.candidates);
  // With nothing to adopt, an earlier run may have been cut short after its last patch.
  const written = await reconcileAndShow(hook, { intent: "write", login: "when-due" });
  if (isNothing) return { result: NOTHING };
  const ofNodes = nodes.length > 0 ? await adoptNodes(hook, action, looked, deadline) : undefined;
  const { status } = ofNodes ? await reconcileAndShow(hook, { intent: "write" }) : written;
  const done = [
    adoption && `adopted ${counted(adoption.candidates.objects.length, "object")}`,
    balancers.length > 0 && `took over ${counted(balancers.length, "load balancer")}`,
    ofNodes && `handed ${counted(nodes.length, "node")} to the cloud controller`,
  ];
  return { ...results, ...ofNodes, result: done.filter(Boolean).join(", and "), message: status.message };
}

/** What would be taken over in the cluster. Undefined if there is nothing. It throws if that would be unsafe. */
async function planAdoption(
  { model, footprint }: Hook,
  result: Reconciled,
  dryRun: boolean,
): Promise<{ readonly candidates: AdoptionCandidates; readonly results: Results } | undefined> {
  const cluster = requireCompared(result);
  // The cloud has refused a value of this component, so its objects are not in the plan and would be left behind.
  const unplanned = footprint.components.find((it) => !cluster.plan.records.has(it));
  if (unplanned) throw failure(result.findings.find(({ component }) => component === unplanned.name));
  const { client, facts } = cluster;
  const candidates = await findCandidates(client, footprint, cluster.changes);
  const { objects, secrets, cdkClass, owners } = candidates;
  if (objects.length + secrets.length === 0 && !cdkClass) return undefined;

  const theirs = [...objects.toReversed(), ...secrets];
  const observation = { ...cluster.observation, objects: [...cluster.observation.objects, ...theirs] };
  const { input, revisions } = wantedOf(facts.inputs.spec ?? cluster.input.spec, facts, {
    observation,
    records: new Map(),
  });
  const naming = namingOf(facts, { observation });
  const rendered = [
    ...cloudConfigSecret(input),
    ...[...revisions].flatMap(([component, revision]) => objectsOf(revision, component, naming)),
  ];
  const desired = desiredObjects(rendered, cluster.observation, input.owner);
  const results = {
    "former-owner": someLines(owners),
    objects: objects.map(idOf).sort().join("\n") || undefined,
    "cluster-name": input.identity["cluster-name"],
    "deleted-when-unused": someLines(
      secrets.filter((it) => !findObject(desired, it) && !isOfRemovalAccount(it, input.owner)).map(idOf),
    ),
    warning: mirrorWarning(objects, rendered, input),
    released: cdkClass && idOf(cdkClass),
    differences: dryRun ? await describeTakeOver(client, candidates, desired) : undefined,
  };
  const refusals = adoptionRefusals([theirs, cdkClass ?? []].flat(), rendered, input, relationsOf(model));
  if (refusals.length === 0) return { candidates, results };
  const message = refusals.map(({ why, command }) => `${why}; first run: ${command}`).join("\n");
  throw new ActionFailure(message, { ...results, "run-first": refusals.map(({ command }) => command).join("\n") });
}

async function adoptObjects(
  hook: Hook,
  action: Action,
  cluster: Assessed,
  candidates: AdoptionCandidates,
): Promise<void> {
  const { owner } = hook.footprint;
  const parties = { owner, clients: hook.model.relations("clients") };
  await takeOver(requireWriter(hook, cluster), candidates, parties, (object) => action.log(`adopted ${idOf(object)}`));
  // The former owner's units hold its removal token, which could read every later password.
  const theirs = tokenGenerations([...candidates.objects, ...candidates.secrets], owner);
  if (theirs.length > 0)
    hook.commit({ outcomes: { removalToken: { generation: Math.max(...theirs) + 1, holders: [] } } });
}

function relationsOf(model: Model): Relations {
  return {
    application: model.environment.application,
    controlPlane: model.relations("kube-control")[0]?.remoteApplication,
    hasExternalProvider: model.relations("external-cloud-provider").length > 0,
  };
}
