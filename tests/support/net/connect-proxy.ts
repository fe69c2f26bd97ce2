import { createServer } from "node:http";
import { connect } from "node:net";
import { closeServer, listen, trackSockets } from "./ports.ts";

/** An HTTP CONNECT proxy. Whatever host is asked for, it dials that port on loopback, so made-up names work. */
export async function startConnectProxy({ login }: { login?: `${string}:${string}` } = {}) {
  const tunnels: string[] = [];
  const server = createServer((_request, response) => response.writeHead(405).end());
  const sockets = trackSockets(server);
  server.on("connect", (request, client, head) => {
    if (login && request.headers["proxy-authorization"] !== `Basic ${Buffer.from(login).toString("base64")}`) {
      client.end("HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic\r\n\r\n");
      return;
    }
    const target = String(request.url);
    tunnels.push(target);
    let open = false;
    const upstream = connect(Number(target.split(":").at(-1)), "127.0.0.1", () => {
      open = true;
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      upstream.write(head);
      client.pipe(upstream).pipe(client);
    });
    upstream.on("error", () => (open ? client.destroy() : client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n")));
    client.on("close", () => upstream.destroy());
  });
  const url = `http://${login ? `${login}@` : ""}127.0.0.1:${await listen(server)}`;
  return { url, tunnels, stop: () => closeServer(server, sockets) };
}
