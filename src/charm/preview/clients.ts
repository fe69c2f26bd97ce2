import { parseJson } from "../../base/json.ts";
import type { Databag, Model } from "../../framework/index.ts";
import { describeChange } from "../../kube/field-changes.ts";

const HIDDEN_KEYS = ["password", "endpoint_tls_ca", "proxy_config"];

export interface ClientPreview {
  readonly application: string;
  /** `frozen`: it is a former owner, whose data stays as it is. */
  readonly action: "none" | "change" | "frozen";
  readonly fields: readonly string[];
}

/** How this unit's data on each `clients` relation would change. Without `data` it would stay as it is. */
export function previewClients(model: Model, data: Databag | undefined, frozen: readonly string[]): ClientPreview[] {
  return model.relations("clients").map((relation) => {
    const application = relation.remoteApplication ?? relation.id;
    if (frozen.includes(relation.id)) return { application, action: "frozen", fields: [] };
    const sent = relation.read(model.environment.unit);
    const fields = Object.entries(data ?? {})
      .filter(([key, value]) => sent[key] !== value)
      .map(([key, value]) => describeChange([key, parseJson(sent[key]), parseJson(value)], HIDDEN_KEYS.includes(key)));
    return { application, action: fields.length > 0 ? "change" : "none", fields };
  });
}
