import type { CST, Document, Node, ScalarTag, Tags, YAMLError } from "yaml";
import { type FindingError, invalidOption } from "./finding.ts";
import { loadYaml } from "./load-yaml.cjs";

const DEEPEST = 32;
const MOST_VALUES = 200_000;
const MOST_TEXT = 4 * 1024 * 1024;
/** Aliases are limited because the library walks the whole document to look each one up. */
const MOST_ALIASES = 500;
/** kubectl follows YAML 1.1 in these, though not in its dates and its numbers of base 60. */
const KUBECTL_TAGS: readonly ScalarTag[] = [
  {
    tag: "tag:yaml.org,2002:bool",
    default: true,
    test: /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/,
    resolve: () => true,
  },
  {
    tag: "tag:yaml.org,2002:bool",
    default: true,
    test: /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/,
    resolve: () => false,
  },
  { tag: "tag:yaml.org,2002:int", default: true, test: /^[-+]?0[0-7]+$/, resolve: (text) => Number.parseInt(text, 8) },
  {
    tag: "tag:yaml.org,2002:int",
    default: true,
    test: /^[-+]?[1-9][\d_]*$/,
    resolve: (text) => Number(text.replaceAll("_", "")),
  },
];
const QUOTE = "check the indentation there, and quote values that hold special characters";

/**
 * Reads an option's YAML or JSON. Every scalar is a string or null, so that an id such as 0123 or a password such as
 * 1e5 stays as it was written. With `typed`, numbers and booleans are read as kubectl reads them.
 */
export function parseYaml(option: string, raw: string, { typed = false } = {}): unknown {
  const { Composer, isScalar } = loadYaml();
  const text = withoutJsonComments(raw);
  const schema = typed
    ? { schema: "core", customTags: (tags: Tags) => [...KUBECTL_TAGS, ...tags] }
    : { schema: "failsafe", customTags: ["null" as const] };
  // The library's own check of repeated keys takes time by the square of their number.
  const composer = new Composer({
    ...schema,
    merge: true,
    uniqueKeys: false,
    resolveKnownTags: false,
    logLevel: "silent",
  });
  const all = [...composer.compose(syntaxOf(option, text))];
  const [error] = all.flatMap(({ errors, warnings }) => [...errors, ...warnings.filter(isUnknownTag)]);
  if (error) throw invalidYaml(option, text, error.pos[0], cureFor(error, text));
  const [document, ...others] = all.filter(({ contents: it }) => it && !(isScalar(it) && it.value === null));
  if (others.length > 0) throw invalidOption(option, "holds several YAML documents", "give one");
  if (!document) return undefined;
  requireBounded(option, text, document);
  try {
    return document.toJS({ maxAliasCount: -1 });
  } catch {
    throw invalidOption(option, "is not valid YAML or JSON", "write it out without YAML merges and aliases");
  }
}

/** The syntax tree's tokens. Depth is checked while they are read, since the steps that follow are recursive. */
function* syntaxOf(option: string, text: string): Generator<CST.Token> {
  const { Lexer, Parser } = loadYaml();
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar that is being read.
    if (parser.stack.length > DEEPEST + 2)
      throw invalidYaml(option, text, parser.offset, `nest it at most ${DEEPEST} deep`);
  }
  yield* parser.end();
}

/** Refuses repeated keys, and aliases that make a small file stand for one of any size or depth. */
function requireBounded(option: string, text: string, document: Document): void {
  const { isAlias, isMap, isScalar, isSeq } = loadYaml();
  const targets = aliasTargets(document);
  const [unresolved] = [...targets].find(([, target]) => !target) ?? [];
  if (unresolved) throw invalidYaml(option, text, unresolved.range?.[0] ?? 0, QUOTE);
  const left = { values: MOST_VALUES, characters: MOST_TEXT };
  const walk = (given: unknown, depth: number): void => {
    const node = isAlias(given) ? targets.get(given) : given;
    if (isScalar(node)) left.characters -= String(node.value).length;
    if (--left.values < 0 || left.characters < 0 || depth > DEEPEST || targets.size > MOST_ALIASES)
      throw invalidOption(option, "expands to too many values", "give only what is needed, without YAML aliases");
    if (isSeq(node)) for (const item of node.items) walk(item, depth + 1);
    if (!isMap(node)) return;
    const keys = new Set<unknown>();
    for (const { key, value } of node.items) {
      if (isScalar(key) && keys.size === keys.add(key.value).size)
        throw invalidYaml(option, text, key.range?.[0] ?? 0, "remove the repeated key");
      walk(key, depth + 1);
      walk(value, depth + 1);
    }
  };
  walk(document.contents, 0);
}

/** By alias, the last node before it that has its anchor. */
function aliasTargets(document: Document): Map<Node, Node | undefined> {
  const { isAlias, visit } = loadYaml();
  const anchors = new Map<string, Node>();
  const targets = new Map<Node, Node | undefined>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

/** A bare value that starts with `!` would be read as a tag and an empty text. */
function isUnknownTag({ code }: YAMLError): boolean {
  return code === "TAG_RESOLVE_FAILED";
}

/** JSON has no comments, but people add them. No JSON string spans lines, so a whole line of comment is safe to drop. */
function withoutJsonComments(text: string): string {
  return /^\s*(\{|\/\/)/.test(text) ? text.replace(/(?<![^\n])[ \t]*\/\/[^\n]*/g, "") : text;
}

function invalidYaml(option: string, text: string, offset: number, cure: string): FindingError {
  const line = text.slice(0, offset).split("\n").length;
  return invalidOption(option, `is not valid YAML or JSON at line ${line}`, cure);
}

/** The parser's own message is never shown, since it can quote the file, and so a password. */
function cureFor({ code }: YAMLError, text: string): string {
  if (/^```/m.test(text)) return "remove the ``` lines";
  if (text.includes("\u00a0")) return "replace its no-break spaces with plain ones";
  if (code === "TAB_AS_INDENT" || /^ *\t+[\w-]+:/m.test(text)) return "indent with spaces, not tabs";
  return QUOTE;
}
