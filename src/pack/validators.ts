import { Ajv } from "ajv";
import standalone from "ajv/dist/standalone/index.js";
import { compile, type JSONSchema } from "json-schema-to-typescript";

const VALIDATOR = `interface Validator<T> {
  (value: unknown): value is T;
  errors?: readonly { instancePath: string; message?: string; params?: Readonly<Record<string, unknown>> }[] | null;
}`;

/** A module that exports, for each schema, its type `Name` and its check `isName`. ajv itself stays out of the charm. */
export async function validatorModule(schemas: Readonly<Record<string, JSONSchema>>): Promise<string> {
  const code = { source: true, esm: true, lines: true };
  // Defaults are filled in by the check itself, because Juju 4.0 leaves an action's out.
  const ajv = new Ajv({ code, strict: false, ownProperties: true, useDefaults: true, inlineRefs: false });
  const names = Object.keys(schemas);
  const types: string[] = [];
  for (const [name, schema] of Object.entries(schemas)) {
    ajv.addSchema(withSharedParts(schema), name);
    // Through JSON, so that YAML aliases become plain copies and get no type names of their own.
    const plain: JSONSchema = JSON.parse(JSON.stringify(schema));
    types.push(await compile(plain, name, { bannerComment: "", additionalProperties: false, format: false }));
  }
  const imports: string[] = [];
  const checkers = standalone
    .default(ajv, Object.fromEntries(names.map((name) => [`check${name}`, name])))
    .replaceAll("export const check", "const check")
    // Even as a module, ajv's output loads its few helpers with require.
    .replace(/require\("(ajv\/[^"]+)"\)\.default/g, (_, helper: string) => {
      const alias = `helper${imports.length}`;
      imports.push(`import ${alias} from "${helper}.js";`);
      return `(${alias}.default ?? ${alias})`;
    });
  const checks = names.map((name) => `export const is${name}: Validator<${name}> = check${name};`);
  return ["// @ts-nocheck", ...imports, VALIDATOR, ...types, checkers, ...checks].join("\n");
}

/** A part that YAML aliases repeat becomes one function, since every hook compiles the checks that it runs. */
function withSharedParts(schema: JSONSchema): JSONSchema {
  const [seen, shared] = [new Set<unknown>(), new Set<unknown>()];
  JSON.stringify(schema, (_, part: JSONSchema | null) => {
    if (part?.type === "object" && part.properties) (seen.has(part) ? shared : seen).add(part);
    return shared.has(part) ? undefined : part;
  });
  const parts = [...shared];
  const referring = (whole: unknown): JSONSchema =>
    JSON.parse(
      JSON.stringify(whole, (_, part: unknown) =>
        part !== whole && shared.has(part) ? { $ref: `#/sharedParts/${parts.indexOf(part)}` } : part,
      ),
    );
  return { ...referring(schema), sharedParts: parts.map(referring) };
}
