import type { Results } from "../../framework/index.ts";
import { failure } from "../../workloads/wait.ts";
import { withConsent } from "../reconcile/act/consents.ts";
import { harmFinding, unconfirmed } from "../reconcile/decide/harms.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { reconcile } from "../reconcile/reconcile.ts";
import { reconcileAndShow, requireLeader } from "./run.ts";
import { sentenceOf, warningsOf } from "./warnings.ts";

/** Stores the consent and ends, so that it is on record before a hook makes the first write. */
export async function confirmChange(hook: Hook): Promise<Results> {
  requireLeader(hook);
  const result = await reconcile(hook, { intent: "look", login: "when-due" });
  const held = unconfirmed(result.decisions.harms);
  const unknown = held.find(({ fault }) => fault);
  if (unknown) throw failure(harmFinding(unknown, result.facts));
  if (held.length === 0) return nothingHeld(hook, result);

  hook.commit(withConsent(hook.state, held));
  for (const { input, effect } of held) hook.journal.note({ kind: "consent", text: `${input}: ${effect}` }, "WARNING");
  await reconcileAndShow(hook, { intent: "look" });
  return {
    summary: `Confirmed, and the change now goes ahead. ${held.map(sentenceOf).join(" ")}`,
    next: `juju run ${hook.model.environment.application}/leader wait-ready --wait=11m`,
    affected: warningsOf(held),
  };
}

async function nothingHeld(hook: Hook, { facts, decisions, findings }: Reconciled): Promise<Results> {
  const { inputs, cluster, state } = facts;
  const isUnknown = !decisions.verifiedSpec || (inputs.hasCluster && !cluster?.wanted?.value);
  if (isUnknown) throw failure(findings[0], {}, "nothing was confirmed: ");
  if (!state.outcomes.losses || state.outcomes.consents) return { summary: "No change is held." };
  hook.commit({ outcomes: { losses: undefined } });
  await reconcileAndShow(hook, { intent: "look" });
  return { summary: "No change is held. The notice of the last one is dismissed." };
}
