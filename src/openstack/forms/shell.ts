import { invalidOption } from "../../base/finding.ts";

// Enough of a shell's grammar to find a file's assignments. It takes one pass and runs nothing.

export interface Word {
  /** The word as it is written. */
  readonly text: string;
  /** Without quotes and with variables filled in. Undefined if only a shell could work it out. */
  readonly value: string | undefined;
}

export interface Command {
  readonly words: readonly Word[];
  /** The operator or line end after it. */
  readonly end: string;
  /** Whether no blank stands on either side of that operator. */
  readonly runsOn: boolean;
}

/** A variable that is present but undefined has a value that we cannot know. */
export type Variables = Map<string, string | undefined>;

const MOST_EXPANDED = 1024 * 1024;
const GAP = /(?:[ \t]+|\\\n)*(?:#[^\n]*)?/y;
const OPERATOR = /<<-?[ \t]*['"\\]?(\w+)['"]?|&&|\|\||[\n;&|<>()]|$/y;
const BARE = /[^ \t\n;&|<>()'"\\$`]+/y;
const QUOTED = /[^"\\$`]+/y;
const VARIABLE = /\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}/y;
const WITH_DEFAULT = /\$\{([A-Za-z_]\w*)(:?)([-=+?])/y;
const IN_BRACES = /[^}'"\\$`]+/y;
const DEEPEST = 8;
const UNKNOWABLE = /\$[\d$!?#@*[-]|\$\{[^}]*\}|`[^`]*`/y;
const NESTING = /'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^'"\\()]+|[()]/sy;

export class ShellReader {
  readonly #option: string;
  readonly #text: string;
  readonly #variables: Variables;
  #position = 0;
  #expanded = 0;
  #depth = 0;
  #hereDocumentEnd: string | undefined;

  /** Each command is expanded with `variables` as they are when it is asked for. */
  constructor(option: string, text: string, variables: Variables) {
    this.#option = option;
    this.#text = text;
    this.#variables = variables;
  }

  *commands(): Generator<Command> {
    let words: Word[] = [];
    while (this.#position < this.#text.length || words.length > 0) {
      const [gap] = this.#take(GAP) ?? [];
      const [end, hereDocumentEnd] = this.#take(OPERATOR) ?? [];
      if (end === undefined) {
        words.push(this.#word());
        continue;
      }
      yield { words, end, runsOn: !gap && end !== "\n" && /\S/.test(this.#text[this.#position] ?? "") };
      words = [];
      this.#hereDocumentEnd ??= hereDocumentEnd;
      if (end === "\n") this.#skipHereDocument();
    }
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.#text);
    if (match) this.#position = pattern.lastIndex;
    return match;
  }

  #skipHereDocument(): void {
    while (this.#hereDocumentEnd !== undefined) {
      const line = this.#take(/[^\n]*\n/y)?.[0];
      if (line === undefined || line.trim() === this.#hereDocumentEnd) this.#hereDocumentEnd = undefined;
    }
  }

  #word(): Word {
    const start = this.#position;
    const parts: (string | undefined)[] = [];
    let quoted = false;
    while (quoted || /[^ \t\n;&|<>()]/.test(this.#text[this.#position] ?? "")) {
      if (this.#take(quoted ? /"/y : /\$?"/y)) quoted = !quoted;
      else parts.push(this.#part(quoted, start));
    }
    const value = parts.includes(undefined) ? undefined : parts.join("");
    return { text: this.#text.slice(start, this.#position), value };
  }

  #part(quoted: boolean, wordStart: number): string | undefined {
    const literal = this.#take(quoted ? QUOTED : BARE)?.[0] ?? (quoted ? undefined : this.#take(/'([^']*)'/y)?.[1]);
    if (literal !== undefined) return literal;
    const escaped = this.#take(quoted ? /\\([$`"\\\n])|(\\)/y : /\\(.)|(\\)/sy);
    if (escaped) return escaped[1] === "\n" ? "" : (escaped[1] ?? escaped[2]);
    const variable = this.#take(VARIABLE);
    if (variable) return this.#valueOf(variable[1] ?? variable[2] ?? "");
    const withDefault = this.#depth < DEEPEST && this.#take(WITH_DEFAULT);
    if (withDefault) return this.#withDefault(withDefault, quoted, wordStart);
    if (this.#take(UNKNOWABLE) || (!quoted && this.#take(/\$'(?:[^'\\]|\\.)*'/sy))) return undefined;
    if (this.#take(quoted ? /\$(?![({])/y : /\$(?![({'])/y)) return "$";
    if (this.#take(/\$\(/y) && this.#skipSubstitution()) return undefined;
    const line = this.#text.slice(0, wordStart).split("\n").length;
    throw invalidOption(this.#option, `line ${line} has an unclosed quote or bracket`, "close it");
  }

  /** Skips a substitution such as `$(...)`, with all that is nested in it. */
  #skipSubstitution(): boolean {
    for (let depth = 1; depth > 0; ) {
      const token = this.#take(NESTING)?.[0];
      if (token === undefined) return false;
      depth += Number(token === "(") - Number(token === ")");
    }
    return true;
  }

  #valueOf(name: string): string | undefined {
    const value = this.#variables.get(name);
    this.#expanded += value?.length ?? 0;
    if (this.#expanded > MOST_EXPANDED)
      throw invalidOption(this.#option, "expands too far through shell variables", "write the values out plainly");
    return value;
  }

  /** The rest of `${NAME:-word}` and its kin. A variable that the file has not set counts as unset. */
  #withDefault(
    [, name = "", colon, operator]: RegExpExecArray,
    isQuoted: boolean,
    wordStart: number,
  ): string | undefined {
    const parts: (string | undefined)[] = [];
    this.#depth++;
    for (let quoted = false; quoted || !this.#take(/\}/y); ) {
      if (this.#take(/"/y)) quoted = !quoted;
      else
        parts.push(
          (!quoted && this.#take(isQuoted ? /[^}"\\$`]+/y : IN_BRACES)?.[0]) ||
            this.#part(quoted || isQuoted, wordStart),
        );
    }
    this.#depth--;
    const word = parts.includes(undefined) ? undefined : parts.join("");
    const value = this.#valueOf(name);
    const isUnset = !this.#variables.has(name) || (colon === ":" && value === "");
    if (!isUnset) return operator === "+" && value !== undefined ? word : value;
    if (operator === "=") this.#variables.set(name, word);
    if (operator === "?") return undefined;
    return operator === "+" ? "" : word;
  }
}
