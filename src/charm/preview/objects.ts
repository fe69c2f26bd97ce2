import { allInOrder } from "../../base/concurrency.ts";
import type { Finding } from "../../base/finding.ts";
import { nodeNameOf, selects } from "../../health/placement.ts";
import { rolloutOf } from "../../health/rollout.ts";
import { onlyImmutableFields } from "../../kube/apply.ts";
import type { KubeClient } from "../../kube/client.ts";
import { refusalOf } from "../../kube/converge.ts";
import { type ChangeSet, type ChangeSetEntry, desiredIn, having } from "../../kube/diff.ts";
import { hasCode, ignoring, isRefusal, isTimeout } from "../../kube/errors.ts";
import type { FieldChange } from "../../kube/field-changes.ts";
import { changedFields, describeChange } from "../../kube/field-changes.ts";
import { extractOurs } from "../../kube/managed-fields.ts";
import { findObject, idOf, isWorkload, mountedSecrets, namesOf, podSpecOf } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import { listWebhooks, stallOf } from "../../kube/stalled-webhooks.ts";
import type { KubeObject, Pod } from "../../kube/types.ts";
import { configSecretName, WORKLOADS } from "../components/footprint.ts";
import { findWorkload } from "../components/workloads.ts";
import { mountedConfig } from "../login/running.ts";
import { CLOUD_CONFIG, COMPONENT_LABEL } from "../names.ts";
import type { Observation } from "../reconcile/gather/cluster.ts";
import { isOfRemovalAccount } from "../render/removal-account.ts";
import { secretChanges } from "../render/secret-changes.ts";
import { isRevisionRecord } from "../revisions/record.ts";

const DRY_RUNS_MS = 12_000;

export interface ObjectPreview {
  /** `Kind/[namespace/]name` */
  readonly id: string;
  readonly action: "create" | "change" | "replace" | "delete" | "delete when unused";
  /** One line for each field, with its value before and after. */
  readonly fields: readonly string[];
  /** The pods that would be replaced, and those that would get no successor. */
  readonly restarted?: readonly string[];
  readonly stopped?: readonly string[];
  readonly fitsNoNode?: boolean;
  readonly refusal?: Finding;
  readonly component?: string;
  /** Set for what only follows from the other changes: the charm's records and rights, and the Secrets whose keys a workload lists. */
  readonly isBookkeeping?: boolean;
}

/** What applying the changes would do to each object, by the server's own dry runs. Workloads come first. */
export async function previewObjects(
  client: KubeClient,
  changes: ChangeSet,
  observation: Observation,
  owner: Owner,
): Promise<ObjectPreview[]> {
  const pending = having(changes, "missing", "changed", "max-unavailable", "extra").toSorted(
    (a, b) => Number(isWorkload(b.object)) - Number(isWorkload(a.object)),
  );
  const hasWorkloads = pending.some(({ object }) => isWorkload(object));
  const isBookkeeping = (object: KubeObject): boolean =>
    isRevisionRecord(object) ||
    isOfRemovalAccount(object, owner) ||
    (object.kind === "Secret" &&
      (Boolean(object.immutable) || (hasWorkloads && object.metadata.name === CLOUD_CONFIG)));
  const previews = await allInOrder(
    pending.map(async (entry) => ({
      ...(await previewOf(client, entry, observation, desiredIn(changes))),
      component: entry.object.metadata.labels?.[COMPONENT_LABEL],
      isBookkeeping: isBookkeeping(entry.object),
    })),
  );
  const replaced = having(changes, "changed").flatMap(({ object, live }) =>
    (live ? mountedSecrets(live) : []).filter((name) => !mountedSecrets(object).includes(name)),
  );
  const unused = having(changes, "correct").filter(
    ({ object }) => object.kind === "Secret" && object.immutable && replaced.includes(object.metadata.name),
  );
  return [
    ...previews,
    ...unused.map(({ object }) => ({
      id: idOf(object),
      action: "delete when unused" as const,
      fields: [],
      isBookkeeping: true,
    })),
  ];
}

