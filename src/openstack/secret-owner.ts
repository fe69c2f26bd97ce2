import type { Fields, Source } from "./fields.ts";
import { tokensUrl } from "./keystone.ts";

// Sources merge field by field, but a secret is for one user on one Keystone. It must not follow a later source elsewhere.

const SECRETS = ["password", "application-credential-secret"] as const;

/** The sources without the secrets that the merged login would send astray. `merged` is what they give together. */
export function withSecretsForOwners(sources: readonly Source[], merged: Fields): Source[] {
  return sources.map((source, index) => {
    const isMoved = isKeystoneReplaced(source.fields, sources.slice(index + 1), merged);
    const fields = { ...source.fields };
    const gaps = { ...source.gaps };
    // A setting that skips the check of one Keystone says nothing about another.
    if (isMoved) delete fields["tls-insecure"];
    for (const secret of SECRETS.filter((it) => fields[it])) {
      const isOthers = secret === "password" ? isOtherUser(fields, merged) : isOtherCredential(fields, merged);
      if (!isMoved && !isOthers) continue;
      delete fields[secret];
      const owner = isMoved ? "Keystone" : secret === "password" ? "user" : "credential";
      gaps[secret] = `the one from ${source.origin || "the options"} is for another ${owner}`;
    }
    return { ...source, fields, gaps };
  });
}

/** An `auth-url` on its own is another way to the same Keystone, such as an internal one. With a user it is another login. */
function isKeystoneReplaced(own: Fields, later: readonly Source[], merged: Fields): boolean {
  const isOther = ({ "auth-url": url }: Fields): boolean =>
    url !== undefined && own["auth-url"] !== undefined && keystoneOf(url) !== keystoneOf(own["auth-url"]);
  const isLogin = ({ isFile, fields }: Source): boolean =>
    Boolean(isFile || fields.username || fields["user-id"] || fields["application-credential-id"]);
  return isOther(merged) && later.some((source) => isLogin(source) && isOther(source.fields));
}

function keystoneOf(authUrl: string): string {
  return URL.canParse(authUrl) ? tokensUrl(authUrl).href : authUrl;
}

/** A source that names no user, such as the password option, is for whoever the others name. */
function isOtherUser(own: Fields, merged: Fields): boolean {
  if (own["user-id"]) return own["user-id"] !== merged["user-id"];
  if (!own.username) return false;
  return Boolean(merged["user-id"]) || differ(own.username, merged.username) || differ(domainOf(own), domainOf(merged));
}

function isOtherCredential(own: Fields, merged: Fields): boolean {
  const { "application-credential-id": id, "application-credential-name": name } = own;
  if (id) return id !== merged["application-credential-id"];
  if (!name) return false;
  const isRenamed = Boolean(merged["application-credential-id"]) || name !== merged["application-credential-name"];
  return isRenamed || isOtherUser(own, merged);
}

/** The user's domain, by id or name. Keystone's first domain has the id `default` and the name `Default`. */
function domainOf(fields: Fields): string | undefined {
  return fields["user-domain-id"] ?? fields["user-domain-name"] ?? fields["domain-id"] ?? fields["domain-name"];
}

function differ(own: string | undefined, merged: string | undefined): boolean {
  return own !== undefined && own.toLowerCase() !== merged?.toLowerCase();
}
