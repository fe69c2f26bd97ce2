import { describe, expect, test } from "vitest";
import type { BalancerStates } from "../../../../src/charm/provides/load-balancers/requests.ts";
import {
  readRequestedBalancers,
  withLeavingConsumers,
} from "../../../../src/charm/provides/load-balancers/requests.ts";
import type { Options } from "../../../../src/charm/spec/options.ts";
import type { Model } from "../../../../src/framework/model.ts";

const PREFIX = "openstack-integrator-abc";
const OPTIONS = {
  balancer: { subnet: "", floatingNetwork: "public", port: 443 },
  cloud: { lbMethod: "ROUND_ROBIN", manageSecurityGroups: false },
} as Options;
const API = { protocol: "tcp", port_mapping: { 443: 6443 } };
const WEB = { protocol: "http", port_mapping: { 80: 8080 } };

interface Situation {
  hook?: string;
  /** Consumers by relation number. */
  related?: Record<number, string>;
  request?: unknown;
  joined?: number[];
  /** What goal-state shows of each unit, by its number. */
  planned?: string[];
}

function modelOf({ hook = "config-changed", related = { 1: "a" }, request = API, joined = [0], planned }: Situation) {
  const relations = Object.entries(related).map(([id, name]) => ({
    id: `lb-consumers:${id}`,
    remoteApplication: name,
    remoteUnits: joined.map((unit) => `${name}/${unit}`),
    read: (owner: string) =>
      owner === name ? { request_r: JSON.stringify(request) } : { "ingress-address": `10.0.0.1${owner.at(-1)}` },
  }));
  return {
    environment: { modelUuid: "1-2-abc", event: { name: hook } },
    relations: (endpoint: string) => (endpoint === "lb-consumers" ? relations : []),
    plannedRemoteUnits: (_: string, name: string) =>
      planned?.map((life, unit) => ({ name: `${name}/${unit}`, leaving: life === "dying" })),
  } as unknown as Model;
}

const demandsIn = (situation: Situation, records: BalancerStates = {}) =>
  readRequestedBalancers(modelOf(situation), OPTIONS, records);
const servedFor = (request: unknown) => demandsIn({ request })[0].served;

describe("a request", () => {
  test.for([
    ["text", undefined, "it is not a JSON object"],
    [{ protocol: "tcp" }, undefined, "must have required property 'port_mapping'"],
    [{ ...API, protocol: "sctp" }, "protocol", "protocol must be one of tcp, udp, http, https"],
    [{ ...API, port_mapping: {} }, "port_mapping", "port_mapping must NOT have fewer than 1 properties"],
    [{ ...API, port_mapping: { 443: 0 } }, "port_mapping", "port_mapping.443 must be >= 1"],
    [{ ...API, port_mapping: { 70000: 1 } }, "port_mapping", "a front port is over 65535"],
    [{ ...API, tls_termination: true }, "tls_termination", "TLS termination is not supported"],
    [{ ...API, backends: ["node-1"] }, "backends", "every backend must be an IP address"],
    [{ ...WEB, health_checks: [{ protocol: "udp" }] }, "health_checks", "a UDP check needs a UDP balancer"],
    [
      { ...WEB, health_checks: [{ protocol: "http", path: "up" }] },
      "health_checks",
      "a check's path must start with / and hold no blank",
    ],
    [
      { ...API, algorithm: ["random"] },
      "algorithm",
      "the algorithm must be one of ROUND_ROBIN, LEAST_CONNECTIONS, SOURCE_IP, SOURCE_IP_PORT",
    ],
  ])("%j is refused", ([request, field, fault]) => {
    expect(servedFor(request)).toEqual({ objection: { field, fault } });
  });

  const monitor = { delay: 30, timeout: 10, max_retries: 3 };
  test.for([
    [{ ...API, public: false }, { floatingNetwork: "" }],
    [
      { ...API, algorithm: ["random", "source_ip"], sticky: true },
      { algorithm: "SOURCE_IP", sticky: true },
    ],
    [
      { ...API, health_checks: [{ protocol: "http", port: 6443, path: "/livez" }] },
      { frontends: [{ protocol: "HTTPS", monitor: { type: "TLS-HELLO" }, members: [{ address: "10.0.0.10" }] }] },
    ],
    [
      { ...WEB, port_mapping: { 80: 8080, 443: 8443 }, backends: ["::2", "::1", "::2"] },
      {
        frontends: [
          { suffix: "-80", protocol: "HTTP", monitor: { type: "TCP", ...monitor } },
          { suffix: "", members: ["::1", "::2"].map((address) => ({ address, port: 8443 })) },
        ],
      },
    ],
    [
      { ...WEB, health_checks: [{ protocol: "http", port: 9000, path: null, interval: 4, retries: 99 }] },
      { frontends: [{ monitorPort: 9000, monitor: { url_path: "/", delay: 4, timeout: 4, max_retries: 10 } }] },
    ],
    [{ ...API, protocol: "udp" }, { frontends: [{ protocol: "UDP", monitor: { type: "UDP-CONNECT", ...monitor } }] }],
  ])("%j is served", ([request, layout]) => {
    expect(servedFor(request)).toMatchObject({ layout });
  });
});

