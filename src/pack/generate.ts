import { existsSync, globSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { JSONSchema } from "json-schema-to-typescript";
import { readYaml, readYamlDocuments } from "../base/charm-folder.ts";
import type { Project } from "./project.ts";
import { validatorModule } from "./validators.ts";

interface Options {
  readonly options?: Record<string, { type: string; default?: unknown }>;
}
type Actions = Record<string, { params?: Record<string, JSONSchema>; required?: string[] } | null>;

const JSON_TYPES: Readonly<Record<string, JSONSchema["type"]>> = {
  string: "string",
  secret: "string",
  int: "integer",
  float: "number",
  boolean: "boolean",
};

/** Writes the TypeScript that follows from the charm's YAML files into `generated/` folders. */
export async function generate({ root, entry, templates }: Project): Promise<void> {
  const beside = (file: string, name: string): string => join(root, dirname(file), "generated", name);
  const options = readYaml(join(root, "config.yaml")) as Options | undefined;
  const actions = readYaml(join(root, "actions.yaml")) as Actions | undefined;
  const declared = options?.options ?? {};
  const config = await validatorModule({ Config: configSchema(declared) });
  write(beside(entry, "config.ts"), `${config}\n${declarationsModule(declared)}`);
  write(beside(entry, "actions.ts"), await validatorModule(actionSchemas(actions ?? {})));
  for (const file of globSync("src/**/schemas.yaml", { cwd: root })) {
    write(beside(file, "schemas.ts"), await validatorModule(readYaml(join(root, file)) as Record<string, JSONSchema>));
  }
  if (templates) write(beside(entry, "templates.ts"), templateModule(join(root, templates)));
}

function configSchema(options: NonNullable<Options["options"]>): JSONSchema {
  const types = Object.entries(options).map(([name, option]) => {
    if (Object.hasOwn(JSON_TYPES, option?.type)) return [name, { type: JSON_TYPES[option.type] }];
    throw new Error(`config.yaml: option ${name} needs one of the types ${Object.keys(JSON_TYPES).join(", ")}`);
  });
  return { type: "object", properties: Object.fromEntries(types), required: withDefaults(options) };
}

/** Each option's type and default, for a charm that reads options which Juju has not seen yet. */
function declarationsModule(options: NonNullable<Options["options"]>): string {
  const entries = Object.entries(options).map(([name, it]) => [
    name,
    { type: it.type, default: it.default ?? undefined },
  ]);
  const type = "Readonly<Record<string, { readonly type: string; readonly default?: string | number | boolean }>>";
  return `export const OPTIONS: ${type} = ${JSON.stringify(Object.fromEntries(entries))};`;
}

function actionSchemas(actions: Actions): Record<string, JSONSchema> {
  const schemas = Object.entries(actions).map(([name, action]) => {
    const properties = action?.params ?? {};
    requireMapProperties(name, properties);
    const required = [...new Set([...(action?.required ?? []), ...withDefaults(properties)])];
    return [`${typeName(name)}Params`, { type: "object", properties, required }];
  });
  return Object.fromEntries(schemas);
}

/** Juju 3.6 looks for defaults in each map that an action is given, and panics if that map's schema has no `properties`. */
function requireMapProperties(path: string, properties: Readonly<Record<string, JSONSchema>>): void {
  for (const [name, schema] of Object.entries(properties)) {
    if (schema.properties) requireMapProperties(`${path}.${name}`, schema.properties);
    else if (takesMap(schema))
      throw new Error(
        `actions.yaml: ${path}.${name} takes a map but has no properties, on which Juju 3.6 panics; add "properties: {}"`,
      );
  }
}

function takesMap({ type, anyOf = [], oneOf = [], allOf = [] }: JSONSchema): boolean {
  return [type].flat().includes("object") || [...anyOf, ...oneOf, ...allOf].some(takesMap);
}

/** `wait-ready` gives `WaitReady`. A type's name cannot begin with a digit, though an action's can. */
function typeName(action: string): string {
  return action
    .replace(/^\d/, "action-$&")
    .replace(/(?:^|[-_]+|(?<=\d))([^-_])/g, (_, first: string) => first.toUpperCase());
}

/** Juju or the generated check fills in defaults, so these names always have a value. */
function withDefaults(declarations: Readonly<Record<string, { default?: unknown }>>): string[] {
  return Object.keys(declarations).filter((name) => (declarations[name]?.default ?? null) !== null);
}

function templateModule(folder: string): string {
  if (!existsSync(folder)) throw new Error(`${folder} is missing; make it, or correct charm.templates in package.json`);
  const files = globSync("**/*.{yaml,yml}", { cwd: folder }).sort();
  const parsed = files.map((file) => [file, readYamlDocuments(join(folder, file))]);
  const literal = JSON.stringify(Object.fromEntries(parsed), undefined, 1);
  return `/** The documents of each YAML file, by its path. */\nexport const templates: Readonly<Record<string, readonly unknown[]>> = ${literal};`;
}

function write(file: string, code: string): void {
  const text = `// Generated from YAML by charm-pack. Do not edit.\n${code}\n`;
  if (existsSync(file) && readFileSync(file, "utf8") === text) return;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.${process.pid}`, text);
  renameSync(`${file}.${process.pid}`, file);
}
