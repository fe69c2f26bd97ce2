import type { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import { readySince } from "../../health/pod.ts";
import { withEvidence } from "../../health/read.ts";
import type { Component } from "../components/component.ts";
import { isPodOf } from "../components/inventory.ts";
import { COMPONENTS } from "../components/list.ts";
import { confirmLogin, type Login, loginOf } from "../login/login.ts";
import type { Verification } from "../login/verify.ts";
import { NAMESPACE } from "../names.ts";
import { digestKeyOf } from "../render/cluster-identity.ts";
import type { Naming } from "../render/objects.ts";
import { isSameRevision, type Revision } from "../render/revision.ts";
import { isProven, isRolledBack, promoted, retried, retryAt, rolledBack } from "../revisions/decide.ts";
import { revisionInCluster } from "../revisions/from-cluster.ts";
import { type Health, judge } from "../revisions/judge.ts";
import { type RevisionRecord, readRecord } from "../revisions/record.ts";
import { healthOf } from "./assess.ts";
import type { Hook } from "./hook.ts";
import type { Observation } from "./observe.ts";
import { changingWorkloads, type Records } from "./plan.ts";
import type { ClusterResult } from "./result.ts";

export interface ReviewOptions {
  /** Only a unit that will write may move a record on. Any other goes by the record as it is. */
  readonly mayWrite: boolean;
  /** The components whose failed change the operator wants tried again. */
  readonly retries?: readonly Component[];
}

/** Reads each component's record, and moves it on by what its pods have shown: proven, or failed and rolled back. */
export async function reviewStep(
  hook: Hook,
  { mayWrite, retries = [] }: ReviewOptions,
  cluster: ClusterResult,
  configured: Login | undefined,
  deadline: Deadline,
): Promise<ClusterResult> {
  const { client, observation } = cluster;
  if (!client || !observation) return cluster;
  const records = storedRecords(hook, observation);
  if (!mayWrite || !hook.inputs.spec) return { ...cluster, records };
  for (const [component, record] of records) {
    const isDue = record.failure && client.now >= (retryAt(record.failure) ?? Infinity);
    if (isRolledBack(record) && (isDue || retries.includes(component))) records.set(component, retried(record));
  }
  const unrecorded = hook.inventory.components.flatMap((component) => {
    const running = records.has(component) ? undefined : revisionInCluster(observation.objects, component);
    return running ? [[component, running] as const] : [];
  });
  if (unrecorded.length === 0 && [...records.values()].every(isProven)) return { ...cluster, records };

  const snapshot = await withEvidence(client, NAMESPACE, { ...observation.snapshot, now: client.now });
  const health = { snapshot, findings: healthOf(snapshot, hook.inventory, hook.store.state).findings };
  for (const [component, next] of nextRecords(hook, records, observation, health)) {
    const cause =
      isProven(next) && next.failure === records.get(component)?.failure ? undefined : next.failure?.finding;
    if (!cause || (await mayReturnTo(hook, next.current, cause, configured, deadline))) records.set(component, next);
  }
  for (const [component, running] of unrecorded) {
    if (!health.findings.some((it) => it.component === component.name))
      records.set(component, promoted({ current: running }));
  }
  return { ...cluster, records, evidence: snapshot };
}

function storedRecords({ store }: Hook, { objects }: Observation): Map<Component, RevisionRecord> {
  const records = COMPONENTS.map((component) => [component, readRecord(objects, component, store.state)] as const);
  return new Map(records.flatMap(([component, record]) => (record ? [[component, record]] : [])));
}

/** The records that the pods' health moves on, as they would then be. */
export function nextRecords(
  { inputs, inventory, store }: Hook,
  records: Records,
  observation: Observation,
  health: Health,
): Records {
  const naming: Naming = {
    owner: inventory.owner,
    digestKey: digestKeyOf(store.state, observation),
    live: observation.objects,
  };
  const moved = [...records].flatMap(([component, record]) => {
    const verdict = isProven(record) ? undefined : judge(record, component, naming, health);
    if (verdict === "proven") return [[component, promoted(record)] as const];
    const next =
      verdict && inputs.spec?.options.rollsBack && rolledBack(record, component, verdict, health.snapshot.now);
    return next ? [[component, next] as const] : [];
  });
  return new Map(moved);
}

/** A revision's login, as the charm itself would use it. */
export function loginOfRevision({ inputs, store }: Hook, { access }: Revision, configured: Login | undefined): Login {
  const login = loginOf({ credentials: { ...access, given: access.login }, proxy: inputs.proxy }, store.state, false);
  return configured?.digest === login.digest ? configured : login;
}

/** A rollback goes ahead unless Keystone refuses its login. Pods that crash while Keystone is down may do so for that alone. */
async function mayReturnTo(
  hook: Hook,
  revision: Revision,
  cause: Finding,
  configured: Login | undefined,
  deadline: Deadline,
): Promise<boolean> {
  const { inputs, store } = hook;
  if (!inputs.controls.verifiesCredentials) return true;
  const { session } = await store.keep(
    confirmLogin(loginOfRevision(hook, revision, configured), store.state, deadline),
  );
  return !session.finding || (session.finding.reason !== "LoginRefused" && cause.reason !== "CrashLoop");
}

/** The verification, and the components whose change must wait since Keystone has not confirmed its login. */
export interface Confirmation extends Verification {
  readonly hold?: { readonly components: readonly Component[]; readonly finding: Finding };
}

/** Healthy pods that log in are replaced only after a fresh login, since their successors would die on a dead one. */
export async function confirmStep(
  hook: Hook,
  verified: Verification,
  cluster: ClusterResult,
  deadline: Deadline,
): Promise<Confirmation> {
  const { inputs, store } = hook;
  const components = inputs.controls.verifiesCredentials && !verified.objection ? losingHealthyPods(cluster) : [];
  if (!verified.login || components.length === 0) return verified;
  const known = loginOf(verified.login, store.state, true);
  const { login, session } = await store.keep(
    confirmLogin({ ...known, attempt: verified.login.attempt }, store.state, deadline),
  );
  const { finding } = session;
  if (!finding || finding.reason === "LoginRefused") return { login, objection: finding, change: {} };
  const held =
    finding.severity === "blocked"
      ? finding
      : { ...finding, message: `a change waits for a login: ${finding.message}` };
  return { login, hold: { components, finding: held }, change: {} };
}

function losingHealthyPods({ plan, observation, records }: ClusterResult): Component[] {
  if (!plan || !observation) return [];
  return [...plan.records].flatMap(([component, record]) => {
    const before = records?.get(component);
    if (isRolledBack(record) && before && isSameRevision(before.current, record.current)) return [];
    const changing = changingWorkloads(plan, component, observation.objects).map(({ metadata }) => metadata.name);
    const losesPods = component.workloads
      .filter(({ name }) => changing.includes(name) && record.current.programs[name]?.logsIn)
      .some((workload) =>
        observation.snapshot.pods.some((pod) => isPodOf(workload, pod) && readySince(pod) !== undefined),
      );
    return losesPods ? component : [];
  });
}
