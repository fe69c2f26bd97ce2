import { invalidOption } from "../../../base/finding.ts";
import { toBase64 } from "../../../base/text.ts";
import { findObject, reference, secretValue } from "../../../kube/objects.ts";
import type { Labels } from "../../../kube/types.ts";
import type { Field, Fields } from "../../../openstack/fields.ts";
import { NAMESPACE } from "../../names.ts";
import type { OwnLogin } from "../component.ts";
import { isAtLeast } from "../releases.ts";
import { fromTemplate } from "../templates.ts";

// The plugin reads no cloud.conf. Kubernetes hands it this Secret with each call, so new contents work at once.

export const LOGIN_SECRET = "csi-manila-login";

const KEYS: Readonly<Partial<Record<Field, string>>> = {
  "auth-url": "os-authURL",
  region: "os-region",
  interface: "os-endpointType",
  username: "os-userName",
  "user-id": "os-userID",
  password: "os-password",
  "project-name": "os-projectName",
  "project-id": "os-projectID",
  "user-domain-name": "os-userDomainName",
  "user-domain-id": "os-userDomainID",
  "project-domain-name": "os-projectDomainName",
  "project-domain-id": "os-projectDomainID",
  "trust-id": "os-trustID",
  "application-credential-id": "os-applicationCredentialID",
  "application-credential-name": "os-applicationCredentialName",
  "application-credential-secret": "os-applicationCredentialSecret",
  "endpoint-tls-ca": "os-certAuthority",
  "tls-insecure": "os-TLSInsecure",
};

export const MANILA_LOGIN: OwnLogin = {
  secrets(login) {
    const given = Object.entries(KEYS).map(([field, key]) => [key, login[field as Field]] as const);
    const entries = [...given, ...Object.entries(plainDomain(login) ?? {})];
    const data = Object.fromEntries(entries.flatMap(([key, value]) => (value ? [[key, toBase64(value)]] : [])));
    return fromTemplate("manila-csi/login", { name: LOGIN_SECRET, data });
  },

  read(objects) {
    const secret = findObject(objects, reference("Secret", LOGIN_SECRET, NAMESPACE));
    return secret && Object.fromEntries(Object.entries(KEYS).map(([field, key]) => [field, secretValue(secret, key)]));
  },

  validate({ login, isModelsOwn }, release) {
    const cure = "set credentials-secret to an application credential";
    if (isModelsOwn)
      throw invalidOption("enable-manila-csi", "workers would get the password that this Juju model runs on", cure);
    if (!isAtLeast(release, "v1.34.0") && !login["application-credential-id"] && !plainDomain(login))
      throw invalidOption("enable-manila-csi", `${release.tag} cannot use this kind of login`, `${cure} with its id`);
  },
};

/** The parameters by which a class names the Secret for these calls. */
export function secretParameters(...calls: string[]): Labels {
  return Object.fromEntries(
    calls.flatMap((call) => [
      [`csi.storage.k8s.io/${call}-secret-name`, LOGIN_SECRET],
      [`csi.storage.k8s.io/${call}-secret-namespace`, NAMESPACE],
    ]),
  );
}

/**
 * Before 1.34 the plugin refuses a password without a plain domain. That fills any domain that is missing in the same form,
 * and a domain in two forms is refused. Undefined for a login to which none can be added.
 */
function plainDomain(login: Fields): Labels | undefined {
  if (!login.password || login["user-id"] || login["trust-id"]) return undefined;
  const fits = (form: "id" | "name"): string | undefined =>
    login["project-id"] || login[`project-domain-${form}`] ? login[`user-domain-${form}`] : undefined;
  const [id, name] = [fits("id"), fits("name")];
  if (id) return { "os-domainID": id };
  return name ? { "os-domainName": name } : undefined;
}
