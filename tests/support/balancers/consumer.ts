import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Application } from "../juju/application.ts";
import type { Bag } from "../juju/relation.ts";
import type { Json } from "../openstack/http.ts";
import { ROOT } from "../paths.ts";

/** By name. `null` withdraws one. */
export type Requests = Record<string, Json>;
export type Library = ReturnType<typeof startLibrary>;

/** What Charmed Kubernetes asks for. */
export const EXTERNAL = {
  protocol: "tcp",
  port_mapping: { 443: 6443 },
  public: true,
  health_checks: [{ protocol: "http", port: 6443, path: "/livez" }],
};
export const INTERNAL = { ...EXTERNAL, port_mapping: { 6443: 6443 }, public: false };

/** The real loadbalancer-interface. It ends with its input, so also when this process dies. */
export function startLibrary() {
  const python = join(ROOT, ".tools/interfaces/bin/python");
  const child = spawn(python, ["-B", join(import.meta.dirname, "consumer.py")], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    /** Sends the requests if the provider is ready for them, and reads its responses. Throws if the library does. */
    async run(own: Bag, theirs: Bag, requests: Requests = {}): Promise<{ bag: Bag; responses: Json }> {
      child.stdin.write(`${JSON.stringify({ own, theirs, requests })}\n`);
      const result = JSON.parse((await lines.next()).value);
      if (result.failure) throw new Error(`loadbalancer-interface: ${result.failure}`);
      return result;
    },
    stop: () => void child.stdin.end(),
  };
}

/** Relates an application that speaks through the library, with one unit for each address. */
export async function relateConsumer(app: Application, library: Library, name: string, addresses: string[]) {
  const units = addresses.map((address) => ({ "ingress-address": address }));
  const remote = await app.relate("lb-consumers", { name, units });
  const run = (requests?: Requests) => library.run(remote.bag(name), remote.bag(app.name), requests);
  return Object.assign(remote, {
    async request(requests: Requests, settle = true) {
      const cleared = Object.fromEntries(Object.keys(remote.bag(name)).map((key) => [key, ""]));
      await remote.setApp({ ...cleared, ...(await run(requests)).bag }, { settle });
    },
    responses: async () => (await run()).responses,
  });
}
