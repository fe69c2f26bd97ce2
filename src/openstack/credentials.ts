import { blocked, FindingError, invalidOption } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { checkedFields } from "./field-values.ts";
import type { Field, Fields, Source } from "./fields.ts";
import { withSecretsForOwners } from "./secret-owner.ts";

export interface Credentials {
  /** Exactly what a login uses, with each thing said in one way only. */
  readonly login: Fields & Readonly<Record<"auth-url" | "region", string>>;
  /** All that the sources gave, for interfaces that pass it on. */
  readonly given: Fields;
  /** The option that gave the password or secret. */
  readonly secretOption: string;
  /** The option that gave each field of the login. These two are unset for a login that was read from the cluster. */
  readonly origins?: Fields;
  readonly overridden?: readonly Overridden[];
  /** Whether the password is the one that the Juju model itself runs on. */
  readonly isModelsOwn?: boolean;
}

/** A field that one source gives in vain, since another gives it too. */
export interface Overridden {
  readonly field: Field;
  readonly winner: string;
  readonly loser: string;
}

type Draft = Partial<Record<Field, string>>;

const DOMAINS = ["domain", "user-domain", "project-domain"] as const;
const APPLICATION = [
  "application-credential-id",
  "application-credential-name",
  "application-credential-secret",
] as const;
const AUTH_TYPES = /^(userpass|(v3)?password|v3applicationcredential)$/i;

/** Merges field by field: a later source wins. Only what wins is checked, so that an option can mend a file. */
export function mergeCredentials(all: readonly Source[]): Credentials {
  const regional = inChosenRegion(all);
  const sources = withSecretsForOwners(regional, mergedFields(regional));
  const originOf = (field: Field): string => sources.findLast(({ fields }) => fields[field])?.origin ?? "";
  const merged = mergedFields(sources);
  const given = checkedFields(merged, originOf);
  const byApplication =
    regional.map(({ fields }) => wantsApplication(fields)).findLast((it) => it !== undefined) ?? false;
  const type = given["auth-type"];
  if (type && !byApplication && !AUTH_TYPES.test(type)) {
    const fault = `auth-type ${sanitize(type, 30)} is not supported`;
    throw invalidOption(originOf("auth-type"), fault, "use a password or an application credential");
  }
  const login: Draft = {
    ...only(given, "auth-url", "region", "interface", "endpoint-tls-ca", "tls-insecure"),
    ...(byApplication ? applicationLogin(given) : passwordLogin(given)),
  };
  const { "auth-url": url, region } = login;
  const missing = missingFields(login, byApplication);
  if (!url || !region || missing.length > 0) throw missingProblem(missing, sources);
  const unfilled = unfilledGap(sources, given);
  if (unfilled) throw missingProblem([unfilled], sources);
  if (given["ca-file"] && url.startsWith("https:") && !login["endpoint-tls-ca"] && !login["tls-insecure"]) {
    const fault = `${originOf("ca-file")} names a CA file on another machine`;
    throw new FindingError(
      blocked("MissingCredentials", `endpoint-tls-ca is missing: ${fault}; set endpoint-tls-ca=@FILE`),
    );
  }
  const secretField = byApplication ? "application-credential-secret" : "password";
  const secretOption = originOf(secretField) || secretField;
  const fields = Object.keys(login) as Field[];
  const origins = Object.fromEntries(
    fields.map((field) => [field, originOf(field) || (given[field] ? field : "the domain")]),
  );
  const overridden = sources.flatMap(({ origin, fields: own }) =>
    (Object.keys(own) as Field[]).flatMap((field): Overridden[] => {
      const isSecret = field === "password" || field === "application-credential-secret";
      const winner = field in login ? origins[field] : isSecret ? secretOption : undefined;
      const isLost = winner && winner !== (origin || field) && (own[field] !== merged[field] || !(field in login));
      return isLost ? [{ field, winner, loser: origin || field }] : [];
    }),
  );
  return { login: { ...login, "auth-url": url, region }, given, secretOption, origins, overridden };
}

function inChosenRegion(sources: readonly Source[]): Source[] {
  const { region } = mergedFields(sources);
  return sources.map((source) => ({ ...source, ...(region && source.inRegion?.(region)) }));
}

function mergedFields(sources: readonly Source[]): Fields {
  return sources.reduce<Fields>((earlier, { fields }) => overlay(earlier, fields), {});
}

/** A field that only a shell could work out, and that nothing else gives. A later name does for an id. */
function unfilledGap(sources: readonly Source[], given: Fields): Field | undefined {
  const stem = (field: string): string => field.replace(/-?(id|name)$/, "");
  const unfilled = sources.flatMap(({ gaps = {}, needsGapsFilled }, index) => {
    const later = sources.slice(index + 1).flatMap(({ fields }) => Object.keys(fields).map(stem));
    const hasId = (field: Field): boolean => `${stem(field)}-id` in given;
    const isOtherSecret = (field: Field): boolean =>
      field === "password" && given["application-credential-secret"] !== undefined;
    return needsGapsFilled
      ? (Object.keys(gaps) as Field[]).filter(
          (it) => !given[it] && !later.includes(stem(it)) && !hasId(it) && !isOtherSecret(it),
        )
      : [];
  });
  return unfilled[0];
}

