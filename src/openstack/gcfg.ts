import { invalidOption } from "../base/finding.ts";

// cloud.conf's syntax is that of Go's gcfg, which is stricter than INI and has its own quoting.

export interface Setting {
  readonly section: string;
  readonly subsection?: string;
  readonly key: string;
  readonly value: string;
}

const ESCAPES: Readonly<Record<string, string>> = { "\\": "\\", '"': '"', n: "\n", t: "\t" };
const BLANK = /[ \t]*(?:[#;][^\n]*)?(?:\n|$)/y;
const HEADER = /[ \t]*\[[ \t]*([A-Za-z][\w-]*)(?:[ \t]+"((?:[^"\\\n]|\\["\\])+)")?[ \t]*\]/y;
const KEY = /[ \t]*([A-Za-z][\w-]*)[ \t]*=[ \t]*/y;
const VALUE = /(?:"(?:[^"\\\n]|\\["\\nt])*"|\\["\n]|[^"\\\n#;])*/y;
const MOST_SETTINGS = 1000;

export function isGlobal({ section, subsection }: Setting): boolean {
  return section.toLowerCase() === "global" && subsection === undefined;
}

/** gcfg drops a carriage return even inside quotes, and stops at NUL or at text that is not Unicode. */
export function canCarry(value: string): boolean {
  return !/[\0\r]/.test(value) && value.isWellFormed();
}

/** The one writer. Every string is quoted, so that `#`, `;`, `"` and `\` stay text. */
export function writeGcfg(settings: readonly Setting[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;
  // Only a value may hold these two escapes; in a section's name they are fatal.
  const quoteValue = (text: string): string => quote(text).replaceAll("\n", "\\n").replaceAll("\t", "\\t");
  const line = ({ key, value }: Setting): string => {
    if (!canCarry(value))
      throw invalidOption(key, "holds a character that cloud.conf cannot carry (CR or NUL)", "remove it");
    return `${key} = ${value === "true" || value === "false" ? value : quoteValue(value)}\n`;
  };
  const sections = Map.groupBy(settings, ({ section, subsection }) =>
    subsection ? `${section} ${quote(subsection)}` : section,
  );
  return [...sections].map(([header, members]) => `[${header}]\n${members.map(line).join("")}`).join("\n");
}

/** `text` has plain line ends. An error names the line and never quotes it. */
export function readGcfg(option: string, text: string): Setting[] {
  const settings: Setting[] = [];
  let position = 0;
  let header: Pick<Setting, "section" | "subsection"> | undefined;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const match = pattern.exec(text);
    if (match) position = pattern.lastIndex;
    return match;
  };
  const fault = (what: string, cure: string): Error =>
    invalidOption(option, `line ${text.slice(0, position).split("\n").length} ${what}`, cure);
  while (position < text.length) {
    if (take(BLANK)) continue;
    const [, section, subsection] = take(HEADER) ?? [];
    if (section) {
      header = { section, subsection: subsection?.replace(/\\(["\\])/g, "$1") };
      continue;
    }
    const [, key] = take(KEY) ?? [];
    if (!key) throw fault("is neither a [Section] nor key = value", "correct it");
    if (!header) throw fault("comes before any section", "start with a header such as [Global]");
    const raw = take(VALUE)?.[0] ?? "";
    // gcfg would read password=ab#c as "ab", which its writer hardly meant.
    if (/[#;]/.test(text[position] ?? "") && /[^\s"]$/.test(raw))
      throw fault("has # or ; inside a bare value", "put the value in double quotes");
    if (!take(BLANK))
      throw fault("has an unclosed quote or a bad escape", 'write key = "value", with \\\\ and \\" inside');
    if (settings.push({ ...header, key, value: unquote(raw) }) > MOST_SETTINGS)
      throw invalidOption(option, `has over ${MOST_SETTINGS} settings`, "give only what is needed");
  }
  return settings;
}

function unquote(raw: string): string {
  return raw
    .replace(/(?<![ \t])[ \t]+$/, "")
    .replace(/\\(.)|"/gs, (_, escaped: string | undefined) => ESCAPES[escaped ?? ""] ?? "");
}
