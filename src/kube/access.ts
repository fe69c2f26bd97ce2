/** How to reach and log in to a cluster. It is data alone: no file path and no command. Certificates and keys are PEM. */
export interface ClusterAccess {
  /** The option or relation that it came from, for messages. */
  readonly source: string;
  /** Tried in order. */
  readonly servers: readonly string[];
  readonly ca?: string;
  readonly insecure?: boolean;
  readonly serverName?: string;
  readonly proxyUrl?: string;
  readonly token?: string;
  readonly certificate?: string;
  readonly key?: string;
}

/** A token goes into a header as it is. */
export function isTokenText(token: string): boolean {
  return /^[\x21-\x7e]+$/.test(token);
}

export function isServerUrl(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === "https:" && url.username === "" && url.password === "" && url.search === "";
}

/** A stray % in its login would make the HTTP client throw. */
export function isProxyUrl(text: string, protocols: readonly string[]): boolean {
  const url = /\s/.test(text) ? null : URL.parse(text);
  try {
    decodeURIComponent(`${url?.username}:${url?.password}`);
  } catch {
    return false;
  }
  return url !== null && url.hostname !== "" && protocols.includes(url.protocol);
}
