import type { Finding } from "../../../base/finding.ts";
import { advising, blocked } from "../../../base/finding.ts";
import type { Result } from "../../../base/result.ts";
import { counted } from "../../../base/text.ts";
import { idOf, reference, tagOf } from "../../../kube/objects.ts";
import { APPLICATION_LABEL } from "../../../kube/owner.ts";
import type { AttachmentSpec, KubeObject } from "../../../kube/types.ts";
import type { Component } from "../../components/component.ts";
import { isDeployed } from "../../components/footprint.ts";
import type { Hazard, Setup, UserKind } from "../../components/hazards.ts";
import { mainContainer } from "../../components/workloads.ts";
import { runningName } from "../../render/cluster-identity.ts";
import type { Revision } from "../../render/revision.ts";
import { settingsDigest, setupOf } from "../../render/revision.ts";
import { changedInputs } from "../../revisions/changed-inputs.ts";
import { settingsInPods } from "../../revisions/from-cluster.ts";
import { optionsOf } from "../../spec/read.ts";
import type { State } from "../../state/state.ts";
import { hmac } from "../../state/state.ts";
import type { ClusterFacts, Facts, Question } from "./facts.ts";

/** Something that the charm does only with an operator's consent. */
export interface Harm {
  /** A consent is stored under this. */
  readonly key: string;
  readonly isConfirmed: boolean;
  /** The option or other input that brings it. */
  readonly input: string;
  /** What would happen, in words that follow the input's name. */
  readonly effect: string;
  /** How to avoid it, where that is not by undoing a change. */
  readonly cure?: string;
  readonly component?: string;
  /** As `kind/[namespace/]name`. Unset for a doubt, and where they may not be listed. */
  readonly objects?: readonly string[];
  /** Whether setting the option back restores what is lost. */
  readonly isReversible: boolean;
  /** What a notice says once it has happened, if the objects stay broken. */
  readonly aftermath?: string;
  /** The command that avoids it, or clears up after it. */
  readonly next?: string;
  /** Set if the objects could not be listed just now, so that nobody knows whether there is any harm. */
  readonly fault?: Finding;
}

const NOUNS: Readonly<Record<UserKind, string>> = {
  Service: "Service",
  PersistentVolume: "volume",
  VolumeAttachment: "attached volume",
  Node: "node",
};

export function consentTo(state: State, ...what: unknown[]): Pick<Harm, "key" | "isConfirmed"> {
  const key = hmac(state, what).slice(0, 16);
  return { key, isConfirmed: state.outcomes.consents?.includes(key) ?? false };
}

export function unconfirmed(harms: readonly Harm[]): Harm[] {
  return harms.filter(({ isConfirmed }) => !isConfirmed);
}

export function harmFinding(
  { input, effect, cure = "undo that", component, fault, next }: Harm,
  { footprint }: Pick<Facts, "footprint">,
): Finding {
  if (fault)
    return { ...fault, severity: "waiting", message: `${input} waits for a list of what it affects: ${fault.message}` };
  const confirm = `juju run ${footprint.owner.labels[APPLICATION_LABEL]}/leader confirm-change`;
  return advising(
    blocked("ConsentNeeded", `${input}: ${effect}`, { component, next: next ?? confirm }),
    `${cure}, or run confirm-change`,
  );
}

/** What users would lose if the component went from what it runs to `next`. Undefined is absent. */
export function harmsOfChange(
  component: Component,
  next: Revision | undefined,
  { state }: Facts,
  cluster: ClusterFacts,
): Harm[] | Question {
  const { objects, snapshot } = cluster.observation;
  const running = cluster.records.get(component)?.current;
  if (running && next && settingsDigest(running) === settingsDigest(next)) return [];
  const before = running ? setupOf(running) : setupInCluster(objects, component);
  const hazards =
    (before && component.hazards?.({ before, after: next && setupOf(next), nodes: snapshot.nodes })) ?? [];
  const harms: Harm[] = [];
  for (const hazard of hazards) {
    const consent = consentTo(state, component.name, hazard.change);
    const nodes = (): KubeObject[] => snapshot.nodes.map((node) => ({ ...node, kind: "Node" }));
    const users = consent.isConfirmed
      ? { value: [] }
      : hazard.kind === "Node"
        ? { value: nodes() }
        : cluster.users?.[hazard.kind];
    if (!users) return { asks: "users", kind: hazard.kind };
    const input = inputOf(hazard, component, running, next);
    const harm = {
      ...consent,
      input,
      component: component.name,
      isReversible: hazard.isReversible,
      ...lossOf(hazard, users),
    };
    if (consent.isConfirmed || harm.objects?.length !== 0) harms.push(harm);
  }
  return harms;
}

/** What we may not list counts as at stake. */
function lossOf(
  { kind, loss, isLasting, isAtStake }: Hazard,
  { value: users, finding }: Result<readonly KubeObject[]>,
): Pick<Harm, "effect" | "objects" | "aftermath" | "fault"> {
  const objects = users && [...new Set(users.filter(isAtStake).map(subjectOf))].sort();
  const who = objects ? counted(objects.length, NOUNS[kind]) : `${NOUNS[kind]}s that we may not list`;
  const what = `${objects?.length === 1 ? "its" : "their"} ${loss}`;
  return {
    objects,
    effect: `${who} ${loss === "traffic" ? "could lose traffic" : `would lose ${what}`}`,
    aftermath: isLasting ? `left ${who} without ${what}` : undefined,
    fault: finding?.reason === "ApiRefused" && finding.severity === "blocked" ? undefined : finding,
  };
}

/** An attachment's own name is a digest, which tells an operator nothing. */
function subjectOf(object: KubeObject): string {
  const volume = object.kind === "VolumeAttachment" && (object.spec as AttachmentSpec).source.persistentVolumeName;
  return idOf(volume ? reference("PersistentVolume", volume) : object).toLowerCase();
}

function inputOf(
  { options }: Hazard,
  component: Component,
  running: Revision | undefined,
  next: Revision | undefined,
): string {
  const known = options.filter((it) => it === component.enabledBy || optionsOf(component).includes(it));
  const [before, after] = [running?.origin.options, next?.origin.options];
  if (!running || !next || !before || !after) return known[0] ?? "";
  return known.find((it) => before[it] !== after[it]) ?? changedInputs(component, running, next).inputs[0] ?? "";
}

/** For a component without a record, as just after an adoption. */
function setupInCluster(objects: readonly KubeObject[], component: Component): Setup | undefined {
  if (!isDeployed(component, objects)) return undefined;
  const isOwn = ({ kind, provisioner }: KubeObject): boolean =>
    kind !== "StorageClass" || provisioner === component.storage?.driver;
  const main = component.workloads.map((it) => mainContainer(objects, it)).find(Boolean);
  return {
    objects: objects.filter(isOwn),
    settings: settingsInPods(objects, component) ?? [],
    clusterName: runningName(objects, component.workloads),
    release: main && tagOf(main),
  };
}
