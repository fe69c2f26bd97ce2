import { blocked, FindingError, invalidOption } from "../../base/finding.ts";
import type { Databag, Model } from "../../framework/index.ts";

/** The newest content of the secret that an option names. Undefined if the option is unset. */
export function userSecret(model: Model, option: string, value: string | undefined): Databag | undefined {
  const uri = value?.trim();
  if (!uri) return undefined;
  const id = /^secret:(?:\/\/[\da-f-]+\/)?([a-z0-9]{20})$/.exec(uri)?.[1];
  // The value is not repeated: someone may have put the secret itself here.
  if (!id) throw invalidOption(option, "is not a secret's URI", "give what juju add-secret printed");
  const content = model.secrets.granted(uri);
  if (content) return content;
  const command = `juju grant-secret ${id} ${model.environment.application}`;
  throw new FindingError(
    blocked("SecretNotGranted", `${option}: cannot read the secret; run: ${command}`, { next: command }),
  );
}
