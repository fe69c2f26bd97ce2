// Builds the facts of a reconcile with no server: a cluster that holds whatever earlier decisions came to.
import { blocked, waiting } from "../../src/base/finding.ts";
import { attempt } from "../../src/base/result.ts";
import { needsOf } from "../../src/charm/cloud-check/needs.ts";
import { configuredLogin, loginOf } from "../../src/charm/login/login.ts";
import { nextOutcome, withOutcome } from "../../src/charm/login/policy.ts";
import { runningCredentials } from "../../src/charm/login/running.ts";
import { decide } from "../../src/charm/reconcile/decide/decide.ts";
import { isQuestion, roleOf } from "../../src/charm/reconcile/decide/facts.ts";
import { wantedOf } from "../../src/charm/reconcile/decide/wanted.ts";
import { readRecords } from "../../src/charm/revisions/record.ts";
import { withObjects } from "../../src/health/read.ts";
import { podSpecOf } from "../../src/kube/objects.ts";
import type { Json } from "./cluster/api.ts";
import { hookOf } from "./rendered.ts";

export const NOW = Date.parse("2030-01-01T00:00:00Z");
const IDENTITY = { format: "1", "outcome-key": "key", "cluster-id": "id" };
const SERVICES = ["compute", "network", "load-balancer", "volumev3", "sharev2"];
const ACCOUNT = { regions: ["RegionOne"], services: SERVICES, names: {} };

export const REFUSED = blocked("LoginRefused", "password: Keystone refused the login");
export const KEYSTONE_DOWN = waiting("CloudUnreachable", "Keystone is unreachable");

export interface Scene {
  config?: Json;
  /** Our objects in the cluster, such as those that an earlier scene left. */
  live?: Json[];
  intent?: string;
  task?: Json;
  isLeader?: boolean;
  /** What Keystone last said to the configured login: a finding, `null` for nothing yet, and by default yes. */
  stored?: Json;
  /** By password, what Keystone says when it is asked now. By default yes. */
  keystone?: Json;
  /** The id of the configured login's project. */
  project?: string;
  /** What the health rules find. */
  findings?: Json[];
  /** Fields of the last check of the cloud. */
  cloud?: Json;
  /** Whether each workload has a pod that is ready. */
  hasPods?: boolean;
  /** The users' objects, or why they cannot be listed. */
  users?: Json;
  /** What a dry run finds wrong with the first object. */
  invalid?: string;
  nodes?: Json[];
  /** The login's roles. */
  roles?: string[];
  /** More of the stored state, and of the observation. */
  outcomes?: Json;
  identity?: Json;
  observed?: Json;
  /** Milliseconds after `NOW`. */
  later?: number;
}

const readyPod = ({ metadata, spec }: Json) => ({
  metadata: { name: `${metadata.name}-0`, labels: spec.template.metadata.labels },
  spec: { nodeName: "n0", containers: podSpecOf({ spec }).containers },
  status: { conditions: [{ type: "Ready", status: "True", lastTransitionTime: new Date(NOW - 1e6).toISOString() }] },
});

function answered(
  logins: Json,
  credentials: Json,
  finding: Json,
  now: number,
  { project: projectId = "p", roles }: Scene = {},
) {
  const { digest, isConfigured, outcome } = loginOf(logins, credentials);
  return withOutcome(
    logins.outcomes,
    nextOutcome(outcome, digest, finding ?? { account: { ...ACCOUNT, projectId, roles } }, now),
    isConfigured,
  );
}

async function factsOf(scene: Scene) {
  const { config, live = [], intent = "write", isLeader = true, hasPods = true } = scene;
  const now = NOW + (scene.later ?? 0);
  const hook = await hookOf({ config: { "verify-credentials": true, ...config } });
  const inputs = { ...hook.inputs, hasCluster: true };
  const logins = { ...hook.logins.known, identity: IDENTITY };
  if (inputs.spec && scene.stored !== null)
    logins.outcomes = answered(logins, inputs.spec.credentials, scene.stored, now, scene);
  const login = configuredLogin(logins)?.digest;
  const cloud = { login, faults: {}, ids: {}, nodes: { asked: 3, unknown: 0, unknownNames: [] }, ...scene.cloud };
  const state = {
    ...hook.state,
    identity: { ...IDENTITY, ...scene.identity },
    outcomes: { format: 1, cloud, ...scene.outcomes },
  };
  const observed = withObjects({ now, nodes: scene.nodes ?? [], pods: [] }, live);
  const snapshot = { ...observed.snapshot, pods: hasPods ? observed.snapshot.workloads.map(readyPod) : [] };
  const cluster = { clusterId: "id", minor: 34, unavailable: {}, credentials: runningCredentials(live) };
  const observation = { ...observed, snapshot, ...cluster, ...scene.observed };
  const role = roleOf({ isLeader, isLeaving: false }, inputs.controls);
  const facts = { task: { intent, ...scene.task }, role, inputs, footprint: hook.footprint, state, logins, now };
  const records = readRecords(live, state);
  const wanted = inputs.spec && attempt(() => wantedOf(inputs.spec, facts, { observation, records }));
  const revisions = inputs.controls.verifiesCredentials ? wanted?.value?.revisions : undefined;
  const needs = revisions && new Map([...revisions].map(([it, revision]) => [it, needsOf(it, revision)]));
  return { ...facts, cluster: { observation, records, wanted, needs } };
}

/** Decides, and answers each question from the scene. `outline` has each component's decision in a word or two, Manila's only if the scene sets its option. */
export async function decided(scene: Scene) {
  const facts: Json = await factsOf(scene);
  const asked: string[] = [];
  for (;;) {
    const result: Json = decide(facts);
    if (!isQuestion(result)) {
      const outline = [...result.components]
        .filter(([{ name }]) => name !== "manila-csi" || "enable-manila-csi" in (scene.config ?? {}))
        .map(([, { kind, keeps, rule }]) => (kind === "keep" ? `keep ${keeps}: ${rule}` : kind));
      return { ...result, facts, asked, outline, live: result.plan?.rendered ?? scene.live };
    }
    if (result.asks === "health") {
      asked.push("health");
      facts.cluster.health = { snapshot: facts.cluster.observation.snapshot, findings: scene.findings ?? [] };
    } else if (result.asks === "users") {
      asked.push(result.kind);
      const { users = [] } = scene;
      const answer = Array.isArray(users)
        ? { value: users.filter(({ kind }) => kind === result.kind) }
        : { finding: users };
      facts.cluster.users = { ...facts.cluster.users, [result.kind]: answer };
    } else if (result.asks === "dry-run") {
      facts.cluster.dryRun = { invalid: scene.invalid && { object: result.objects[0], fault: scene.invalid } };
    } else {
      const { password } = result.credentials.login;
      const finding = scene.keystone?.[password];
      asked.push(`login ${password}`);
      const { logins } = facts;
      const attempts = new Map(logins.attempts).set(
        loginOf(logins, result.credentials).digest,
        finding ? { finding } : { value: {} },
      );
      const outcomes = finding === REFUSED ? answered(logins, result.credentials, finding, facts.now) : logins.outcomes;
      facts.logins = { ...logins, attempts, outcomes };
    }
  }
}

/** The cluster once these options are applied to `live`, and their pods have settled. */
export async function proven(config: Json = {}, live: Json[] = [], more: Scene = {}) {
  return (await decided({ ...more, config, live: (await decided({ ...more, config, live })).live })).live;
}
