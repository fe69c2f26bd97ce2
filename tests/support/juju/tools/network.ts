import type { Tool } from "./command.ts";
import { UsageError } from "./command.ts";

/** Of `network-get`, only the form without flags is modelled. */
export const NETWORK_TOOLS: Record<string, Tool> = {
  "network-get": {
    flags: "r|relation=",
    format: "smart",
    maxArgs: 1,
    run({ context: { app, unit }, args: [endpoint] }) {
      if (endpoint === undefined) throw new UsageError("no arguments specified");
      const bindings = [
        "juju-info",
        ...app.charm.endpoints,
        ...Object.keys(app.charm.metadata["extra-bindings"] ?? {}),
      ];
      if (!bindings.includes(endpoint)) throw new Error(`undefined for unit charm: endpoint "${endpoint}" not valid`);
      const addresses = [{ hostname: "", value: unit.address, cidr: "127.0.0.0/8" }];
      return {
        "bind-addresses": [{ "mac-address": "", "interface-name": "lo", addresses }],
        "egress-subnets": [`${unit.address}/32`],
        "ingress-addresses": [unit.address],
      };
    },
  },
  // It shows what was committed, and none of this hook's changes.
  "opened-ports": {
    flags: "endpoints",
    format: "smart",
    maxArgs: 0,
    run: ({ context, flags }) => [...context.unit.ports].sort().map((port) => (flags.endpoints ? `${port} (*)` : port)),
  },
};
