import type { Relation } from "../../framework/index.ts";
import type { KubeClient } from "../../kube/client.ts";
import { findObject, idOf } from "../../kube/objects.ts";
import { APPLICATION_LABEL, type Owner, stampKeys } from "../../kube/owner.ts";
import { fieldChanges, relabel } from "../../kube/take-over.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { KubeWriter } from "../../kube/writer.ts";
import { CLOUD_CONTROLLER } from "../components/cloud-controller/component.ts";
import { WORKLOADS } from "../components/footprint.ts";
import { findWorkload } from "../components/workloads.ts";
import { mountedConfig } from "../login/running.ts";
import { ADOPTED_NAME_ANNOTATION, FROZEN_CLIENTS_ANNOTATION } from "../names.ts";
import { runningName } from "../render/cluster-identity.ts";
import { secretChanges } from "../render/secret-changes.ts";
import { type AdoptionCandidates, OLD_LABELS } from "./candidates.ts";

/**
 * Makes the candidates ours, workloads last. While one workload is still another's, no hook applies anything, so an
 * adoption that is cut short can simply be run again.
 */
export async function takeOver(
  writer: KubeWriter,
  { objects, secrets, cdkClass }: AdoptionCandidates,
  { owner, clients }: { readonly owner: Owner; readonly clients: readonly Relation[] },
  onAdopted: (object: KubeObject) => void,
): Promise<void> {
  const claimed = [...secrets, ...objects];
  const formerOwners = claimed.flatMap(({ metadata }) => metadata.labels?.[APPLICATION_LABEL] ?? []);
  const frozen = clients.filter(({ remoteApplication = "" }) => formerOwners.includes(remoteApplication));
  if (cdkClass) await relabel(writer, cdkClass, OLD_LABELS);
  for (const object of claimed) {
    const annotations = {
      ...Object.fromEntries(stampKeys(object).map((key) => [key, null])),
      [FROZEN_CLIENTS_ANNOTATION]: frozen.map(({ id }) => id).join(",") || null,
      [ADOPTED_NAME_ANNOTATION]: runningName([object], [CLOUD_CONTROLLER]) ?? null,
    };
    await relabel(writer, object, OLD_LABELS, { labels: owner.labels, annotations });
    onAdopted(object);
  }
}

/** The labels that change on every object, which say nothing about what it does. */
const OWNERS_LABEL = /^labels\.(juju\.io\/|cdk-|openstack-integrator\.)/;

/** Each object that taking it over would change in more than its owner, with the fields. cloud.conf is shown by key. */
export async function describeTakeOver(
  client: KubeClient,
  { objects, secrets }: AdoptionCandidates,
  desired: readonly KubeObject[],
): Promise<string> {
  const describe = async (live: KubeObject): Promise<string[]> => {
    const wanted = findObject(desired, live);
    if (!wanted || live.kind === "Secret") return [];
    const changes = (await fieldChanges(client, wanted, live, OLD_LABELS)).filter((it) => !OWNERS_LABEL.test(it));
    const workload = WORKLOADS.find((it) => findWorkload([live], it));
    const [before, after] = [[...objects, ...secrets], desired].map(
      (some) => workload && mountedConfig(some, workload),
    );
    const lines = [...changes, ...(before && after ? secretChanges(before, after) : [])];
    return lines.length > 0 ? [idOf(live), ...lines.map((line) => `  ${line}`)] : [];
  };
  const lines = (await Promise.all(objects.toReversed().map(describe))).flat();
  return lines.join("\n") || "only the owner's labels change";
}
