import { cut, oneLine, toBase64 } from "./text.ts";

const MASK = "[redacted]";
const DISTINCTIVE_LENGTH = 12;
const LABELLED =
  /((?:password|passwd|secret|token)\\?["']?\s*=\s*|(?:password|passwd|secret|token)\\?"\s*:\s*|password: )("(?:[^"\\]|\\.)*"|[^\s,;&]+)/gi;
const BEARER = /\b(bearer |x-(?:auth|subject)-token: )[\w.~+/=-]{12,}/gi;
const URL_LOGIN = /(\/\/[^\s/:@]*:)[^\s/]+@/g;

const known = new Set<string>();

/** From now on `redact` masks this value, in the spellings that logs give it. */
export function conceal(secret: string | undefined): void {
  if (!secret?.trim()) return;
  known.add(secret).add(JSON.stringify(secret).slice(1, -1)).add(encodeURIComponent(secret.toWellFormed()));
  known.add(toBase64(secret));
}

/** The concealed values, for a child process that must mask the same. */
export function concealed(): string[] {
  return [...known];
}

/**
 * For text that others wrote. Our own wording never passes through here: masking a password that happens
 * to be one of its words would give the password away.
 */
export function redact(text: string): string {
  let masked = text;
  for (const secret of concealed().sort((a, b) => b.length - a.length)) {
    if (!masked.includes(secret)) continue;
    const pattern = secret.length < DISTINCTIVE_LENGTH ? asWholeWord(secret) : secret;
    masked = masked.replaceAll(pattern, MASK);
  }
  return masked.replace(LABELLED, `$1${MASK}`).replace(BEARER, `$1${MASK}`).replace(URL_LOGIN, `$1${MASK}@`);
}

function asWholeWord(word: string): RegExp {
  return new RegExp(`(?<![A-Za-z0-9])${word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?![A-Za-z0-9])`, "g");
}

/** Others' text, made fit for a status or a log line. */
export function cite(text: string, limit = 300): string {
  return cut(oneLine(redact(text)), limit);
}
