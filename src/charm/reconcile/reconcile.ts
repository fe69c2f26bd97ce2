import { allInOrder } from "../../base/concurrency.ts";
import { Deadline } from "../../base/deadline.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Login } from "../login/login.ts";
import { configuredLogin } from "../login/login.ts";
import type { ClusterOutcome } from "./act/act.ts";
import { act } from "./act/act.ts";
import { greetRelations } from "./act/relations.ts";
import type { Decisions } from "./decide/decide.ts";
import { decide } from "./decide/decide.ts";
import type { Facts, Task } from "./decide/facts.ts";
import { isQuestion } from "./decide/facts.ts";
import { answer, gather } from "./gather/gather.ts";
import { gatherOutcome } from "./gather/outcome.ts";
import { makeRound } from "./gather/round.ts";
import type { Hook } from "./hook.ts";
import { publish } from "./report/publish.ts";
import type { Report } from "./report/report.ts";
import { report } from "./report/report.ts";

/** Of a hook's 20 s, this much is for the network. The rest is for start-up and the hook tools. */
export const RECONCILE_MS = 16_000;

/** What one reconcile has found, decided and done. */
export interface Reconciled extends Report, ClusterOutcome {
  readonly facts: Facts;
  readonly decisions: Decisions;
  /** Unset without cluster access. */
  readonly client?: KubeClient;
  /** The configured login, and the one that the cluster runs on. */
  readonly login?: Login;
  readonly runningLogin?: Login;
}

/** The one way through, for every hook and action: gather, decide, act, report. */
export async function reconcile(hook: Hook, task: Task, deadline = new Deadline(RECONCILE_MS)): Promise<Reconciled> {
  if (task.intent === "write") greetRelations(hook.model, hook.role, hook.inputs.controls);

  let gathered = await gather(hook, task, deadline);
  let decisions = decide(gathered.facts);
  while (isQuestion(decisions)) {
    gathered = { ...gathered, facts: await answer(decisions, gathered, hook.logins, deadline) };
    decisions = decide(gathered.facts);
  }
  const [acted, round] = await allInOrder([
    act(hook, gathered, decisions, deadline),
    makeRound(gathered, hook.logins, deadline),
  ]);
  hook.commit(acted.state, round);
  const outcome = await gatherOutcome(hook, gathered, decisions, acted, deadline);

  const { observation, changes, fault } = acted;
  const { facts, runningLogin } = outcome;
  const known = { facts, decisions, client: gathered.client, login: configuredLogin(facts.logins), runningLogin };
  return { ...known, observation, changes, fault, ...report(hook.model, outcome) };
}

/** Makes the result the unit's own, and what the watcher compares the cluster with. It sets no status. */
export async function publishResult(hook: Hook, result: Reconciled): Promise<void> {
  hook.commit(await publish(hook, hook.state, result));
}