async function previewOf(
  client: KubeClient,
  entry: ChangeSetEntry,
  observation: Observation,
  desired: readonly KubeObject[],
): Promise<ObjectPreview> {
  const { sync, object, live } = entry;
  const { after, isReplaced, refusal } = await dryRun(client, entry);
  const common = { id: idOf(object), refusal };
  const running = findObject(observation.snapshot.workloads, object);
  const pods = running ? rolloutOf(running, observation.snapshot).all : [];
  if (sync === "extra")
    return {
      ...common,
      action: object.kind === "Secret" ? "delete when unused" : "delete",
      fields: [],
      stopped: namesOf(pods),
    };
  // Without the server's answer, only our own fields can be compared.
  const before = live && (after ? live : (extractOurs(live) ?? live));
  const fields = [...confChanges(object, observation.objects, desired), ...fieldsOf(before, after ?? object)];
  if (!before) return { ...common, action: "create", fields };
  const rolls = isReplaced || changedFields(before, after ?? object).some(([path]) => path.startsWith("spec.template"));
  const action = isReplaced ? "replace" : "change";
  if (!rolls) return { ...common, action, fields };
  const fitting = new Set(namesOf(observation.snapshot.nodes.filter((node) => selects(podSpecOf(object), node))));
  const isStopped = (pod: Pod): boolean => object.kind === "DaemonSet" && !fitting.has(nodeNameOf(pod) ?? "");
  // A Deployment keeps its pods until their successors run.
  const restarted = fitting.size > 0 ? namesOf(pods.filter((pod) => !isStopped(pod))) : [];
  return {
    ...common,
    action,
    fields,
    restarted,
    stopped: namesOf(pods.filter(isStopped)),
    fitsNoNode: running && fitting.size === 0,
  };
}

/** How the Secret that a workload would mount differs from the one that it mounts now. */
function confChanges(object: KubeObject, live: readonly KubeObject[], desired: readonly KubeObject[]): string[] {
  const workload = WORKLOADS.find((it) => findWorkload([object], it));
  const [before, after] = [live, desired].map((some) => workload && mountedConfig(some, workload));
  return before && after ? secretChanges(before, after) : [];
}

function fieldsOf(before: KubeObject | undefined, after: KubeObject): string[] {
  if (after.kind === "Secret") return secretChanges(before, after);
  if (!before && after.kind !== "StorageClass") return [];
  const blank = {
    kind: after.kind,
    apiVersion: after.apiVersion,
    metadata: { name: "", labels: after.metadata.labels },
  };
  // Our Secrets are named by their content, so a new name says nothing more.
  const isOurSecret = ([, ...names]: FieldChange): boolean =>
    names.every((it) => WORKLOADS.some((workload) => `${it}`.startsWith(configSecretName(workload, ""))));
  return changedFields(before ?? blank, after).flatMap((change) =>
    isOurSecret(change) ? [] : describeChange(change, false),
  );
}

async function dryRun(
  client: KubeClient,
  entry: ChangeSetEntry,
): Promise<{ after?: KubeObject; isReplaced?: boolean; refusal?: Finding }> {
  const { sync, object, live } = entry;
  const hurried = client.until(client.deadline.within(DRY_RUNS_MS));
  try {
    if (sync === "extra") return await hurried.dryRunDelete(object).then(() => ({}));
    try {
      return { after: await hurried.dryRun("apply", object) };
    } catch (error) {
      if (!live || !hasCode(error, 422)) throw error;
      if (!onlyImmutableFields(error)) return { after: await hurried.dryRun("replace", object) };
      await hurried.dryRun("create", object).catch(ignoring(409));
      return { isReplaced: true };
    }
  } catch (error) {
    if (isTimeout(error)) return { refusal: refusalOf(entry, stallOf(object.kind, await listWebhooks(client))) };
    if (isRefusal(error)) return { refusal: refusalOf(entry, error.finding) };
    throw error;
  }
}
