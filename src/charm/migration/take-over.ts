import type { Relation } from "../../framework/index.ts";
import type { KubeClient } from "../../kube/client.ts";
import { findObject, idOf } from "../../kube/objects.ts";
import { type Owner, stampKeys } from "../../kube/owner.ts";
import { fieldChanges, relabel } from "../../kube/take-over.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { KubeWriter } from "../../kube/writer.ts";
import { CLOUD_CONTROLLER } from "../components/cloud-controller/component.ts";
import { ADOPTED_NAME_ANNOTATION, APPLICATION_LABEL, FROZEN_CLIENTS_ANNOTATION } from "../names.ts";
import { runningName } from "../render/cluster-identity.ts";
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

/** Each object, with the fields that taking it over would change. */
export async function describeTakeOver(
  client: KubeClient,
  objects: readonly KubeObject[],
  desired: readonly KubeObject[],
): Promise<string> {
  const describe = async (live: KubeObject): Promise<string> => {
    const changes = await fieldChanges(client, findObject(desired, live) ?? live, live, OLD_LABELS);
    return [idOf(live), ...changes.map((line) => `  ${line}`)].join("\n");
  };
  return (await Promise.all(objects.toReversed().map(describe))).join("\n");
}
