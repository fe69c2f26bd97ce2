import { invalidOption } from "../base/finding.ts";
import { plainKey } from "../base/input.ts";
import { registerSecret } from "../base/redact.ts";

const FIELDS = [
  "auth-url",
  "region",
  "interface",
  "username",
  "user-id",
  "password",
  "project-name",
  "project-id",
  "user-domain-name",
  "user-domain-id",
  "project-domain-name",
  "project-domain-id",
  "domain-name",
  "domain-id",
  "trust-id",
  "application-credential-id",
  "application-credential-name",
  "application-credential-secret",
  "endpoint-tls-ca",
  "tls-insecure",
  "ca-file",
  "auth-type",
] as const;

export type Field = (typeof FIELDS)[number];
export type Fields = Readonly<Partial<Record<Field, string>>>;

/** One place that gives some of the fields. */
export interface Source {
  /** The option, for messages. */
  readonly origin: string;
  readonly fields: Fields;
  /** Why the source lacks a field that it seemed to have. */
  readonly gaps?: Fields;
  /** Whether the CLI would have a value for each of those gaps, so that a login without it would be another. */
  readonly needsGapsFilled?: boolean;
  /** It is a whole file, and not single options. The Keystone that a file names is never just another way to the same. */
  readonly isFile?: boolean;
  /** The source as it reads for the region that is chosen, where that makes a difference. */
  readonly inRegion?: (region: string) => Source;
  /** What the operator should know about parts of it that have no effect. */
  readonly note?: string;
}

const ALIASES: Readonly<Record<string, Field>> = {
  "region-name": "region",
  "endpoint-type": "interface",
  "user-name": "username",
  "trustee-id": "user-id",
  "trustee-password": "password",
  cacert: "ca-file",
  insecure: "tls-insecure",
  "skip-tls-verify": "tls-insecure",
  "default-domain": "domain-id",
  "default-domain-id": "domain-id",
  "default-domain-name": "domain-name",
};

/** The field behind a key of any form: `OS_TENANT_NAME`, `project_name` and `tenant-name` are one. */
export function fieldOf(key: string): Field | undefined {
  const name = plainKey(key)
    .replace(/^os-/, "")
    .replace(/^tenant-/, "project-");
  return FIELDS.find((field) => field === name) ?? (Object.hasOwn(ALIASES, name) ? ALIASES[name] : undefined);
}

/** Keeps the entries that are fields and have a value. */
export function fieldsFrom(origin: string, entries: Iterable<readonly [string, unknown]>): Fields {
  const fields: Partial<Record<Field, string>> = {};
  // Where a file has both, the older word "tenant" gives way to "project".
  const { older = [], newer = [] } = Object.groupBy(entries, ([key]) => (/tenant/i.test(key) ? "older" : "newer"));
  for (const [key, raw] of [...older, ...newer]) {
    const field = fieldOf(key);
    if (!field || raw === null || raw === undefined) continue;
    if (typeof raw !== "string") throw invalidOption(origin, `its ${field} is not text`, "put the value in quotes");
    const isSecret = field === "password" || field === "application-credential-secret";
    // Blanks can be part of a secret. The line end that a file brings along cannot.
    const value = isSecret ? raw.replace(/^\ufeff+|(?<![\r\n])[\r\n]+$/g, "") : raw.trim();
    if (isSecret) registerSecret(value);
    if (value !== "") fields[field] = value;
  }
  return fields;
}
