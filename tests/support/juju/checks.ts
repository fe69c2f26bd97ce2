import { Ajv } from "ajv";
import type { Json } from "../cluster/api.ts";
import type { Charm } from "./charm-file.ts";
import { secretIdOf } from "./secret.ts";

/** `null` or `undefined` resets an option. */
export type Options = Record<string, string | number | boolean | null | undefined>;

const TYPES: Record<string, (value: unknown) => boolean> = {
  string: (value) => typeof value === "string",
  boolean: (value) => typeof value === "boolean",
  int: Number.isInteger,
  float: Number.isFinite,
  secret: (value) => value === "" || (String(value).startsWith("secret:") && Boolean(secretIdOf(String(value)))),
};

/** What Juju refuses before a charm ever sees it. */
export function checkOptions(charm: Charm, options: Options) {
  for (const [name, value] of Object.entries(options)) {
    if (value == null) continue;
    const type = charm.options[name]?.type;
    if (!type) throw new Error(`unknown option "${name}"`);
    if (!TYPES[type](value)) throw new Error(`option "${name}" expected ${type}, got ${JSON.stringify(value)}`);
  }
}

/** Returns the parameters as `action-get` gives them. Only Juju 3 fills in defaults. */
export function checkParams(charm: Charm, action: string, given: Json, isJuju4: boolean) {
  if (!Object.hasOwn(charm.actions, action)) throw new Error(`action "${action}" not defined`);
  const { params: properties = {}, required, additionalProperties = !isJuju4 } = charm.actions[action];
  const ajv = new Ajv({ strict: false, useDefaults: !isJuju4 });
  const params = structuredClone(given);
  if (!ajv.validate({ type: "object", properties, required, additionalProperties }, params)) {
    throw new Error(`validation failed: ${ajv.errorsText(ajv.errors, { dataVar: "(root)" })}`);
  }
  return params;
}
