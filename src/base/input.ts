import { invalidOption } from "./finding.ts";

/** An option's text as a clean file would have it: no byte-order mark, and plain line ends. */
export function cleanText(option: string, raw: string, mostKib = 1024): string {
  if (Buffer.byteLength(raw) > mostKib * 1024)
    throw invalidOption(option, `is over ${mostKib === 1024 ? "1 MiB" : `${mostKib} KiB`}`, "give only what is needed");
  if (/[\0\ufffd]/.test(raw)) throw invalidOption(option, "is not UTF-8 text", "save it as UTF-8 and set it again");
  if (raw.includes("\u001b")) throw invalidOption(option, "holds terminal colour codes", "give the file itself");
  return raw.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}

/** For options that take a file as text or as base64, wrapped or not. */
export function textOrBase64(option: string, raw: string): string {
  const text = cleanText(option, raw);
  const packed = text.replace(/\s+/g, "");
  // Not the URL-safe alphabet: with its dashes, a PEM file would pass for base64.
  return /^[A-Za-z0-9+/]+={0,2}$/.test(packed) ? cleanText(option, decodeBase64(option, packed)) : text;
}

function decodeBase64(option: string, packed: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.from(packed, "base64"));
  } catch {
    throw invalidOption(
      option,
      "is neither a file's text nor base64 of UTF-8 text",
      "give the file's content, not its name",
    );
  }
}

/** A yes or no as people write it in YAML, a shell or cloud.conf. Undefined for anything else. */
export function truthOf(text: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(text.trim())) return true;
  return /^(false|no|off|0)$/i.test(text.trim()) ? false : undefined;
}

/** A key as people spell it (`Auth_URL`), in the one spelling that we compare (`auth-url`). */
export function plainKey(key: string): string {
  return key.trim().toLowerCase().replaceAll("_", "-");
}
