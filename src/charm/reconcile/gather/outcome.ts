import type { Deadline } from "../../../base/deadline.ts";
import { isApiFault } from "../../../kube/errors.ts";
import { configuredLogin, runningLogin } from "../../login/login.ts";
import { metricsNotices, metricsPortOf } from "../../monitoring/cos.ts";
import { readNodeLines } from "../../nodes/log-lines.ts";
import { reportBalancers } from "../../provides/load-balancers/serve.ts";
import type { Acted } from "../act/act.ts";
import type { Decisions } from "../decide/decide.ts";
import type { Hook } from "../hook.ts";
import type { Outcome } from "../report/report.ts";
import { readEvidence } from "./cluster.ts";
import type { Gathered } from "./gather.ts";

/** Reads what only makes sense after the writes: why pods fail, and whether the login that they now run on works. */
export async function gatherOutcome(
  { model, logins, state }: Pick<Hook, "model" | "logins" | "state">,
  { facts: before, client }: Gathered,
  decisions: Decisions,
  acted: Acted,
  deadline: Deadline,
): Promise<Outcome> {
  const { inputs, task, role, cluster } = before;
  const { controls } = inputs;
  const { observation, fault } = acted;
  const running = (controls.verifiesCredentials && state.identity && observation?.credentials) || [];
  const policy = role.isLeader && task.login !== "both" ? task.login : undefined;
  // A cluster that cannot be read may still run on a former login, so none is forgotten then.
  if (observation || !inputs.hasCluster) await logins.verifyRunning(running, policy, deadline);

  const isFresh = client && observation && !(fault && isApiFault(fault));
  const known = observation === cluster?.observation ? cluster?.health?.snapshot : undefined;
  const [spec, login, port] = [decisions.verifiedSpec, configuredLogin(logins.known), metricsPortOf(model, controls)];
  return {
    decisions,
    acted,
    evidence: isFresh ? (known ?? (await readEvidence(client, observation))) : undefined,
    nodeLines: isFresh ? await readNodeLines(client, before.footprint, observation.snapshot) : undefined,
    access: client?.connection.access,
    runningLogin: runningLogin(logins.known, running),
    balancers: spec && login && reportBalancers(model, { spec, controls, login, state }, role.isLeader),
    unmonitored: port === undefined ? [] : await metricsNotices(model, controls, port),
    facts: { ...before, state, logins: logins.known, now: Date.now() },
  };
}
