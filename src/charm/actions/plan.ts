import { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import type { Reason } from "../../base/reasons.ts";
import { counted, inWords, nameSome } from "../../base/text.ts";
import type { Action, Results } from "../../framework/index.ts";
import { idOf } from "../../kube/objects.ts";
import type { Component } from "../components/component.ts";
import { COMPONENTS } from "../components/list.ts";
import { referenceTo } from "../components/workloads.ts";
import { isPlanParams } from "../generated/actions.ts";
import { isConfig } from "../generated/config.ts";
import { configuredLogin } from "../login/login.ts";
import { previewClients } from "../preview/clients.ts";
import { previewOfBalancers } from "../preview/load-balancers.ts";
import { type ObjectPreview, previewObjects } from "../preview/objects.ts";
import { offerToClients } from "../provides/clients.ts";
import { unconfirmed } from "../reconcile/decide/harms.ts";
import { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { RECONCILE_MS, reconcile } from "../reconcile/reconcile.ts";
import { changedInputs } from "../revisions/changed-inputs.ts";
import { readOptionChanges } from "../spec/option-changes.ts";
import { numbered } from "./numbered.ts";
import { requireLeader } from "./run.ts";
import { warningsOf } from "./warnings.ts";

/** Findings about the load balancers as they are, for which the preview has its own. */
const OF_BALANCERS: readonly Reason[] = [
  "BalancerFailed",
  "BalancerChangeRefused",
  "BalancerUnsupported",
  "BalancerPending",
  "Drifted",
];

/** Takes the steps of a hook under the proposed options, and stops before the first write. */
export async function plan(real: Hook, action: Action): Promise<Results> {
  const changes = readOptionChanges(action.params(isPlanParams).config);
  requireLeader(real);
  // What this hook changes in its state is never saved.
  const hook = new Hook(real.model, { ...real.model.config(isConfig), ...changes }, real.state);
  if (hook.inputs.spec) hook.logins.recallRefusal(hook.inputs.spec.credentials);
  try {
    return await preview(hook, await reconcile(hook, { intent: "rehearse", login: "when-due" }));
  } finally {
    const login = configuredLogin(hook.logins.known);
    if (login) real.logins.keepRefusal(login);
  }
}

async function preview(hook: Hook, result: Reconciled): Promise<Results> {
  const { model, inputs, state } = hook;
  const { client, observation, changes, login } = result;
  const { verifiedSpec } = result.decisions;
  const deadline = new Deadline(RECONCILE_MS);
  const isApplied = verifiedSpec && client && observation && changes && !changes.some(({ sync }) => sync === "foreign");
  const [objects, balancers] = await Promise.all([
    isApplied ? previewObjects(client.until(deadline), changes, observation, hook.footprint.owner) : [],
    previewOfBalancers(hook, verifiedSpec, deadline),
  ]);
  const account = inputs.controls.verifiesCredentials ? login?.outcome?.account : undefined;
  const clients = previewClients(
    model,
    verifiedSpec && offerToClients(verifiedSpec, account).data,
    state.outcomes.frozenClients ?? [],
  );
  const refusals = [
    ...result.findings.filter((it) =>
      it.isFromAssessment
        ? it.reason === "ForeignObject" || it.reason === "RolledBack"
        : // An outage holds no change back. A login that it keeps from being checked has a finding of its own.
          !OF_BALANCERS.includes(it.reason) && it.cause !== "Outage",
    ),
    ...[...objects, ...balancers].flatMap(({ refusal }) => refusal ?? []),
  ];
  const others = [...balancers, ...clients].filter(({ action }) => ["create", "change", "delete"].includes(action));
  return {
    summary: [summaryOf(objects, others.length, refusals), ...remarksOn(result, objects)].join(" "),
    next: nextStep(hook, objects.length + others.length > 0, refusals),
    bookkeeping: objects.flatMap(({ id, isBookkeeping }) => (isBookkeeping ? id : [])).join(" ") || undefined,
    warnings: warningsOf(unconfirmed(result.decisions.harms)),
    refused: refusals.length > 0,
    refusals: numbered(refusals.map(({ reason, message, cure }) => ({ reason, message, cure }))),
    objects: numbered(
      objects
        .filter((it) => !it.isBookkeeping)
        .map(({ id, action, fields }) => ({ object: id, action, fields: fields.join("\n") || undefined })),
    ),
    pods: numbered(objects.flatMap(podsOf)),
    "load-balancers": numbered(
      balancers.map(({ name, action, firstStep }) => ({ name, action, "first-step": firstStep })),
    ),
    clients: numbered(clients.map((it) => ({ ...it, fields: it.fields.join("\n") || undefined }))),
  };
}

function podsOf({ id: workload, restarted = [], stopped = [] }: ObjectPreview): Results[] {
  return Object.entries({ restart: restarted, stop: stopped }).flatMap(([action, pods]) =>
    pods.length > 0 ? { workload, action, count: pods.length, names: nameSome(pods, 10) } : [],
  );
}

/** What the objects alone do not tell: that a failed change comes back, or that a workload would have nowhere to run. */
function remarksOn({ facts, decisions }: Reconciled, objects: readonly ObjectPreview[]): string[] {
  const retried = [...(facts.cluster?.records ?? [])].flatMap(([component, { current, failure }]) => {
    const { record } = decisions.components.get(component) ?? {};
    const inputs = failure && record && !record.failure ? changedInputs(component, current, record.current).inputs : [];
    return inputs.filter((it) => failure?.inputs.includes(it));
  });
  return [
    ...(retried.length > 0
      ? [`This also applies ${nameSome([...new Set(retried)])}, where an earlier change failed and was rolled back.`]
      : []),
    ...objects.flatMap(({ id, fitsNoNode }) => (fitsNoNode ? `No node fits ${id}, so that change would fail.` : [])),
  ];
}

function summaryOf(objects: readonly ObjectPreview[], others: number, [refusal]: readonly Finding[]): string {
  const podCount = (isStopped: boolean): number =>
    objects.flatMap((it) => (isStopped ? it.stopped : it.restarted) ?? []).length;
  const effects = [
    ...COMPONENTS.flatMap((component) => effectsOn(component, objects)),
    podCount(false) > 0 && `restart ${counted(podCount(false), "pod")}`,
    podCount(true) > 0 && `stop ${counted(podCount(true), "pod")}`,
    others > 0 && `change ${others} of its load balancers and clients`,
  ].filter((it) => it !== false);
  const refused = refusal ? `${refusal.reason === "ConsentNeeded" ? "Held" : "Refused"}: ${refusal.message}. ` : "";
  if (effects.length > 0) return `${refused}The charm would ${inWords(effects)}.`;
  return refused + (objects.length > 0 ? "Only the charm's own records would change." : "Nothing would change.");
}

function effectsOn({ name, title, workloads }: Component, all: readonly ObjectPreview[]): string[] {
  const own = all.filter((it) => it.component === name && !it.isBookkeeping);
  const areAll = (action: ObjectPreview["action"]): boolean =>
    workloads.every((workload) => own.some((it) => it.id === idOf(referenceTo(workload)) && it.action === action));
  if (areAll("delete")) return [`turn ${title} off`];
  if (areAll("create")) return [`turn ${title} on`];
  const { classes = [], rest = [] } = Object.groupBy(own, ({ id }) =>
    id.startsWith("StorageClass/") ? "classes" : "rest",
  );
  return [
    ...(rest.length > 0 ? [`change ${title}`] : []),
    ...[...Map.groupBy(classes, ({ action }) => action)].map(
      ([action, some]) =>
        `${action} the ${some.length > 1 ? "classes" : "class"} ${nameSome(some.map(({ id }) => id.replace(/.*\//, "")))}`,
    ),
  ];
}

function nextStep({ model, inputs }: Hook, hasChanges: boolean, refusals: readonly Finding[]): string | undefined {
  const leader = `juju run ${model.environment.application}/leader`;
  if (refusals.some(({ reason }) => reason !== "ConsentNeeded"))
    return "Correct what stands under refusals, and plan again.";
  if (refusals.length > 0) return `Read warnings. If you mean it, set the options and run: ${leader} confirm-change`;
  const apply = inputs.controls.isPaused ? "Set the options and paused=false" : "Set the options";
  return hasChanges ? `${apply}, and run: ${leader} wait-ready --wait=11m` : undefined;
}
