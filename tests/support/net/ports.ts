import { randomInt } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";

export async function listen(server: Server, port = 0) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

async function unusedPort(from: number, to: number) {
  for (;;) {
    const server = createServer();
    const port = await listen(server, randomInt(from, to)).catch(() => undefined);
    if (port) return new Promise<number>((resolve) => server.close(() => resolve(port)));
  }
}

// Both ranges lie below the kernel's ephemeral ports, so no outgoing connection takes one meanwhile.
export const freePort = () => unusedPort(12_000, 30_000);

/** A loopback port that refuses connections. */
export const closedPort = () => unusedPort(30_000, 32_768);

/** The server's open TCP connections, kept current. */
export function trackSockets(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
  });
  return sockets;
}

export async function closeServer(server: Server, sockets: Set<Socket>) {
  const closed = new Promise((resolve) => server.close(resolve));
  for (const socket of sockets) socket.destroy();
  await closed;
}
