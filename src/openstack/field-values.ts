import { invalidOption } from "../base/finding.ts";
import { textOrBase64, truthOf } from "../base/input.ts";
import { withoutSecret } from "../base/option-values.ts";
import { certificatesIn } from "../base/pem.ts";
import type { Field, Fields } from "./fields.ts";
import { canCarry } from "./gcfg.ts";

const LONGEST_FIELD = 4096;

/** Each value in its one spelling. An empty origin stands for the single option of the field's name. */
export function checkedFields(fields: Fields, originOf: (field: Field) => string): Fields {
  const checked: Partial<Record<Field, string>> = {};
  for (const [field, value] of Object.entries(fields) as [Field, string][]) {
    const origin = originOf(field);
    const result = checkedValue(origin ? `${origin} (${field})` : field, field, value);
    if (result) checked[field] = result;
  }
  return checked;
}

function checkedValue(where: string, field: Field, value: string): string | undefined {
  if (field === "endpoint-tls-ca") return authorities(where, value);
  if (value.length > LONGEST_FIELD)
    throw invalidOption(where, `is over ${LONGEST_FIELD} characters`, "give the value alone");
  if (!canCarry(value))
    throw invalidOption(where, "holds a character that cloud.conf cannot carry (CR or NUL)", "remove it");
  if (field === "tls-insecure") return flag(where, value);
  if (field === "interface") return endpointInterface(where, value);
  if (field === "password" || field === "application-credential-secret") return value;
  return withoutSecret(where, field === "auth-url" ? authUrl(where, value) : value);
}

function authorities(where: string, value: string): string {
  const chain = certificatesIn(textOrBase64(where, value));
  if (chain) return chain;
  throw invalidOption(where, "is not a whole PEM certificate or chain", "give the CA as PEM or as base64 of PEM");
}

/** The controllers know only the exact text "true". */
function flag(where: string, value: string): "true" | undefined {
  const truth = truthOf(value);
  if (truth === undefined) throw invalidOption(where, "is neither true nor false", "use one of them");
  return truth ? "true" : undefined;
}

function endpointInterface(where: string, value: string): string {
  const name = /^(public|internal|admin)(url)?$/.exec(value.toLowerCase())?.[1];
  if (name) return name;
  throw invalidOption(where, "is not an endpoint interface", "use public, internal or admin");
}

function authUrl(where: string, value: string): string {
  const url = /^https?:\/\/[^\s/?#\\][^\s?#\\]*$/i.test(value) ? URL.parse(value) : null;
  if (!url || url.username || url.password)
    throw invalidOption(where, "is not a plain http(s) URL", "write it like https://keystone.example.com:5000/v3");
  if (/\/v2(\.0)?\/*$/.test(url.pathname))
    throw invalidOption(where, "names Keystone's v2 API, which the controllers lack", "end it with /v3");
  return value.replace(/^https?/i, (scheme) => scheme.toLowerCase());
}
