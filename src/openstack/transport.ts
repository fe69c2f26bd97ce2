import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { BlockList, isIP } from "node:net";
import { type DetailedPeerCertificate, TLSSocket } from "node:tls";
import type { Deadline } from "../base/deadline.ts";
import { type Reply, send } from "../base/http.ts";
import type { ProxySettings } from "../base/proxy.ts";
import { earliest, timeOf } from "../base/time.ts";
import type { Fields } from "./fields.ts";

/** Requests to OpenStack, with the credentials' CA and the model's proxy. */
export class Transport {
  readonly #login: Fields;
  readonly #proxy: ProxySettings | undefined;
  readonly #agents = new Map<string, HttpAgent>();
  /** When the first CA in the first server's chain expires. A bundle may hold others that no server uses. */
  caExpiresAt: number | undefined;

  constructor(login: Fields, proxy: ProxySettings | undefined) {
    this.#login = login;
    this.#proxy = proxy;
  }

  send(
    method: string,
    url: URL,
    deadline: Deadline,
    body?: unknown,
    more?: Readonly<Record<string, string>>,
  ): Promise<Reply> {
    const payload = body === undefined ? undefined : JSON.stringify(body);
    const headers = {
      accept: "application/json",
      "user-agent": "openstack-integrator",
      ...(payload && { "content-type": "application/json", "content-length": Buffer.byteLength(payload) }),
      ...more,
    };
    return send(url, { method, headers, agent: this.#agentFor(url) }, deadline, payload, (socket) => {
      if (socket instanceof TLSSocket) this.caExpiresAt ??= chainExpiry(socket.getPeerCertificate(true));
    });
  }

  isProxied(url: URL): boolean {
    const { http, https, noProxy = "" } = this.#proxy ?? {};
    return Boolean(url.protocol === "http:" ? http : https) && !bypasses(noProxy, url);
  }

  #agentFor(url: URL): HttpAgent {
    const proxy = this.isProxied(url) ? this.#proxy : undefined;
    const options = {
      keepAlive: true,
      proxyEnv: proxy && { http_proxy: proxy.http, https_proxy: proxy.https },
      // As in the pods, the CA replaces the system's roots and may be an intermediate.
      ca: this.#login["endpoint-tls-ca"],
      allowPartialTrustChain: true,
      rejectUnauthorized: !this.#login["tls-insecure"],
    };
    const agent =
      this.#agents.get(url.origin) ?? (url.protocol === "http:" ? new HttpAgent(options) : new HttpsAgent(options));
    this.#agents.set(url.origin, agent);
    return agent;
  }
}

/** By Go's rules, which the pods follow. Node's own lack subnets, and a bare domain's hosts. */
export function bypasses(noProxy: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  return noProxy
    .toLowerCase()
    .split(",")
    .map((entry) => entry.trim())
    .some((entry) => {
      if (entry.includes("/")) return inSubnet(host, entry);
      const name = isIP(entry) ? entry : entry.replace(`:${port}`, "").replace(/^\*(?=\.)|^\[|\]$/g, "");
      return name === "*" || name === host || (name !== "" && host.endsWith(name.startsWith(".") ? name : `.${name}`));
    });
}

export function inSubnet(address: string, cidr: string): boolean {
  const [network = "", bits = ""] = cidr.split("/");
  const version = isIP(network);
  if (version === 0 || version !== isIP(address) || !/^\d+$/.test(bits) || Number(bits) > (version === 4 ? 32 : 128))
    return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(bits), family);
  return subnet.check(address, family);
}

/** Whether a request to this URL leaves the machine without TLS. */
export function isPlainHttp(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === "http:" && !bypasses("localhost,127.0.0.0/8,::1", url);
}

/** A server's own certificate is its operator's concern, unless it is its own CA. */
function chainExpiry(leaf: DetailedPeerCertificate): number | undefined {
  const issuers = new Set<DetailedPeerCertificate>();
  for (let it = leaf.issuerCertificate; it && !issuers.has(it); it = it.issuerCertificate) issuers.add(it);
  return earliest([...issuers].map(({ valid_to: end }) => timeOf(end)));
}
