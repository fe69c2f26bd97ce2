/** Web proxy settings. An empty string means none. */
export interface ProxySettings {
  readonly http: string;
  readonly https: string;
  readonly noProxy: string;
}

/** The six environment variables that programs look for. */
export function proxyVariables({ http, https, noProxy }: ProxySettings): Record<string, string> {
  return {
    HTTP_PROXY: http,
    HTTPS_PROXY: https,
    NO_PROXY: noProxy,
    http_proxy: http,
    https_proxy: https,
    no_proxy: noProxy,
  };
}
