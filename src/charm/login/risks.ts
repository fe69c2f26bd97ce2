import { sanitize } from "../../base/redact.ts";
import { nameSome } from "../../base/text.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Account } from "../../openstack/keystone.ts";
import { isPlainHttp } from "../../openstack/transport.ts";

/** What makes a login riskier than it need be, each with its cure. None of it keeps the charm from working. */
export function loginRisks({ login, isModelsOwn }: Credentials, account: Account | undefined): string[] {
  const plain = account?.plainHosts ?? [login["auth-url"]].filter(isPlainHttp).map((url) => new URL(url).host);
  const risks = [
    account?.roles?.some((role) => role.toLowerCase() === "admin") &&
      "The login has the role admin, which on most clouds reaches every project. Use one with only the role member.",
    isModelsOwn &&
      "The pods hold the password that this Juju model runs on. Set credentials-secret to an application credential.",
    login["tls-insecure"] &&
      "tls-insecure is on, so anyone on the way can take the login. Set endpoint-tls-ca instead.",
    plain.length > 0 &&
      `The login or its token goes over plain http to ${sanitize(nameSome(plain), 200)}. Use https endpoints.`,
  ];
  return risks.filter((risk) => typeof risk === "string");
}
