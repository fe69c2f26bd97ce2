import type { Mapping } from "../base/json.ts";
import { stamped } from "../kube/match.ts";
import { type KubeObject, withMetadata } from "../kube/objects.ts";
import type { Owner } from "../kube/owner.ts";
import { fill } from "../kube/template.ts";
import { FORMAT } from "./format.ts";
import { templates } from "./generated/templates.ts";
import { FORMAT_ANNOTATION, PART_LABEL, type Part } from "./scope.ts";

/** The objects of one template file, marked as ours. */
export function manifests(file: string, values: Mapping, owner: Owner, part?: Part): KubeObject[] {
  const documents = templates[file];
  if (!documents) throw new Error(`there is no template ${file}`);
  const marks = {
    labels: { ...owner.labels, ...(part && { [PART_LABEL]: part }) },
    annotations: { [FORMAT_ANNOTATION]: `${FORMAT}` },
  };
  return documents.map((document) => stamped(withMetadata(fill(document, values) as KubeObject, marks)));
}
