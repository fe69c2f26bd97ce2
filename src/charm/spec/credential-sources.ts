import { invalidOption } from "../../base/finding.ts";
import { cloudName } from "../../base/option-values.ts";
import { shownName } from "../../base/redact.ts";
import type { Model } from "../../framework/index.ts";
import { fieldOf, fieldsFrom, type Source } from "../../openstack/fields.ts";
import { fromCloudSpec } from "../../openstack/forms/documents.ts";
import { fromCloudConf, readCredentialsFile } from "../../openstack/forms/file.ts";
import { isGlobal, type Setting } from "../../openstack/gcfg.ts";
import type { Config } from "../generated/config.ts";
import { userSecret } from "./user-secret.ts";

const SECRET = "credentials-secret";
const TRUST = "juju trust";

/** Weakest first: single fields win over files, and a secret wins over the option of the same kind. */
export function credentialSources(model: Model, config: Config, extra: readonly Setting[]): Source[] {
  const {
    credentials: secretFile,
    cloud = config.cloud,
    ...secretFields
  } = userSecret(model, SECRET, config[SECRET]) ?? {};
  const unknown = Object.keys(secretFields).find((key) => !fieldOf(key) && key !== "kubeconfig");
  if (unknown)
    throw invalidOption(
      SECRET,
      `has the unknown key ${shownName(unknown)}`,
      "use credentials, or names of options such as password",
    );
  const file = (option: string, text: string | undefined): Source[] =>
    text?.trim() ? [readCredentialsFile(option, text, cloudName("cloud", cloud))] : [];
  const singles = Object.entries({ ...config, "tls-insecure": config["tls-insecure"] ? "true" : "" });
  return [
    ...trusted(model),
    ...file("credentials", config.credentials),
    ...file(SECRET, secretFile),
    { origin: "", fields: fieldsFrom("", singles) },
    { origin: SECRET, fields: fieldsFrom(SECRET, Object.entries(secretFields)) },
    // Merged here, so that the login which is tried is the one which is written.
    fromCloudConf("extra-cloud-conf", extra.filter(isGlobal)),
  ];
}

function trusted(model: Model): Source[] {
  const origin = TRUST;
  const spec = model.cloud();
  // The model may run on another kind of cloud, whose credential must never go to Keystone.
  if (!spec || (spec.type ?? "openstack") !== "openstack") return [];
  if (spec.credential?.["auth-type"] !== "access-key") return [fromCloudSpec(origin, { ...spec })];
  const gaps = { password: "the model's credential is an access key, which Keystone v3 does not take" };
  return [{ ...fromCloudSpec(origin, { ...spec, credential: {} }), gaps }];
}

/** The model's password may also have been typed into an option. */
export function isModelsPassword(sources: readonly Source[], password: string | undefined): boolean {
  return (
    password !== undefined && sources.some(({ origin, fields }) => origin === TRUST && fields.password === password)
  );
}
