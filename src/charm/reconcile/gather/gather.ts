import { allInOrder } from "../../../base/concurrency.ts";
import type { Deadline } from "../../../base/deadline.ts";
import type { Finding } from "../../../base/finding.ts";
import { attempt, attemptAsync } from "../../../base/result.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { firstInvalid } from "../../../kube/validity.ts";
import { withCloudFacts } from "../../cloud-check/check.ts";
import { readUsers } from "../../components/users.ts";
import { configuredLogin, servicesNeeded } from "../../login/login.ts";
import type { Logins } from "../../login/logins.ts";
import type { LoginPolicy } from "../../login/policy.ts";
import { needsCloud } from "../../provides/load-balancers/apply.ts";
import { planBalancers } from "../../provides/load-balancers/serve.ts";
import { readRecords } from "../../revisions/record.ts";
import type { ClusterFacts, Facts, Question, Task } from "../decide/facts.ts";
import { healthOf } from "../decide/health.ts";
import { wantedOf } from "../decide/wanted.ts";
import type { Hook } from "../hook.ts";
import { withCloudCheck } from "./cloud.ts";
import type { Observation } from "./cluster.ts";
import { observe, readEvidence } from "./cluster.ts";

/** What the facts are gathered from. */
export type Sources = Pick<Hook, "model" | "inputs" | "footprint" | "state" | "role" | "logins" | "connect">;

export interface Gathered {
  readonly facts: Facts;
  /** Unset without cluster access. */
  readonly client?: KubeClient;
}

const BALANCERS_MS = 8000;
const READ_MS = 16_000;
const USERS_MS = 8000;
/** A webhook that stalls must leave time for the writes that it does not concern. */
const DRY_RUN_MS = 3000;

/** Reads the cluster, tries the login and checks the cloud, each if it is due. It changes nothing. */
export async function gather(sources: Sources, task: Task, deadline: Deadline): Promise<Gathered> {
  const { model, inputs, footprint, role, logins } = sources;
  const policy = role.isLeader ? task.login : undefined;
  logins.forgetAttempts();
  const [{ client, observation, fault }] = await allInOrder([
    readCluster(sources, readBy(sources, task, deadline.within(READ_MS))),
    policy && policy !== "both" && verifyConfigured(sources, policy, deadline),
  ]);
  if (policy === "both" && inputs.controls.verifiesCredentials)
    await logins.verifyBoth(observation?.credentials ?? [], deadline);

  const { state } = sources;
  const known = {
    task,
    role,
    inputs,
    footprint,
    state,
    fault,
    stayingUnits: model.stayingUnits,
    logins: logins.known,
  };
  const read = {
    ...known,
    now: Date.now(),
    cluster: observation && { observation, records: readRecords(observation.objects, state) },
  };
  return {
    client: client?.until(deadline),
    facts: withWantedRevisions(await withCloudCheck({ facts: read, client }, logins, policy, deadline)),
  };
}

/** The facts with the answer to a question of `decide`. */
export async function answer(
  question: Question,
  { facts, client }: Gathered,
  logins: Logins,
  deadline: Deadline,
): Promise<Facts> {
  if (question.asks === "login") {
    await logins.confirm(question.credentials, deadline);
    return { ...facts, logins: logins.known, now: Date.now() };
  }
  if (!client || !facts.cluster) throw new Error("a question about a cluster that was not read");
  const { cluster } = facts;
  const knowing = (more: Partial<ClusterFacts>): Facts => ({ ...facts, cluster: { ...cluster, ...more } });
  if (question.asks === "users") {
    const users = await attemptAsync(() => readUsers(client.until(deadline.within(USERS_MS)), question.kind));
    return knowing({ users: { ...cluster.users, [question.kind]: users } });
  }
  if (question.asks === "dry-run")
    return knowing({
      dryRun: { invalid: await firstInvalid(client.until(deadline.within(DRY_RUN_MS)), question.objects) },
    });
  const snapshot = await readEvidence(client, cluster.observation);
  return knowing({ health: { snapshot, findings: healthOf(snapshot, facts.footprint, facts.state).findings } });
}

async function readCluster(
  sources: Sources,
  deadline: Deadline,
): Promise<{ readonly client?: KubeClient; readonly observation?: Observation; readonly fault?: Finding }> {
  const { footprint, inputs } = sources;
  const client = await sources.connect(deadline);
  if (!client) return {};
  const { value: observation, finding: fault } = await attemptAsync(() =>
    observe(client, footprint, inputs.spec, sources.state.notes.failures),
  );
  return { client, observation, fault };
}

/** A load balancer may be the way to the cluster, so a cluster that does not answer must leave time to build it. */
function readBy({ model, inputs, state, role, logins }: Sources, { intent }: Task, deadline: Deadline): Deadline {
  const [{ spec, controls }, login] = [inputs, configuredLogin(logins.known)];
  if (intent !== "write" || !role.mayWrite || !spec || !login) return deadline;
  return needsCloud(planBalancers(model, { spec, controls, state, login })) ? deadline.sparing(BALANCERS_MS) : deadline;
}

async function verifyConfigured(
  { inputs, state, logins }: Sources,
  policy: LoginPolicy,
  deadline: Deadline,
): Promise<void> {
  if (inputs.controls.verifiesCredentials) return logins.verifyConfigured(policy, servicesNeeded(inputs), deadline);
  // A load balancer logs in even with the check off, and an action must be able to lift that refusal.
  const isRefused = configuredLogin(logins.known)?.outcome?.state === "refused";
  if (policy !== "when-due" && isRefused && state.outcomes.balancers)
    await logins.verifyConfigured(policy, [], deadline);
}

function withWantedRevisions(facts: Facts): Facts {
  const { inputs, cluster, state } = facts;
  const spec = inputs.spec && withCloudFacts(inputs.spec, state.outcomes.cloud);
  const wanted = cluster && spec && inputs.kubeControl && attempt(() => wantedOf(spec, facts, cluster));
  return { ...facts, inputs: { ...inputs, spec }, cluster: cluster && { ...cluster, wanted } };
}
