import { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import type { Reason } from "../../base/reasons.ts";
import { counted, nameSome } from "../../base/text.ts";
import type { Action, Results } from "../../framework/index.ts";
import { isPlanParams } from "../generated/actions.ts";
import { isConfig } from "../generated/config.ts";
import { configuredLogin } from "../login/login.ts";
import { previewClients } from "../preview/clients.ts";
import { previewOfBalancers } from "../preview/load-balancers.ts";
import { type ObjectPreview, previewObjects } from "../preview/objects.ts";
import { offerToClients } from "../provides/clients.ts";
import { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { RECONCILE_MS, reconcile } from "../reconcile/reconcile.ts";
import { readOptionChanges } from "../spec/option-changes.ts";
import { numbered } from "./numbered.ts";
import { requireLeader } from "./run.ts";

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
    isApplied ? previewObjects(client.until(deadline), changes, observation) : [],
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
        : !OF_BALANCERS.includes(it.reason),
    ),
    ...[...objects, ...balancers].flatMap(({ refusal }) => refusal ?? []),
  ];
  const pods = objects.filter((it) => it.pods?.length);
  const others = [...balancers, ...clients].filter(({ action }) => ["create", "change", "delete"].includes(action));
  return {
    summary: summaryOf(objects, others.length, refusals),
    refused: refusals.length > 0,
    refusals: numbered(refusals.map(({ reason, message, cure }) => ({ reason, message, cure }))),
    objects: numbered(
      objects.map(({ id, action, fields }) => ({ object: id, action, fields: fields.join("\n") || undefined })),
    ),
    pods: numbered(pods.map(podsOf)),
    "load-balancers": numbered(
      balancers.map(({ name, action, firstStep }) => ({ name, action, "first-step": firstStep })),
    ),
    clients: numbered(clients.map((it) => ({ ...it, fields: it.fields.join("\n") || undefined }))),
  };
}

function podsOf({ id, action, pods = [] }: ObjectPreview): Results {
  return {
    workload: id,
    action: action === "delete" ? "stop" : "restart",
    count: pods.length,
    names: nameSome(pods, 10),
  };
}

function summaryOf(objects: readonly ObjectPreview[], others: number, refusals: readonly Finding[]): string {
  const podCount = (isStopped: boolean): number =>
    objects.flatMap(({ action, pods = [] }) => ((action === "delete") === isStopped ? pods : [])).length;
  const effects = [
    objects.length > 0 && `write ${counted(objects.length, "object")}`,
    podCount(false) > 0 && `restart ${counted(podCount(false), "pod")}`,
    podCount(true) > 0 && `stop ${counted(podCount(true), "pod")}`,
    others > 0 && `change ${others} of its load balancers and clients`,
  ].filter(Boolean);
  const refused = refusals[0] ? `Refused: ${refusals[0].message}. ` : "";
  return refused + (effects.length > 0 ? `The charm would ${effects.join(", ")}.` : "Nothing would change.");
}
