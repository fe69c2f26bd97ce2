import type { Notice } from "../../base/notice.ts";
import { namesSecret } from "../../base/redact.ts";
import { nameSome } from "../../base/text.ts";
import { DAY_MS } from "../../base/time.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Login } from "./login.ts";

const WARNING_MS = 14 * DAY_MS;

/** What Keystone has said, or failed to say, of a login that still counts as working. */
export function loginNotices({ credentials: { login, secretOption }, outcome }: Login, now: number): Notice[] {
  if (outcome?.state !== "accepted") return [];
  const { account: { expiresAt } = {}, outage } = outcome;
  const notices: Notice[] = [];
  if (expiresAt && expiresAt - now < WARNING_MS) {
    const time = new Date(expiresAt).toISOString().slice(0, 16).replace("T", " ");
    const message = `the ${login.password ? "password" : "application credential"} expires on ${time} UTC`;
    notices.push({ reason: "CredentialExpiring", message, cure: `make a new one, and set ${secretOption}` });
  }
  if (outage) {
    const message = `Keystone is unreachable: ${outage.detail ?? outage.message}`;
    notices.push({ reason: "KeystoneUnreachable", message, events: [outage.message], retryAt: outcome.dueAt });
  }
  return notices;
}

/** A change of a source that is overridden changes nothing, which matters for a secret and for any password. */
export function overrideNotices({ overridden = [] }: Credentials): Notice[] {
  const lost = overridden.filter(
    ({ field, loser }) => loser === "credentials-secret" || (loser !== "juju trust" && namesSecret(field)),
  );
  return [...Map.groupBy(lost, ({ loser }) => loser)].map(([loser, group]) => {
    const winners = [...new Set(group.map(({ winner }) => winner))];
    const what = group.every(({ field }) => field === loser)
      ? `option ${loser}`
      : `${nameSome(
          group.map(({ field }) => field),
          2,
        )} in ${loser}`;
    const by = winners.every((winner) => group.some(({ field }) => field === winner))
      ? winners.length > 1
        ? "options"
        : "its option"
      : nameSome(winners, 2);
    return {
      reason: "CredentialOverridden",
      message: `${what} overridden by ${by}`,
      cure: `reset ${winners.join(", ")}, or remove it from ${loser}`,
    };
  });
}
