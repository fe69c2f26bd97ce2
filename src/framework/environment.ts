import { dirname } from "node:path";
import type { ProxySettings } from "../base/proxy.ts";

export interface JujuEvent {
  readonly kind: "hook" | "action";
  readonly name: string;
  /** In a relation hook, the relation's id, such as `db:7`. */
  readonly relationId?: string;
  readonly departingUnit?: string;
  /** In a secret hook, the secret's URI. */
  readonly secretUri?: string;
  /** In `secret-remove` and `secret-expired`, the revision that the hook is about. */
  readonly secretRevision?: number;
}

/** What Juju tells a charm through its environment variables. */
export interface Environment {
  readonly unit: string;
  readonly application: string;
  readonly modelUuid: string;
  readonly modelName: string;
  /** Of the unit's agent, such as `3.6.12`. */
  readonly jujuVersion: string;
  readonly charmDir: string;
  /** The unit's own folder, which a refresh leaves alone. */
  readonly unitDir: string;
  readonly event: JujuEvent;
  readonly proxy: ProxySettings;
  /** For a unit that runs in a pod, the URL of that cluster's API. */
  readonly kubernetesApi?: string;
}

/** @internal */
export function readEnvironment(variables: Readonly<Record<string, string | undefined>>): Environment {
  // Juju sets many variables to the empty string where it means unset.
  const optional = (name: string): string | undefined => variables[name] || undefined;
  const required = (name: string): string => {
    const value = optional(name);
    if (value === undefined) throw new Error(`${name} is not set: a charm runs only under Juju's unit agent`);
    return value;
  };
  const unit = required("JUJU_UNIT_NAME");
  const charmDir = required("JUJU_CHARM_DIR");
  const host = optional("KUBERNETES_SERVICE_HOST");
  const [folder, name = ""] = (optional("JUJU_DISPATCH_PATH") ?? "hooks/update-status").split("/");
  return {
    unit,
    application: applicationOf(unit),
    modelUuid: required("JUJU_MODEL_UUID"),
    modelName: optional("JUJU_MODEL_NAME") ?? "",
    jujuVersion: optional("JUJU_VERSION") ?? "",
    charmDir,
    unitDir: dirname(charmDir),
    event: {
      kind: folder === "actions" ? "action" : "hook",
      name,
      relationId: optional("JUJU_RELATION_ID"),
      departingUnit: optional("JUJU_DEPARTING_UNIT"),
      secretUri: optional("JUJU_SECRET_ID"),
      secretRevision: Number(optional("JUJU_SECRET_REVISION")) || undefined,
    },
    proxy: {
      http: optional("JUJU_CHARM_HTTP_PROXY") ?? "",
      https: optional("JUJU_CHARM_HTTPS_PROXY") ?? "",
      noProxy: optional("JUJU_CHARM_NO_PROXY") ?? "",
    },
    kubernetesApi:
      host && `https://${host.includes(":") ? `[${host}]` : host}:${optional("KUBERNETES_SERVICE_PORT") ?? 443}`,
  };
}

export function applicationOf(unit: string): string {
  return unit.replace(/\/\d+$/, "");
}
