import { isMapping, type Mapping } from "../base/json.ts";

const PLACEHOLDER = /\$\{(\w+)\}/g;
const WHOLE_PLACEHOLDER = /^\$\{(\w+)\}$/;

/**
 * Puts values into a parsed YAML tree, so that no value is ever read as YAML. A placeholder that stands alone
 * takes its value whole: undefined drops the key or item, and a list within a list is spliced in.
 */
export function fill(tree: unknown, values: Mapping): unknown {
  const lookUp = (name: string): unknown => {
    if (!Object.hasOwn(values, name)) throw new Error(`a template asks for the unknown value ${name}`);
    return values[name];
  };
  if (typeof tree === "string") {
    const name = WHOLE_PLACEHOLDER.exec(tree)?.[1];
    return name ? lookUp(name) : tree.replace(PLACEHOLDER, (_, inner: string) => String(lookUp(inner)));
  }
  if (Array.isArray(tree)) return tree.flatMap((item) => fill(item, values) ?? []);
  if (!isMapping(tree)) return tree;
  const entries = Object.entries(tree).map(([key, value]) => [key, fill(value, values)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The kubelet expands `$(NAME)` in a container's arguments and variables. */
export function literal(text: string): string {
  return text.replaceAll("$", "$$$$");
}
