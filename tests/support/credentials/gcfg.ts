// Reads cloud.conf by the rules of gcfg v1.2.3, one character at a time. It shares nothing with the charm's reader.

const BLANKS = " \t\r";
const ESCAPED: Record<string, string> = { "\\": "\\", '"': '"', n: "\n", t: "\t" };

class Scanner {
  readonly chars: string[];
  at = 0;

  constructor(text: string) {
    if (text.includes("\0") || !text.isWellFormed()) throw new Error("illegal character");
    this.chars = [...text, "\n"];
  }

  get next() {
    return this.chars[this.at] ?? "\n";
  }

  accept(char: string) {
    while (BLANKS.includes(this.next)) this.at++;
    return this.next === char && ++this.at > 0;
  }

  endOfLine() {
    if (this.accept("#") || this.accept(";")) while (this.next !== "\n") this.at++;
    return this.accept("\n");
  }

  name() {
    this.accept("");
    if (!/\p{L}/u.test(this.next)) throw new Error("expected a name");
    let name = "";
    while (/[\p{L}\p{Nd}-]/u.test(this.next)) name += this.chars[this.at++];
    return name;
  }

  /** After the opening quote, up to and including the closing one. */
  quoted(escapes: string) {
    let text = "";
    for (; this.next !== '"'; this.at++) {
      if (this.next === "\n") throw new Error("string not terminated");
      const isEscape = this.next === "\\";
      if (isEscape) this.at++;
      if (isEscape && !escapes.includes(this.next)) throw new Error("unknown escape sequence");
      text += isEscape ? ESCAPED[this.next] : this.next;
    }
    this.at++;
    return text;
  }

  value() {
    this.accept("");
    let value = "";
    let blanks = "";
    while (!"\n#;".includes(this.next)) {
      const char = this.chars[this.at++] as string;
      if (BLANKS.includes(char)) {
        blanks += char;
        continue;
      }
      value += blanks + (char === '"' ? this.quoted('\\"nt') : char === "\\" ? this.bareEscape() : char);
      blanks = "";
    }
    return value.replaceAll("\r", "");
  }

  bareEscape() {
    if (this.next === "\r") this.at++;
    const char = this.chars[this.at++];
    if (char !== '"' && char !== "\n") throw new Error("an unquoted backslash must come before a line end or a quote");
    return char === '"' ? char : "";
  }
}

/** Sections by `Name` or `Name "sub"`. A repeated key becomes a list. Throws where gcfg fails. */
export function parseCloudConf(text: string) {
  const scanner = new Scanner(text);
  const sections: Record<string, Record<string, string | string[]>> = {};
  let section: Record<string, string | string[]> | undefined;
  while (scanner.at < scanner.chars.length) {
    if (scanner.endOfLine()) continue;
    if (scanner.accept("[")) {
      const header = scanner.name() + (scanner.accept('"') ? ` "${scanner.quoted('\\"')}"` : "");
      if (!scanner.accept("]") || header.endsWith(' ""')) throw new Error("bad section header");
      sections[header] ??= {};
      section = sections[header];
    } else {
      const key = scanner.name();
      if (!section || !scanner.accept("=")) throw new Error("expected a section header, then key = value");
      const value = scanner.value();
      section[key] = key in section ? [section[key] ?? [], value].flat() : value;
    }
    if (!scanner.endOfLine()) throw new Error("expected the end of the line");
  }
  return sections;
}
