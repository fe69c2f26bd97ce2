export type Mapping = Readonly<Record<string, unknown>>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Undefined for text that is not JSON. The parser's own message is dropped, as it quotes the text. */
export function parseJson(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

/** A check that ajv compiled at build time. */
export interface Validator<T> {
  (value: unknown): value is T;
  errors?: readonly { instancePath: string; message?: string; params?: Mapping }[] | null;
}

/** Why a value just failed its check: names the key, never the value. */
export function complaint({ errors }: Validator<unknown>): string {
  const [error] = errors ?? [];
  const allowed = error?.params?.allowedValues;
  const rule = Array.isArray(allowed) ? `must be one of ${allowed.join(", ")}` : error?.message;
  return `${error?.instancePath.slice(1).replaceAll("/", ".") ?? ""} ${rule ?? "is not valid"}`.trim();
}
