import { rmSync } from "node:fs";
import { promisify } from "node:util";
import { credentials, loadPackageDefinition, Server, ServerCredentials } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import type { Json } from "../../support/cluster/api.ts";

const packages: Json = loadPackageDefinition(loadSync(["/stand-ins/csi.proto", "/stand-ins/registration.proto"]));
const SERVICES = { ...packages.csi.v1, ...packages.pluginregistration };

type Handlers = Record<string, (request: Json) => unknown>;

export async function serve(socket: string, services: Record<string, Handlers>) {
  const server = new Server();
  for (const [name, handlers] of Object.entries(services)) {
    const methods = Object.entries(handlers).map(([method, handle]) => [
      method,
      ({ request }: Json, answer: Json) => answer(null, handle(request) ?? {}),
    ]);
    server.addService(SERVICES[name].service, Object.fromEntries(methods));
  }
  rmSync(socket, { force: true });
  await promisify(server.bindAsync.bind(server))(`unix://${socket}`, ServerCredentials.createInsecure());
}

/** Whether the plugin behind this socket answers now. */
export async function probe(socket: string) {
  const client = new SERVICES.Identity(`unix://${socket}`, credentials.createInsecure(), {
    "grpc.use_local_subchannel_pool": 1,
  });
  const error = await new Promise((resolve) => client.Probe({}, { deadline: Date.now() + 5000 }, resolve));
  client.close();
  return !error;
}
