import { blocked, invalidOption, Problem } from "../base/finding.ts";
import { textOrBase64, truthOf } from "../base/input.ts";
import { certificatesIn } from "../base/pem.ts";
import type { Field, Fields, Source } from "./fields.ts";
import { canCarry } from "./gcfg.ts";

export interface Credentials {
  /** Exactly what a login uses, with each thing said in one way only. */
  readonly login: Fields & Readonly<Record<"auth-url" | "region", string>>;
  /** All that the sources gave, for interfaces that pass it on. */
  readonly given: Fields;
  /** The option that gave the password or secret. */
  readonly secretOption: string;
}

type Draft = Partial<Record<Field, string>>;

const DOMAINS = ["domain", "user-domain", "project-domain"] as const;
const APPLICATION = [
  "application-credential-id",
  "application-credential-name",
  "application-credential-secret",
] as const;
const LONGEST_FIELD = 4096;

/** Merges field by field: a later source wins. */
export function mergeCredentials(sources: readonly Source[]): Credentials {
  const checked = sources.map(({ origin, fields }) => ({ origin, fields: checkedFields(origin, fields) }));
  const given = checked.reduce<Fields>((earlier, { fields }) => overlay(earlier, fields), {});
  const namesApplication = (fields: Fields): boolean => APPLICATION.some((field) => fields[field]);
  const deciding = checked.findLast(({ fields }) => fields.password || namesApplication(fields))?.fields ?? {};
  const byApplication = namesApplication(deciding);
  const secretField = byApplication ? "application-credential-secret" : "password";
  const login: Draft = {
    ...only(given, "auth-url", "region", "interface", "endpoint-tls-ca"),
    ...(byApplication ? applicationLogin(given) : passwordLogin(given)),
    ...(given["tls-insecure"] && { "tls-insecure": "true" }),
  };
  const { "auth-url": url, region } = login;
  const missing = missingFields(login, byApplication);
  if (!url || !region || missing.length > 0) throw missingProblem(missing, sources);
  if (given["ca-file"] && url.startsWith("https:") && !login["endpoint-tls-ca"] && !login["tls-insecure"]) {
    const origin = checked.findLast(({ fields }) => fields["ca-file"])?.origin;
    const message = `endpoint-tls-ca is missing: ${origin} names a CA file on another machine; set endpoint-tls-ca=@FILE`;
    throw new Problem(blocked("MissingCredentials", message));
  }
  const origin = checked.findLast(({ fields }) => fields[secretField])?.origin;
  return { login: { ...login, "auth-url": url, region }, given, secretOption: origin || secretField };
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

function missingProblem(missing: readonly Field[], sources: readonly Source[]): Problem {
  if (sources.every(({ fields }) => Object.keys(fields).length === 0)) {
    return new Problem(
      blocked("MissingCredentials", "missing credentials: run juju trust, or set credentials-secret or credentials"),
    );
  }
  const gap = missing.flatMap((field) => sources.flatMap(({ gaps }) => gaps?.[field] ?? []))[0];
  const cure = `set ${missing.length === 1 ? "that option" : "those options"}`;
  return new Problem(
    blocked("MissingCredentials", `missing credentials: ${missing.join(", ")}; ${cure}${gap ? ` (${gap})` : ""}`),
  );
}

/** An empty origin stands for the single options, each of which is its own. */
function checkedFields(origin: string, fields: Fields): Fields {
  const checked: Draft = {};
  for (const [field, value] of Object.entries(fields) as [Field, string][]) {
    const refuse = (fault: string, cure: string): Problem =>
      invalidOption(origin ? `${origin} (${field})` : field, fault, cure);
    const result = checkedValue(field, value, refuse);
    if (result) checked[field] = result;
  }
  return checked;
}

function checkedValue(
  field: Field,
  value: string,
  refuse: (fault: string, cure: string) => Problem,
): string | undefined {
  if (field === "endpoint-tls-ca") {
    const chain = certificatesIn(textOrBase64(field, value));
    if (!chain) throw refuse("is not a whole PEM certificate or chain", "give the CA as PEM or as base64 of PEM");
    return chain;
  }
  if (value.length > LONGEST_FIELD) throw refuse(`is over ${LONGEST_FIELD} characters`, "give the value alone");
  if (!canCarry(value)) throw refuse("holds a character that cloud.conf cannot carry (CR or NUL)", "remove it");
  if (field === "tls-insecure") return truthOf(value) ? "true" : undefined;
  if (field === "interface") {
    const name = /^(public|internal|admin)(url)?$/.exec(value.toLowerCase())?.[1];
    if (!name) throw refuse("is not an endpoint interface", "use public, internal or admin");
    return name;
  }
  if (field !== "auth-url") return value;
  const url = /^https?:\/\/[^\s?#]+$/i.test(value) ? URL.parse(value) : null;
  if (!url || url.username || url.password)
    throw refuse("is not a plain http(s) URL", "write it like https://keystone.example.com:5000/v3");
  if (/\/v2(\.0)?\/*$/.test(url.pathname))
    throw refuse("names Keystone's v2 API, which the controllers lack", "end it with /v3");
  return value.replace(/^https?/i, (scheme) => scheme.toLowerCase());
}
