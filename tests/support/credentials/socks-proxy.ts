import { once } from "node:events";
import { connect, createServer } from "node:net";
import { closeServer, listen, trackSockets } from "../net/ports.ts";

/** A SOCKS5 proxy with no login. Whatever host is asked for, it dials that port on loopback. */
export async function startSocksProxy() {
  const ports: number[] = [];
  const server = createServer((client) => {
    const serve = async () => {
      await once(client, "data");
      client.write(Buffer.from([5, 0]));
      const [request] = await once(client, "data");
      const port = request.readUInt16BE(request.length - 2);
      ports.push(port);
      const upstream = connect(port, "127.0.0.1").on("error", () => client.destroy());
      client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      client
        .on("close", () => upstream.destroy())
        .pipe(upstream)
        .pipe(client);
    };
    client.on("error", () => client.destroy());
    serve().catch(() => client.destroy());
  });
  const sockets = trackSockets(server);
  return { url: `socks5://127.0.0.1:${await listen(server)}`, ports, stop: () => closeServer(server, sockets) };
}
