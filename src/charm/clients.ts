import { blocked, type Finding } from "../base/finding.ts";
import type { Credentials } from "../openstack/credentials.ts";
import type { Account } from "../openstack/keystone.ts";
import { publishKeystone } from "../relations/keystone-credentials.ts";
import { type ClientOffer, publishToClient, REQUIRED_FIELDS } from "../relations/openstack-integration.ts";
import type { Context } from "./context.ts";
import type { Config } from "./generated/config.ts";
import type { Wishes } from "./inputs.ts";

/** Passes proven credentials to `clients` and `credentials`. Without `write` it only says whether it could. */
export function serveClients(
  { model, config, memory }: Context,
  wishes: Wishes,
  account: Account | undefined,
  write: boolean,
): Finding[] {
  const { login } = wishes.credentials;
  if (write) for (const relation of model.relations("credentials")) publishKeystone(relation, login["auth-url"]);
  // A change would make a former owner take its objects back, and its stop hook would then delete them.
  const clients = model.relations("clients").filter(({ id }) => !memory.outcomes.frozenClients?.includes(id));
  if (clients.length === 0) return [];
  const fields = fieldsFor(wishes, account);
  const fault = whyUncarried(login, fields);
  if (fault) return [unserved(fault)];
  const offer = {
    fields,
    settings: settingsOf(config, wishes, account),
    ca: login["endpoint-tls-ca"],
    proxy: wishes.proxy,
  };
  if (write) for (const relation of clients) publishToClient(relation, offer);
  const skipsChecks = login["tls-insecure"] && !login["endpoint-tls-ca"] && login["auth-url"].startsWith("https:");
  return skipsChecks ? [unserved("cannot carry tls-insecure; set endpoint-tls-ca")] : [];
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

function settingsOf(
  config: Config,
  { options: { cloud } }: Wishes,
  account: Account | undefined,
): ClientOffer["settings"] {
  return {
    subnet_id: cloud.subnetId,
    floating_network_id: cloud.floatingNetworkId,
    lb_method: cloud.lbMethod,
    // Unverified, we cannot know. No supported cloud has the older service that `false` selects.
    has_octavia: account?.services.includes("load-balancer") ?? true,
    lb_enabled: cloud.lbEnabled,
    internal_lb: cloud.internalLb,
    manage_security_groups: cloud.manageSecurityGroups,
    // The earlier charm read the word as unset too.
    bs_version: config["bs-version"]?.replace(/^null$/, "") || null,
    trust_device_path: config["trust-device-path"] ?? null,
    ignore_volume_az: config["ignore-volume-az"] ?? null,
  };
}

/** Where the operator gave only an id, Keystone has told us the name. */
function fieldsFor({ credentials: { given, login } }: Wishes, account: Account | undefined): ClientOffer["fields"] {
  const fields: Record<string, string | undefined> = { ...given };
  for (const field of REQUIRED_FIELDS.filter((name) => !given[name])) {
    fields[field] = account?.names[field] || login[field];
    // A client that is given both a domain's name and its id cannot log in.
    if (field.endsWith("domain-name") && fields[field]) fields[field.replace("name", "id")] = undefined;
  }
  return fields;
}
