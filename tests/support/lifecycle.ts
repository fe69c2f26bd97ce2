import { execFile } from "node:child_process";
import { createServer, request } from "node:https";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { listAll } from "./former-owners.ts";
import { nextHook } from "./juju/resolver.ts";
import type { Unit } from "./juju/unit.ts";
import { closeServer, freePort, listen, trackSockets } from "./net/ports.ts";
import { binary } from "./paths.ts";
import type { World } from "./world.ts";

/** `Kind/name` of every object that carries the application's label, and of every pod. */
export async function remains(w: World) {
  const pods = (await w.api.list("Pod")).map((pod) => ({ ...pod, kind: "Pod" }));
  const objects = await listAll(w, "juju.io/application=openstack-integrator");
  return [...objects, ...pods].map(({ kind, metadata }) => `${kind}/${metadata.name}`).sort();
}

/** What the charm logged in `stop` and `remove`, without its line for each write and the one that points to the cloud. */
export function removalLog({ juju }: World) {
  return juju.debugLog
    .filter(({ during }) => during === "stop" || during === "remove")
    .filter(({ message }) => !/: removal$|, for load balancer |^users' volumes and load balancers stay/.test(message))
    .map((it) => `${it.level} ${it.message}`);
}

/** Runs a leaving unit's hooks until `stop` is next. */
export async function runUntilStop(unit: Unit) {
  while (nextHook(unit)?.name !== "stop") unit.app.juju.check(unit, await unit.step());
}

/** Runs a command line as the cluster's administrator would. */
export async function shell({ cluster }: World, command: string) {
  const env = {
    PATH: `${dirname(binary("kubectl"))}:${process.env.PATH}`,
    KUBECONFIG: cluster.file("rig.kubeconfig"),
    KUBECACHEDIR: cluster.file("cache"),
  };
  return (await promisify(execFile)("/bin/bash", ["--norc", "-ec", command], { env })).stdout;
}

/** A way to the API server on which its clock is ahead, since a deletionTimestamp cannot be backdated. */
export async function startLaterClock({ cluster }: World, aheadMs: number) {
  const server = createServer(cluster.authority.issue(), (incoming, response) => {
    const { host: _host, ...headers } = incoming.headers;
    const upstream = request(
      cluster.url + incoming.url,
      { method: incoming.method, headers, ca: cluster.ca },
      (reply) => {
        const date = new Date(Date.now() + aheadMs).toUTCString();
        reply.pipe(response.writeHead(Number(reply.statusCode), { ...reply.headers, date }));
      },
    );
    incoming.pipe(upstream.on("error", () => response.destroy()));
  });
  const sockets = trackSockets(server);
  const url = `https://127.0.0.1:${await listen(server, await freePort())}`;
  return { kubeconfig: cluster.kubeconfigFor({ token: cluster.token }, url), stop: () => closeServer(server, sockets) };
}
