import { connect, createServer, type Socket } from "node:net";
import { listen, trackSockets } from "../../tests/support/net/ports.ts";

export const ROUND_TRIP_MS = 20;
export const MEGABITS = 100;

/** A way to `url` on loopback that is as slow as a network. All connections share its bandwidth. */
export async function startSlowLink(url: string): Promise<{ url: string; stop: () => void }> {
  const [up, down] = [direction(), direction()];
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: Number(new URL(url).port), host: "127.0.0.1", noDelay: true });
    up(client, upstream);
    down(upstream, client);
  });
  const sockets = trackSockets(server);
  const stop = (): void => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { url: `https://127.0.0.1:${await listen(server)}`, stop };
}

function direction(): (from: Socket, to: Socket) => void {
  let freeAt = 0;
  let delivered = Promise.resolve();
  const carry = (bytes: number, deliver: () => void): void => {
    freeAt = Math.max(freeAt, performance.now()) + (bytes * 8) / (MEGABITS * 1000);
    const arrival = new Promise((resolve) => setTimeout(resolve, freeAt + ROUND_TRIP_MS / 2 - performance.now()));
    delivered = Promise.all([delivered, arrival]).then(deliver);
  };
  return (from, to) =>
    from
      .on("data", (chunk) => carry(chunk.length, () => to.write(chunk)))
      .on("close", () => carry(0, () => to.end()))
      .on("error", () => to.destroy());
}
