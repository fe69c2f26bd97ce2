import { blocked, type Finding } from "../../base/finding.ts";
import type { Databag, Model } from "../../framework/index.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Account } from "../../openstack/keystone.ts";
import { publishKeystone } from "../../relations/keystone-credentials.ts";
import { type ClientOffer, clientData, REQUIRED_FIELDS } from "../../relations/openstack-integration.ts";
import { FROZEN_CLIENTS_ANNOTATION } from "../names.ts";
import type { Spec } from "../spec/read.ts";
import type { State } from "../state/state.ts";

export interface ClientsInput {
  /** A spec whose login has passed. */
  readonly spec: Spec;
  /** What Keystone has told us of that login. Unset if it is not verified. */
  readonly account: Account | undefined;
  /** The relations to former owners. A change would make one take its objects back, and its stop hook delete them. */
  readonly frozen: readonly string[];
}

/** Passes the credentials to `clients` and `credentials`. Without `write` it only says whether it could. */
export function serveClients(model: Model, { spec, account, frozen }: ClientsInput, write: boolean): Finding[] {
  if (write)
    for (const relation of model.relations("credentials"))
      publishKeystone(relation, spec.credentials.login["auth-url"]);
  const clients = model.relations("clients").filter(({ id }) => !frozen.includes(id));
  if (clients.length === 0) return [];
  const { data, findings } = offerToClients(spec, account);
  if (write && data) for (const relation of clients) relation.write("unit", data);
  return findings;
}

/** The data for a `clients` relation. There is none if the interface cannot carry the login. */
export function offerToClients(spec: Spec, account: Account | undefined): { data?: Databag; findings: Finding[] } {
  const { login } = spec.credentials;
  const fields = fieldsFor(spec, account);
  const fault = whyUncarried(login, fields);
  if (fault) return { findings: [unserved(fault)] };
  const data = clientData({
    fields,
    settings: settingsOf(spec, account),
    ca: login["endpoint-tls-ca"],
    proxy: spec.proxy,
  });
  const skipsChecks = login["tls-insecure"] && !login["endpoint-tls-ca"] && login["auth-url"].startsWith("https:");
  return { data, findings: skipsChecks ? [unserved("cannot carry tls-insecure; set endpoint-tls-ca")] : [] };
}

/** The `clients` relations that `adopt` has frozen, by the objects' annotations and by our states, that still exist. */
export function frozenClients(model: Model, objects: readonly KubeObject[], { outcomes, notes }: State): string[] {
  const annotated = objects.flatMap(
    ({ metadata }) => metadata.annotations?.[FROZEN_CLIENTS_ANNOTATION]?.split(",") ?? [],
  );
  const known = [...annotated, ...(outcomes.frozenClients ?? []), ...(notes.frozenClients ?? [])];
  if (known.length === 0) return [];
  return model.relations("clients").flatMap(({ id }) => (known.includes(id) ? id : []));
}

function unserved(fault: string): Finding {
  return blocked("ClientsUnserved", `clients: this interface ${fault}`);
}

function whyUncarried(login: Credentials["login"], fields: ClientOffer["fields"]): string | undefined {
  const kind =
    (login["application-credential-secret"] && "an application credential") || (login["trust-id"] && "a trust");
  if (kind) return `cannot carry ${kind}; use a password, or remove the relation`;
  const missing = REQUIRED_FIELDS.filter((field) => !fields[field]);
  return missing.length > 0 ? `needs names, not ids; set ${missing.join(", ")}` : undefined;
}

function settingsOf({ options: { cloud, forClients } }: Spec, account: Account | undefined): ClientOffer["settings"] {
  return {
    subnet_id: cloud.subnetId,
    floating_network_id: cloud.floatingNetworkId,
    lb_method: cloud.lbMethod,
    // Without a verified login the catalog is unknown. No supported cloud has the older service that `false` selects.
    has_octavia: account?.services.includes("load-balancer") ?? true,
    lb_enabled: cloud.lbEnabled,
    internal_lb: cloud.internalLb,
    manage_security_groups: cloud.manageSecurityGroups,
    bs_version: forClients.blockStorageVersion,
    trust_device_path: forClients.trustDevicePath,
    ignore_volume_az: forClients.ignoreVolumeAz,
  };
}

/** Where the operator gave only an id, Keystone has told us the name. */
function fieldsFor({ credentials: { given, login } }: Spec, account: Account | undefined): ClientOffer["fields"] {
  const fields: Record<string, string | undefined> = { ...given };
  for (const field of REQUIRED_FIELDS.filter((name) => !given[name])) {
    fields[field] = account?.names[field] || login[field];
    // A client that is given both a domain's name and its id cannot log in.
    if (field.endsWith("domain-name") && fields[field]) fields[field.replace("name", "id")] = undefined;
  }
  return fields;
}
