import type { Finding } from "../../../base/finding.ts";
import type { Component } from "../../components/component.ts";
import { COMPONENTS } from "../../components/list.ts";
import { configuredLogin, objectionTo, servicesNeeded } from "../../login/login.ts";
import type { Spec } from "../../spec/read.ts";
import type { CloudVerdict } from "./cloud.ts";
import { cloudVerdict } from "./cloud.ts";
import type { Decision } from "./component.ts";
import { decideComponent, followingOptions } from "./component.ts";
import { droppedOnRedeployment, loginDoubts, otherCluster } from "./doubts.ts";
import type { Facts, Question } from "./facts.ts";
import { isQuestion, mayReview, namingOf } from "./facts.ts";
import type { Harm } from "./harms.ts";
import { harmFinding, harmsOfChange, unconfirmed } from "./harms.ts";
import type { Plan } from "./plan.ts";
import { planOf } from "./plan.ts";
import { reviewed } from "./review.ts";
import type { Case } from "./rules.ts";

/** All that one reconcile has decided. */
export interface Decisions {
  /** For every component, enabled or not. Empty if the cluster was not read. */
  readonly components: ReadonlyMap<Component, Decision>;
  /** The objects that follow from them. Unset if there is nothing to compare the cluster with. */
  readonly plan?: Plan;
  /** What stands against the configured login, or its project. */
  readonly objection?: Finding;
  readonly cloud: CloudVerdict;
  /** All that needs consent just now, whether or not it has it. */
  readonly harms: readonly Harm[];
  /** The spec, if it is valid and its login has passed. Only then do other charms and the load balancers get it. */
  readonly verifiedSpec?: Spec;
  /** Whether a follower only assumes that the login has passed. It then sends no credentials. */
  readonly isLoginAssumed: boolean;
  readonly writes: Writes;
}

/** What this reconcile may change. */
export interface Writes {
  /** `max-unavailable` is only the field that lets a rollout pass dead nodes. */
  readonly cluster: "all" | "max-unavailable" | "nothing";
  readonly cloud: boolean;
  readonly relations: boolean;
}

/** Decides what each component runs, and what may be written. Where that turns on a fact that is missing, it asks for it. */
export function decide(facts: Facts): Decisions | Question {
  const { inputs, task, cluster } = facts;
  const ofLogin = loginObjection(facts);
  const cloud = ofLogin ? { findings: [], notices: [] } : cloudVerdict(facts);
  const isLoginAssumed = Boolean(task.trustsCluster) && inputs.hasCluster && ofLogin?.reason === "AwaitingLeader";
  const doubts = ofLogin || cloud.objection ? [] : loginDoubts(facts);
  const [doubt] = unconfirmed(doubts);
  const objection = isLoginAssumed ? undefined : (ofLogin ?? cloud.objection ?? (doubt && harmFinding(doubt, facts)));
  const verifiedSpec = objection || !facts.state.identity ? undefined : inputs.spec;
  const common = { objection, cloud, verifiedSpec, isLoginAssumed };
  if (!cluster || !facts.state.identity)
    return { ...common, harms: doubts, components: new Map(), writes: writesOf(facts, verifiedSpec, false) };

  const reviews = forEachComponent((component) => reviewed(component, facts, cluster));
  if (isQuestion(reviews)) return reviews;
  const hasMoved = COMPONENTS.some((component) => reviews.get(component)?.record !== cluster.records.get(component));
  const isForWriting = mayReview(facts) && (task.intent !== "follow" || hasMoved);
  const shared = { facts, cluster, objection, isForWriting, naming: namingOf(facts, cluster) };
  const cases = forEachComponent((component): Case | Question => {
    const { record, harms: rollbackHarms = [] } = reviews.get(component) ?? {};
    const it = { ...shared, component, record, rollbackHarms };
    const harms = cluster.wanted?.value ? harmsOfChange(component, followingOptions(it)?.current, facts, cluster) : [];
    return isQuestion(harms) ? harms : { ...it, harms };
  });
  if (isQuestion(cases)) return cases;
  const components = forEachComponent((component) => decideComponent(cases.get(component) as Case));
  if (isQuestion(components)) return components;
  const plan = planOf(components, facts, cluster, isForWriting);
  const harms = [
    ...doubts,
    ...[otherCluster(facts, cluster) ?? [], droppedOnRedeployment(facts, cluster) ?? []].flat(),
    ...[...cases.values()].flatMap((it) => [
      ...it.harms,
      ...(components.get(it.component)?.kind === "apply" ? [] : it.rollbackHarms),
    ]),
  ];
  return { ...common, harms, components, plan, writes: writesOf(facts, verifiedSpec, isForWriting) };
}

/** Undefined while logins are not verified, and while there is no configured one. */
export function loginObjection({ inputs, logins }: Pick<Facts, "inputs" | "logins">): Finding | undefined {
  const login = inputs.controls.verifiesCredentials ? configuredLogin(logins) : undefined;
  return login && objectionTo(login, servicesNeeded(inputs));
}

function forEachComponent<T extends object | undefined>(
  step: (component: Component) => T | Question,
): Map<Component, T> | Question {
  const results = new Map<Component, T>();
  for (const component of COMPONENTS) {
    const result = step(component);
    if (isQuestion(result)) return result;
    results.set(component, result);
  }
  return results;
}

function writesOf({ task, role, fault }: Facts, verifiedSpec: Spec | undefined, isForWriting: boolean): Writes {
  const { intent, only } = task;
  const relations = intent === "write" && !only && verifiedSpec !== undefined && fault?.reason !== "NewerFormat";
  const writesCluster = role.mayWrite && (intent === "write" || intent === "follow");
  return {
    cluster: writesCluster ? (isForWriting ? "all" : "max-unavailable") : "nothing",
    cloud: relations && role.mayWrite,
    relations,
  };
}
