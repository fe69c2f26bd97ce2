import { type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import { Agent, createServer, request, type Server } from "node:https";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Cluster } from "../cluster/cluster.ts";
import { closeServer, freePort, listen, trackSockets } from "./ports.ts";

export interface Seen {
  method: string;
  /** With the query. */
  path: string;
  userAgent: string;
  watch: boolean;
  /** Changes the cluster: not a GET and not a dry run. */
  write: boolean;
  status?: number;
  /** Of the response's body, as sent. */
  bytes: number;
  fault?: Fault;
}

export type Fault =
  /** Resets this connection and refuses new ones until `heal()`. */
  | "refuse"
  | "reset"
  | "stall-before-headers"
  | "stall-after-headers"
  /** 410: as an ERROR item for a watch, else as the response's status. */
  | "expire"
  | { status: number; message?: string; retryAfter?: number }
  /** Runs once the API server has answered, before the client hears of it. */
  | { after: () => unknown };

type Rule = (request: Seen) => Fault | false | undefined;

const JSON_TYPE = { "content-type": "application/json" };
const failure = (code: number, message = STATUS_CODES[code], reason = STATUS_CODES[code]?.replaceAll(" ", "")) => ({
  kind: "Status",
  apiVersion: "v1",
  metadata: {},
  status: "Failure",
  message,
  reason,
  code,
});
const EXPIRED = failure(410, "too old resource version", "Expired");
const EXPIRED_ITEM = `${JSON.stringify({ type: "ERROR", object: EXPIRED })}\n`;

/** Stands between a client and the API server, records requests, and breaks them by rule. */
export class FaultProxy {
  requests: Seen[] = [];
  handshakes = 0;
  url = "";
  kubeconfig = "";
  #port = 0;
  #rules: Rule[] = [];
  #cluster: Cluster;
  #server: Server;
  #sockets: Set<Socket>;
  #upstream: Agent;
  #watches = new Set<ServerResponse>();

  static async start(cluster: Cluster) {
    const proxy = new FaultProxy(cluster);
    proxy.#port = await listen(proxy.#server, await freePort());
    proxy.url = `https://127.0.0.1:${proxy.#port}`;
    proxy.kubeconfig = cluster.kubeconfigFor({ token: cluster.token }, proxy.url);
    return proxy;
  }

  private constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#upstream = new Agent({ ca: cluster.ca, keepAlive: true });
    this.#server = createServer(cluster.authority.issue(), (incoming, response) => this.#serve(incoming, response));
    this.#server.on("secureConnection", () => this.handshakes++);
    this.#sockets = trackSockets(this.#server);
  }

  /** The newest rule that returns a fault wins. Returns the function that lifts the rule. */
  rule(rule: Rule) {
    this.#rules.unshift(rule);
    return () => {
      this.#rules = this.#rules.filter((other) => other !== rule);
    };
  }

  /** Breaks only the nth matching request from now, counted from 1. */
  nth(n: number, fault: Fault, matches: (request: Seen) => boolean = () => true) {
    let count = 0;
    return this.rule((seen) => matches(seen) && ++count === n && fault);
  }

  afterWrite(n: number, after: () => unknown) {
    return this.nth(n, { after }, (seen) => seen.write);
  }

  /** Drops every connection and refuses new ones until `heal()`. */
  refuse() {
    this.#server.close();
    for (const socket of this.#sockets) socket.resetAndDestroy();
  }

  async heal() {
    this.#rules = [];
    if (!this.#server.listening) await listen(this.#server, this.#port);
  }

  /** Watches that are open and not silenced. */
  get openWatches() {
    return this.#watches.size;
  }

  /** Open watches stay connected, but never carry another byte. */
  silenceWatches() {
    this.#watches.clear();
  }

  expireWatches() {
    for (const watch of this.#watches) watch.end(EXPIRED_ITEM);
    this.#watches.clear();
  }

  async stop() {
    await closeServer(this.#server, this.#sockets);
    this.#upstream.destroy();
  }

  #serve(incoming: IncomingMessage, response: ServerResponse) {
    const { method = "GET", url: path = "/", headers } = incoming;
    const query = new URL(path, this.url).searchParams;
    const watch = ["true", "1"].includes(query.get("watch") ?? "");
    const write = method !== "GET" && !query.has("dryRun");
    const seen: Seen = { method, path, userAgent: headers["user-agent"] ?? "", watch, write, bytes: 0 };
    this.requests.push(seen);
    for (const rule of this.#rules) seen.fault ??= rule(seen) || undefined;

    const { fault } = seen;
    const answer = (status: number, extra = {}) => {
      seen.status = status;
      return response.writeHead(status, { ...JSON_TYPE, ...extra });
    };
    if (!fault || (typeof fault === "object" && "after" in fault)) {
      this.#forward(incoming, response, seen, fault?.after);
      return;
    }
    incoming.resume();
    if (fault === "refuse") this.refuse();
    else if (fault === "reset") this.#reset(incoming);
    else if (fault === "stall-after-headers") answer(200).write("{");
    else if (fault === "expire") answer(watch ? 200 : 410).end(watch ? EXPIRED_ITEM : JSON.stringify(EXPIRED));
    else if (fault !== "stall-before-headers") {
      const retry = fault.retryAfter === undefined ? {} : { "retry-after": fault.retryAfter };
      answer(fault.status, retry).end(JSON.stringify(failure(fault.status, fault.message)));
    }
  }

  #reset({ socket: { remotePort } }: IncomingMessage) {
    for (const socket of this.#sockets) if (socket.remotePort === remotePort) socket.resetAndDestroy();
  }

  #forward(incoming: IncomingMessage, response: ServerResponse, seen: Seen, after?: () => unknown) {
    const { host: _host, connection: _connection, ...headers } = incoming.headers;
    const upstream = request(this.#cluster.url + seen.path, { method: seen.method, headers, agent: this.#upstream });
    let silenced = () => false;
    const broken = () => silenced() || response.destroy();
    upstream.on("error", broken);
    response.on("close", () => {
      this.#watches.delete(response);
      upstream.destroy();
    });
    upstream.on("response", async (reply) => {
      reply.on("error", broken);
      seen.status = reply.statusCode;
      await after?.();
      if (response.destroyed) return;
      const { connection: _hop, ...replyHeaders } = reply.headers;
      response.writeHead(Number(reply.statusCode), replyHeaders);
      reply.on("data", (chunk) => {
        seen.bytes += chunk.length;
      });
      if (!seen.watch || reply.statusCode !== 200) {
        reply.pipe(response);
        return;
      }
      response.flushHeaders();
      this.#watches.add(response);
      silenced = () => !this.#watches.has(response);
      // Whole lines only, so that an injected item never lands inside another.
      createInterface({ input: reply })
        .on("line", (line) => silenced() || response.write(`${line}\n`))
        .on("error", broken)
        .on("close", () => this.#watches.delete(response) && response.end());
    });
    incoming.pipe(upstream);
  }
}