test.for<[string, Situation, boolean]>([
  ["all have joined", { joined: [0, 1], planned: ["active", "active"] }, true],
  ["one is being removed", { joined: [1], planned: ["dying", "active"] }, true],
  ["one has left a relation that ends, or has yet to join", { joined: [1], planned: ["active", "active"] }, false],
  ["all are being removed", { joined: [1], planned: ["dying", "dying"] }, false],
  ["the consumer is in another model", { hook: "lb-consumers-relation-departed" }, false],
  ["the same, beside a local consumer", { hook: "lb-consumers-relation-departed", planned: [] }, false],
  ["the same, once no relation hook is due", { hook: "update-status" }, true],
  ["the request names its backends", { request: { ...API, backends: ["10.0.0.1"] } }, true],
])("members may be removed, or not, when %s", ([, situation, isWhole]) => {
  expect(demandsIn(situation)[0].isWhole).toBe(isWhole);
});

const record = (relation: number, consumer: string, fate?: "kept" | "consumer-leaving") => ({
  relation: `lb-consumers:${relation}`,
  consumer,
  request: "r",
  fate,
});

test.for<[string, Situation["related"], object, string[]]>([
  ["the first consumer gets the earlier charm's name", { 1: "a", 2: "b" }, {}, ["r", "r-b"]],
  ["a name is never handed on", { 2: "b" }, { r: record(1, "a", "kept") }, ["r-b"]],
  ["a longer name stays when the plain one is free", { 2: "b" }, { "r-b": record(2, "b") }, ["r-b"]],
  ["a consumer that relates again gets its own", { 5: "b", 6: "a" }, { r: record(1, "a", "kept") }, ["r-b", "r"]],
  ["one consumer can ask over several relations", { 1: "a", 2: "a", 3: "a" }, {}, ["r", "r-a", "r-a-3"]],
  ["and each keeps its own when another ends", { 2: "a" }, { r: record(1, "a"), "r-a": record(2, "a") }, ["r-a"]],
])("%s", ([, related, known, names]) => {
  const records = Object.fromEntries(Object.entries(known).map(([name, value]) => [`${PREFIX}-${name}`, value]));
  expect(demandsIn({ related }, records).map(({ name }) => name)).toEqual(names.map((name) => `${PREFIX}-${name}`));
});

test.for<[string, Situation, "consumer-leaving" | undefined, "consumer-leaving" | undefined]>([
  ["all its units are dying", { planned: ["dying", "dying"] }, undefined, "consumer-leaving"],
  ["they were, and are gone with the relation", { related: {} }, "consumer-leaving", "consumer-leaving"],
  ["they were, and are gone before the last hooks", { planned: [] }, "consumer-leaving", "consumer-leaving"],
  ["one unit stays", { planned: ["dying", "active"] }, "consumer-leaving", undefined],
  ["the relation outlives its last unit", { hook: "update-status", planned: [] }, "consumer-leaving", undefined],
  ["it is unrelated", { related: {}, planned: ["active"] }, undefined, undefined],
  ["Juju shows none of its units", { related: {} }, undefined, undefined],
])("a consumer counts as being removed, or not, when %s", ([, situation, before, after]) => {
  const records = withLeavingConsumers(modelOf(situation), { name: record(1, "a", before) });
  expect(records.name.fate).toBe(after);
});
