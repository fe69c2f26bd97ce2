import { createServer } from "node:http";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { DRIVER, LEASES, lead } from "../../support/programs/lease.ts";
import { probe, serve } from "./grpc.ts";
import { exit, inCluster, log, readFlags } from "./program.ts";

const CONNECT_MS = 30_000;

/** Waits for the plugin's socket. After 30 s a sidecar with `lastWords` gives up; the others wait for good. */
async function connect(socket: string, lastWords?: string) {
  const began = Date.now();
  for (let said = began; !(await probe(socket)); await sleep(1000)) {
    if (Date.now() - said >= 10_000) {
      log("I", `"Still connecting" address="unix://${socket}"`);
      said += 10_000;
    }
    if (lastWords && Date.now() - began >= CONNECT_MS) exit(1, "E", lastWords);
  }
}

function controller(name: string, flags: string, lastWords: string) {
  return async () => {
    const given = readFlags(`csi-address timeout leader-election ${flags}`);
    await connect(given["csi-address"], lastWords);
    await lead(inCluster(), LEASES[name], hostname(), 5000, () => exit(1, "E", '"Stopped leading"'));
  };
}

export const attacher = controller(
  "csi-attacher",
  "default-fstype",
  '"Failed to connect to the CSI driver" err="context deadline exceeded"',
);
export const provisioner = controller(
  "csi-provisioner",
  "default-fstype feature-gates extra-create-metadata",
  "context deadline exceeded",
);
export const resizer = controller(
  "csi-resizer",
  "handle-volume-inuse-error",
  '"Failed to create CSI client" err="failed to connect to CSI driver: context deadline exceeded"',
);
export const snapshotter = controller(
  "csi-snapshotter",
  "extra-create-metadata",
  "error connecting to CSI driver: context deadline exceeded",
);

export async function livenessProbe() {
  const { "csi-address": socket, "http-endpoint": endpoint = "0.0.0.0:9808" } = readFlags("csi-address http-endpoint");
  const [host, port] = endpoint.split(":");
  await connect(socket);
  createServer(async (_, response) => response.writeHead((await probe(socket)) ? 200 : 500).end())
    .on("error", () =>
      exit(0, "E", `"Failed to start http server" err="listen tcp ${endpoint}: bind: address already in use"`),
    )
    .listen(Number(port), host || "0.0.0.0");
}

export async function registrar() {
  const flags = readFlags("csi-address kubelet-registration-path");
  await connect(flags["csi-address"], '"Error connecting to CSI driver" err="context deadline exceeded"');
  await serve(`/registration/${DRIVER}-reg.sock`, {
    Registration: {
      GetInfo: () => ({
        type: "CSIPlugin",
        name: DRIVER,
        endpoint: flags["kubelet-registration-path"],
        supportedVersions: ["1.0.0"],
      }),
      NotifyRegistrationStatus({ pluginRegistered, error }) {
        const failed = '"Registration process failed with error, restarting registration container"';
        if (!pluginRegistered) exit(1, "E", `${failed} err=${JSON.stringify(error)}`);
      },
    },
  });
}