/** Undefined for a source that does not choose between a password and an application credential. */
function wantsApplication(fields: Fields): boolean | undefined {
  const type = fields["auth-type"]?.toLowerCase() ?? "";
  if (fields.password && /^(v3)?password$/.test(type)) return false;
  if (type === "v3applicationcredential" || APPLICATION.some((field) => fields[field])) return true;
  return fields.password ? false : undefined;
}

function overlay(earlier: Fields, later: Fields): Fields {
  const kept: Draft = { ...earlier };
  // An id outranks a name, so a later name must remove the id of whatever the earlier source meant.
  const pairs: [Field, Field][] = [
    ["username", "user-id"],
    ["project-name", "project-id"],
    ["application-credential-name", "application-credential-id"],
    ...DOMAINS.map((domain): [Field, Field] => [`${domain}-name`, `${domain}-id`]),
  ];
  for (const [name, id] of pairs) {
    const renamed = later[name] !== undefined && later[name] !== earlier[name];
    if (renamed && (earlier[name] !== undefined || name !== "project-name")) delete kept[id];
  }
  // A password goes to the user that its own source names, whatever an earlier source says of another.
  if (later.password && later.username) {
    delete kept["user-id"];
    if (later["domain-id"] || later["domain-name"] || later["user-domain-name"])
      for (const field of ["user-domain-id", "user-domain-name"] as const) delete kept[field];
  }
  // A trust outranks a project in the same way.
  if (later["project-id"] || later["project-name"]) delete kept["trust-id"];
  return { ...kept, ...later };
}

function only(fields: Fields, ...names: Field[]): Fields {
  return Object.fromEntries(names.flatMap((name) => (fields[name] ? [[name, fields[name]]] : [])));
}

/** Giving both a domain's id and its name is fatal to the controllers. */
function domainOf(given: Fields, domain: "user-domain" | "project-domain"): Fields {
  const from = given[`${domain}-id`] || given[`${domain}-name`] ? domain : "domain";
  const id = given[`${from}-id`];
  const name = given[`${from}-name`];
  return id ? { [`${domain}-id`]: id } : name ? { [`${domain}-name`]: name } : {};
}

function userOf(given: Fields): Fields {
  return given["user-id"] ? only(given, "user-id") : { ...only(given, "username"), ...domainOf(given, "user-domain") };
}

function passwordLogin(given: Fields): Fields {
  const scope = given["trust-id"]
    ? only(given, "trust-id")
    : { ...only(given, "project-id", "project-name"), ...domainOf(given, "project-domain") };
  return { ...userOf(given), ...only(given, "password"), ...scope };
}

/** An application credential has its own scope, and Keystone refuses another. */
function applicationLogin(given: Fields): Fields {
  const byName = !given["application-credential-id"] && given["application-credential-name"];
  const identity = byName
    ? { ...only(given, "application-credential-name"), ...userOf(given) }
    : only(given, "application-credential-id");
  return { ...identity, ...only(given, "application-credential-secret") };
}

function missingFields(login: Fields, byApplication: boolean): Field[] {
  const user: Field[][] = [
    ["username", "user-id"],
    ["user-domain-name", "user-domain-id", "user-id"],
  ];
  const byPassword: Field[][] = [
    ...user,
    ["password"],
    ["project-name", "project-id", "trust-id"],
    ["project-domain-name", "project-domain-id", "project-id", "trust-id"],
  ];
  const application: Field[][] = [
    ["application-credential-id", "application-credential-name"],
    ["application-credential-secret"],
    ...(login["application-credential-name"] ? user : []),
  ];
  const needs: Field[][] = [["auth-url"], ["region"], ...(byApplication ? application : byPassword)];
  return needs.filter((anyOf) => !anyOf.some((field) => login[field])).flatMap(([field]) => field ?? []);
}

function missingProblem(missing: readonly Field[], sources: readonly Source[]): FindingError {
  if (sources.every(({ fields }) => Object.keys(fields).length === 0)) {
    return new FindingError(
      blocked("MissingCredentials", "missing credentials: run juju trust, or set credentials-secret or credentials"),
    );
  }
  const gap = missing.flatMap((field) => sources.toReversed().flatMap(({ gaps }) => gaps?.[field] ?? []))[0];
  const cure = `set ${missing.length === 1 ? "that option" : "those options"}`;
  return new FindingError(
    blocked("MissingCredentials", `missing credentials: ${missing.join(", ")}; ${cure}${gap ? ` (${gap})` : ""}`),
  );
}
