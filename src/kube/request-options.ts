import type { Agent, RequestOptions } from "node:https";
import { createSecureContext } from "node:tls";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { toBase64 } from "../base/text.ts";
import type { ClusterAccess } from "./access.ts";

/** The TLS settings, login and proxy for every request to a cluster. */
export async function requestOptions(access: ClusterAccess, maxSockets: number): Promise<RequestOptions> {
  const encoded = (pem: string | undefined): string | undefined => pem && toBase64(pem);
  const socksUrl = /^socks/i.test(access.proxyUrl ?? "") ? access.proxyUrl : undefined;
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: "cluster",
      server: access.servers[0] ?? "",
      caData: encoded(access.ca),
      skipTLSVerify: access.insecure ?? false,
      tlsServerName: access.serverName,
      proxyUrl: socksUrl ? undefined : access.proxyUrl,
    },
    { name: "user", token: access.token, certData: encoded(access.certificate), keyData: encoded(access.key) },
  );
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  // The client would load the SOCKS library in every hook, and few clusters need it.
  if (socksUrl) options.agent = new (await import("socks-proxy-agent")).SocksProxyAgent(socksUrl);
  Object.assign(options.agent as Agent, { keepAlive: true, maxSockets });
  // Parsed once for all connections. Like Go, it takes an intermediate CA as the end of a chain.
  const { ca, cert, key } = options;
  const secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  return Object.assign(options, {
    secureContext,
    headers: { ...options.headers, "user-agent": "openstack-integrator" },
  });
}
