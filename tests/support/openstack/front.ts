import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Certificates, ServiceName } from "./backend.ts";
import { type Json, parseBody } from "./http.ts";

/** `path` includes the query. `status` is 0 until the service has answered. */
export type Logged = { service: ServiceName; method: string; path: string; body: Json; status: number };
type Callback = (request: Logged) => unknown;
export type Front = Awaited<ReturnType<typeof startFront>>;

export const isLogin = ({ method, path }: Logged) => method === "POST" && path.startsWith("/v3/auth/tokens");
export const isWrite = (request: Logged) => !["GET", "HEAD"].includes(request.method) && !isLogin(request);

/** What clients sent to any of a cloud's services, in order of arrival. */
export class Traffic {
  readonly requests: Logged[] = [];
  readonly #hooks = new Set<{ matches: (request: Logged) => boolean; callback: Callback }>();

  /** Calls back once, after the service has taken the write and before the client hears of it. Returns a cancel. */
  afterWrite(which: number | ((request: Logged) => boolean), callback: Callback): () => void {
    let seen = 0;
    const hook = { matches: typeof which === "number" ? () => ++seen === which : which, callback };
    this.#hooks.add(hook);
    return () => void this.#hooks.delete(hook);
  }

  async answered(request: Logged) {
    if (!isWrite(request) || request.status >= 300) return;
    for (const hook of [...this.#hooks]) {
      if (hook.matches(request) && this.#hooks.delete(hook)) await hook.callback(request);
    }
  }
}

/** Where a Keystone that runs alone lists the other services. A 404 there would tell the charm that the catalog is wrong. */
export const UNSERVED = "/unserved";

async function forward(backend: string, request: http.IncomingMessage, scheme: string, logged: Logged) {
  const body = await buffer(request);
  logged.body = parseBody(body.toString());
  if (request.url?.startsWith(UNSERVED)) {
    logged.status = 400;
    return { headers: {}, body: Buffer.from("this cloud has only Keystone") };
  }
  // The services' web server reads no chunked bodies.
  const { "transfer-encoding": _chunked, ...kept } = request.headers;
  const headers = { ...kept, "content-length": body.length, "x-forwarded-proto": scheme };
  const outgoing = http.request(backend, { path: request.url, method: request.method, headers, agent: false });
  const [answer] = (await once(outgoing.end(body), "response")) as [http.IncomingMessage];
  logged.status = answer.statusCode as number;
  return { headers: answer.headers, body: await buffer(answer) };
}

/** The address that clients see: it ends TLS, keeps the log, and can go away and come back. */
export async function startFront(
  service: ServiceName,
  backend: string,
  traffic: Traffic,
  tls?: Certificates,
  host = "127.0.0.1",
) {
  const scheme = tls ? "https" : "http";
  const server = tls ? https.createServer({ key: tls.key, cert: tls.leaf + tls.intermediate }) : http.createServer();
  // A test keeps one session far longer than a hook does, and would now and then send just as its socket expires.
  server.keepAliveTimeout = 0;
  server.on("request", async (request: http.IncomingMessage, response: http.ServerResponse) => {
    const { method = "", url: path = "" } = request;
    const logged: Logged = { service, method, path, body: undefined, status: 0 };
    traffic.requests.push(logged);
    const answer = await forward(backend, request, scheme, logged).catch(() => undefined);
    if (!answer) return void response.destroy();
    await traffic.answered(logged);
    response.writeHead(logged.status, answer.headers).end(answer.body);
  });
  await once(server.listen(0, host), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    url: `${scheme}://${host}:${port}`,
    requests: () => traffic.requests.filter((request) => request.service === service),
    async stop() {
      if (!server.listening) return;
      server.close().closeAllConnections();
      await once(server, "close");
    },
    async start() {
      if (!server.listening) await once(server.listen(port, host), "listening");
    },
    /** With false, the server leaves the intermediate out, so only a client that holds both CAs trusts it. */
    sendIntermediate(send: boolean) {
      if (!tls) throw new Error("sendIntermediate needs { tls: true }");
      (server as https.Server).setSecureContext({ key: tls.key, cert: tls.leaf + (send ? tls.intermediate : "") });
    },
  };
}
