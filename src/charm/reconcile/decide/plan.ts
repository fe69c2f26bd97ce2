import type { Finding } from "../../../base/finding.ts";
import { isNeededByPods } from "../../../kube/converge.ts";
import { findObject } from "../../../kube/objects.ts";
import type { Owner } from "../../../kube/owner.ts";
import { APPLICATION_LABEL } from "../../../kube/owner.ts";
import type { KubeObject } from "../../../kube/types.ts";
import type { Component } from "../../components/component.ts";
import type { Naming } from "../../render/objects.ts";
import { objectsOf } from "../../render/objects.ts";
import type { TokenState } from "../../render/removal-token.ts";
import { nextTokenState } from "../../render/removal-token.ts";
import type { RenderInput } from "../../render/render.ts";
import { cloudConfigSecret, settingsInCluster } from "../../render/render.ts";
import { rollbackFinding } from "../../revisions/finding.ts";
import { isProven, isRolledBack } from "../../revisions/moves.ts";
import type { Records, RevisionRecord } from "../../revisions/record.ts";
import { recordSecret } from "../../revisions/record.ts";
import { hmac } from "../../state/state.ts";
import type { Decision } from "./component.ts";
import type { ClusterFacts, Facts } from "./facts.ts";
import { namingOf } from "./facts.ts";
import type { Kept } from "./rules.ts";
import { changingWorkloads } from "./rules.ts";

/** The objects that the cluster should hold. */
export interface Plan {
  readonly owner: Owner;
  readonly records: Records;
  readonly rendered: readonly KubeObject[];
  /** The optional kinds whose objects are left out since we may not list them. */
  readonly forbiddenKinds: readonly string[];
  /** What the objects follow from. Unset while some component keeps more than its settings, and nothing is pruned then. */
  readonly input?: RenderInput;
  /** The components that are neither written nor compared. */
  readonly untouched: readonly Component[];
  readonly removalToken?: TokenState;
}

/** Undefined where the decisions leave everything as it is. */
export function planOf(
  decisions: ReadonlyMap<Component, Decision>,
  facts: Facts,
  cluster: ClusterFacts,
  isForWriting: boolean,
): Plan | undefined {
  const { state } = facts;
  const { unavailable } = cluster.observation;
  const keeping = (kept: Kept): Component[] =>
    [...decisions].flatMap(([component, it]) => (it.kind === "keep" && it.keeps === kept ? component : []));
  const records = new Map([...decisions].flatMap(([component, { record }]) => (record ? [[component, record]] : [])));
  const untouched = keeping("everything");
  if (untouched.length + keeping("settings").length > 0 && records.size === 0) return undefined;

  const naming = namingOf(facts, cluster);
  const input = untouched.length + keeping("revision").length === 0 ? cluster.wanted?.value?.input : undefined;
  const kept = input && keeping("settings").length > 0 ? settingsInCluster(naming.live, input.spec) : undefined;
  const objects = [
    ...(input && records.size > 0 ? cloudConfigSecret(input, kept) : []),
    ...[...records].flatMap(([component, record]) => [
      recordSecret(record, component, { ...naming, state }),
      ...objectsOfRecord(record, component, naming),
    ]),
  ];
  const login = input && hmac(state, Object.entries(input.spec.credentials.login).sort());
  const { removalToken: token } = state.outcomes;
  return {
    owner: naming.owner,
    records,
    input,
    untouched,
    rendered: objects.filter(({ kind }) => !(kind in unavailable)),
    forbiddenKinds: [...new Set(objects.map(({ kind }) => kind))].filter((kind) => unavailable[kind] === "forbidden"),
    removalToken: isForWriting && !facts.task.only ? nextTokenState(token, facts.stayingUnits, login) : token,
  };
}

/** The current revision's objects, and what the proven one's pods need until that is replaced. */
function objectsOfRecord(record: RevisionRecord, component: Component, naming: Naming): KubeObject[] {
  const current = objectsOf(record.current, component, naming);
  const proven = record.proven && !isProven(record) ? objectsOf(record.proven, component, naming) : [];
  return [...proven.filter((object) => isNeededByPods(object) && !findObject(current, object)), ...current];
}

/** The changes that are rolled back. With `naming`, it tells apart those that have not yet reached the workloads. */
export function rollbackFindings({ records, owner }: Plan, naming?: Naming): Finding[] {
  return [...records].flatMap(([component, record]) => {
    const { current, failure } = record;
    if (!failure || !isRolledBack(record)) return [];
    const isWritten = !naming || changingWorkloads({ component, naming }, current).length === 0;
    return rollbackFinding(failure, owner.labels[APPLICATION_LABEL] ?? "", isWritten);
  });
}
