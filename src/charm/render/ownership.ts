import { withRenderedHash } from "../../kube/match.ts";
import { withMetadata } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import { COMPONENT_LABEL, FORMAT_ANNOTATION } from "../names.ts";
import { FORMAT } from "../state/format.ts";

/** The object with our labels, our format and the hash of all that. */
export function asOurs(object: KubeObject, owner: Owner, component?: string): KubeObject {
  const labels = { ...owner.labels, ...(component && { [COMPONENT_LABEL]: component }) };
  return withRenderedHash(withMetadata(object, { labels, annotations: { [FORMAT_ANNOTATION]: `${FORMAT}` } }));
}
