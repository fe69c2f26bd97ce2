// A test's own way into the shared cloud, so that it can cut off a real service without the other tests noticing.
import { type IncomingMessage, createServer as plain, type ServerResponse } from "node:http";
import { createServer as secure } from "node:https";
import { buffer } from "node:stream/consumers";
import type { KeyPair } from "./net/certificates.ts";
import { closeServer, freePort, listen, trackSockets } from "./net/ports.ts";
import type { World } from "./world.ts";

const TYPES = {
  keystone: ["identity"],
  nova: ["compute"],
  neutron: ["network"],
  octavia: ["load-balancer"],
  cinder: ["volumev3", "block-storage"],
};
type Name = keyof typeof TYPES;

/** Keystone's answers name these addresses in the place of the catalog's own. `tls` gives some of them a certificate. */
export async function startGateway({ cloud }: World, tls: Partial<Record<Name, KeyPair>> = {}) {
  const requests: string[] = [];
  const edit = {
    request: (path: string) => path,
    url: (_: Name, url: string) => url,
    body: (_: Name, __: string, body: string) => body,
  };

  function withOwnUrls(text: string) {
    const body = JSON.parse(text);
    for (const { type, endpoints } of body.token?.catalog ?? []) {
      const name = (Object.keys(TYPES) as Name[]).find((it) => TYPES[it].includes(type));
      for (const it of name ? endpoints : [])
        it.url = edit.url(name, services[name].url + new URL(it.url).pathname.replace(/\/$/, ""));
    }
    return JSON.stringify(body);
  }

  async function start(name: Name) {
    async function forward(request: IncomingMessage, response: ServerResponse) {
      const { method, url = "", headers } = request;
      requests.push(`${name} ${method} ${url}`);
      const sent = await buffer(request);
      const kept = Object.entries(headers).filter(([key]) =>
        /^(x-|openstack-|accept$|content-type)/.test(key),
      ) as string[][];
      const reply = await fetch(cloud.address.backends[name] + edit.request(url), {
        method,
        headers: kept,
        body: sent.length > 0 ? sent : undefined,
        redirect: "manual",
      });
      const [text, token] = [await reply.text(), reply.headers.get("x-subject-token")];
      response
        .writeHead(reply.status, token ? { "x-subject-token": token } : {})
        .end(edit.body(name, url, token ? withOwnUrls(text) : text));
    }
    const server = tls[name] ? secure(tls[name]) : plain();
    server.on("request", (request, response) => forward(request, response).catch(() => response.destroy()));
    const sockets = trackSockets(server);
    const port = await listen(server, await freePort());
    return {
      url: `${tls[name] ? "https" : "http"}://127.0.0.1:${port}`,
      stop: async () => void (server.listening && (await closeServer(server, sockets))),
      start: async () => void (server.listening || (await listen(server, port))),
    };
  }

  const services = Object.fromEntries(
    await Promise.all((Object.keys(TYPES) as Name[]).map(async (name) => [name, await start(name)])),
  ) as Record<Name, Awaited<ReturnType<typeof start>>>;
  const all = Object.values(services);
  return {
    ...services,
    requests,
    edit,
    options: { "auth-url": `${services.keystone.url}/v3` },
    heal: () => Promise.all(all.map((it) => it.start())),
    close: () => Promise.all(all.map((it) => it.stop())),
  };
}

export type Gateway = Awaited<ReturnType<typeof startGateway>>;

/** Runs update-status as if the leader had last asked the cloud's services four minutes ago. */
export function nextRound({ app }: World) {
  const { state } = app.leader;
  const notes = JSON.parse(state.notes);
  state.notes = JSON.stringify({ ...notes, roundAt: notes.roundAt - 240_000 });
  return app.updateStatus();
}
