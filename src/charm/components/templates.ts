import type { Mapping } from "../../base/json.ts";
import { fill } from "../../kube/template.ts";
import type { KubeObject } from "../../kube/types.ts";
import { templates } from "../generated/templates.ts";

/** The objects of one file under templates/, with these values filled in. */
export function fromTemplate(file: string, values: Mapping): KubeObject[] {
  const documents = templates[`${file}.yaml`];
  if (!documents) throw new Error(`there is no template ${file}`);
  return documents.map((document) => fill(document, values) as KubeObject);
}
