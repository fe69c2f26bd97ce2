import { isMapping } from "../../base/json.ts";
import { registerSecret } from "../../base/redact.ts";
import { literal } from "../../kube/template.ts";
import { templates } from "../generated/templates.ts";

// What operators add to the pods may hold a secret. Logs, the API server's refusals and `plan` would all repeat it.

/** The options whose values are never shown. */
export const FREE_TEXT_OPTIONS: readonly string[] = ["extra-cloud-conf", "extra-args", "patches"];

const SECRET_NAME = /passw(or)?d|secret$|token$|key$/i;
/** A switch, a number, a duration, an address or a reference to a variable. */
const PLAIN_VALUE = /^(true|false|[\d.,:/]+[a-z]{0,2}|\$\(\w+\))?$/i;
const OUR_TEXT = `${JSON.stringify(templates)}"NO_PROXY""no_proxy"`;

/** Masks, from now on, the values of the arguments and variables in this tree that our templates do not have. */
export function maskFreeText(tree: unknown): void {
  if (Array.isArray(tree)) tree.forEach(maskFreeText);
  if (!isMapping(tree)) return;
  for (const word of [tree.command, tree.args].flat().filter((it) => typeof it === "string")) {
    const [, flag, value = ""] = /^(--?[\w.-]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (flag) mask(flag, value, `"${flag}=`);
    else mask("", word, JSON.stringify(word));
  }
  for (const { name, value } of [tree.env].flat().filter(isMapping))
    if (typeof name === "string") mask(name, value, `"${name}"`);
  for (const [name, value] of [tree.annotations, tree.labels].filter(isMapping).flatMap(Object.entries))
    if (SECRET_NAME.test(name) && typeof value === "string") registerSecret(value);
  Object.values(tree).forEach(maskFreeText);
}

/** `sign` is how our templates would spell this argument or variable. */
function mask(name: string, value: unknown, sign: string): void {
  if ((typeof value !== "string" && typeof value !== "number") || OUR_TEXT.includes(sign)) return;
  const text = `${value}`;
  if (PLAIN_VALUE.test(text) && !SECRET_NAME.test(name)) return;
  registerSecret(text);
  registerSecret(literal(text));
}
