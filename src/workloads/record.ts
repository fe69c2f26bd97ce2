import { parseJson } from "../base/json.ts";
import { toBase64 } from "../base/text.ts";
import type { KubeClient } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { kindNamed } from "../kube/kinds.ts";
import { reference, secretValue } from "../kube/objects.ts";
import { isOurs, type Owner } from "../kube/owner.ts";
import type { KubeObject, Resource } from "../kube/types.ts";
import { isPlaces } from "./generated/schemas.ts";
import { type Place, placeOf } from "./places.ts";

// The record is a Secret beside the objects. It is written before them, so it outlives a killed hook and a change of
// leader, and with it pruning and removal find objects that no rendering names any more.

export interface WorkloadsRecord {
  /** For the digests in the pod templates. Unset until the record is first written. */
  readonly digestKey?: string;
  readonly places: readonly Place[];
}

export function recordReference({ manager }: Owner, namespace: string): Resource {
  return reference("Secret", `${manager}-workloads-record`, namespace);
}

/** The record in `home` or else, after a change of namespace, the one in `former`. */
export async function readRecord(
  client: KubeClient,
  owner: Owner,
  home: string,
  former = home,
): Promise<WorkloadsRecord> {
  const own = await client.get(recordReference(owner, home));
  const found =
    own ?? (former === home ? undefined : await client.get(recordReference(owner, former)).catch(ignoring(403)));
  const secret = found && isOurs(found, owner) ? found : undefined;
  const places = parseJson(secretValue(secret, "places"));
  return {
    digestKey: secretValue(secret, "digest-key"),
    places: [...(isPlaces(places) ? places : []), recordPlace(home)],
  };
}

export function recordPlace(home: string): Place {
  return placeOf(kindNamed("Secret"), home);
}

export function recordObject(owner: Owner, home: string, { digestKey, places }: Required<WorkloadsRecord>): KubeObject {
  const data = { "digest-key": toBase64(digestKey), places: toBase64(JSON.stringify(places)) };
  return { apiVersion: "v1", ...recordReference(owner, home), data };
}
