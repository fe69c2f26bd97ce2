import { cut, oneLine, toBase64 } from "./text.ts";

const MASK = "[redacted]";
const DISTINCTIVE_LENGTH = 12;
const VALUE = String.raw`\\"[^"]*\\"|"(?:[^"\\]|\\.)*"|'[^']*'|[^\s,;&}]+`;
/** `password=x`, `"token": "x"` and Go's `Password:x`. */
const LABELLED = new RegExp(
  String.raw`((?:password|passwd|secret|token)(?:\\?["']?[ \t]*=[ \t]*|\\?["'][ \t]*:[ \t]*)|password:(?=\S))(?:${VALUE})`,
  "gi",
);
/** YAML's `password: x`, only at the end of a line. With more words after it, the text is a sentence and holds no password. */
const LAST_ON_LINE = new RegExp(`(password: +)(?:${VALUE})$`, "gim");
/** A token in a header. A word of small letters alone is spared, as in "bearer authentication". */
const BEARER = /\b((?:[Bb]earer|[Xx]-(?:[Aa]uth|[Ss]ubject)-[Tt]oken:) )(?![a-z]+\.?(?:\s|$))[\w.~+/=-]{12,}/g;
const URL_LOGIN = /(\/\/[^\s/:@]*:)[^\s/]+@/g;

/** A labelled secret, a flag that takes one, or a login before a host. An image's digest also follows an @. */
const SECRET_FORM =
  /(password|passwd|secret|token)["']?\s*(=|:(?!\d{2,5}\b))|--[\w-]{0,40}(password|secret|token)\b|:[^\s@]{1,300}@(?!sha256:)/i;

const known = new Set<string>();

/** From now on `redact` masks this value, in the spellings that logs give it. */
export function registerSecret(secret: string | undefined): void {
  for (const spelling of spellingsOf(secret)) known.add(spelling);
}

/** A secret as it is, in JSON, in a URL and in base64. A blank one has no spelling to mask. */
export function spellingsOf(secret: string | undefined): string[] {
  if (!secret?.trim()) return [];
  return [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed()), toBase64(secret)];
}

/** The values that are masked, for a child process that must mask the same. */
export function registeredSecrets(): string[] {
  return [...known];
}

/**
 * Masks the secrets in text that others wrote. Our own wording never passes through here: masking a password that happens
 * to be one of its words would give the password away.
 */
export function redact(text: string): string {
  let masked = maskValues(text, registeredSecrets());
  for (const pattern of [LABELLED, LAST_ON_LINE, BEARER]) masked = masked.replace(pattern, `$1${MASK}`);
  return masked.replace(URL_LOGIN, `$1${MASK}@`);
}

/** Masks these values and nothing else. */
export function maskValues(text: string, secrets: readonly string[]): string {
  let masked = text;
  for (const secret of secrets.toSorted((a, b) => b.length - a.length)) {
    if (!masked.includes(secret)) continue;
    const pattern = secret.length < DISTINCTIVE_LENGTH ? asWholeWord(secret) : secret;
    masked = masked.replaceAll(pattern, MASK);
  }
  return masked;
}

/** Matches a short secret only as a whole word: masking "k8s" in registry.k8s.io would spoil the text and give the password away. */
function asWholeWord(word: string): RegExp {
  const escaped = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(?<![A-Za-z0-9][._/-]?)${escaped}(?![._/-]?[A-Za-z0-9])`, "g");
}

/** Others' text, made fit for a status or a log line. */
export function sanitize(text: string, limit = 300): string {
  return cut(oneLine(redact(text)), limit);
}

/** Masks all that looks like base64, hex or a list of bytes, for text that may quote any part of a Secret's data. */
export function redactEncoded(text: string): string {
  const isEncoded = (word: string): boolean =>
    word.length >= 40 || (/[\d+=]/.test(word) && /[A-Z]/.test(word) && /[a-z]/.test(word));
  return text
    .replace(/(?<!\\)[A-Za-z0-9+/]{12,}={0,2}/g, (word) => (isEncoded(word) ? MASK : word))
    .replace(/\b(?:0x[\da-f]{1,2}|\d{1,3})(?:(?:, ?| )(?:0x[\da-f]{1,2}|\d{1,3})){7,}/g, MASK);
}

/** Whether a key of a login or of cloud.conf has a secret for its value. */
export function namesSecret(key: string): boolean {
  return /passw(or)?d|secret|token/i.test(key);
}

/** Whether text has a secret in it, in one of the forms that people type. */
export function holdsSecret(text: string): boolean {
  return SECRET_FORM.test(text) || redact(text) !== text;
}

/** Whether text has the form of a secret. Unlike `holdsSecret`, it passes a name that merely equals a known password. */
export function looksLikeSecret(text: string): boolean {
  return SECRET_FORM.test(text);
}

/** A key or a name that someone typed, for a message. Anything that is no plain name may be a secret in the wrong place. */
export function shownName(text: string): string {
  return /^[A-Za-z][\w./-]*$/.test(text) ? sanitize(text, 50) : MASK;
}
