// docs/reference/harm.md sorts every setting. These tests keep it complete, and hold the rules against it.
import { describe, expect, test } from "vitest";
import { blocked, waiting } from "../../../../src/base/finding.ts";
import { cloudController } from "../../../../src/charm/components/cloud-controller/component.ts";
import { ALL_SECTIONS } from "../../../../src/charm/components/footprint.ts";
import { COMPONENTS } from "../../../../src/charm/components/list.ts";
import { harmFinding } from "../../../../src/charm/reconcile/decide/harms.ts";
import { podSpecOf } from "../../../../src/kube/objects.ts";
import type { Json } from "../../../support/cluster/api.ts";
import { decided, proven } from "../../../support/facts.ts";
import { CONTROLLER, CSI_NODES } from "../../../support/objects.ts";
import { rendered } from "../../../support/rendered.ts";
import { attachment, BALANCER_ID, service, volume } from "../../../support/users.ts";
import { options, read } from "../../project/declared.ts";

const [harmful, harmless] = read("docs/reference/harm.md")
  .split(/^## .*/m)
  .slice(1, 3)
  .map((part) => [...part.matchAll(/`([\w-]+)`/g)].map(([, name]) => name));
const KEYS = Object.entries(ALL_SECTIONS).flatMap(([section, { keys, named }]) =>
  section === "Global" || named ? [] : Object.entries(keys).map(([key, type]) => ({ section, key, type })),
);

const node = (name: string, more: Json = {}, isReady = true) => ({
  metadata: { name, labels: { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux" } },
  spec: { providerID: `openstack:///${name}`, ...more },
  status: { conditions: [{ type: "Ready", status: isReady ? "True" : "Unknown" }] },
});
const nodes = [node("a"), node("b")];
const LB = "loadbalancer.openstack.org";
const users = [
  service("web", { [BALANCER_ID]: "1" }),
  service("inner", { [BALANCER_ID]: "2", "service.beta.kubernetes.io/openstack-internal-load-balancer": "true" }),
  service("old", { [`${LB}/proxy-protocol`]: "true", [`${LB}/class`]: "dmz" }),
  { ...service("pending"), status: {} },
  volume("data"),
  volume("quick", { storageClassName: "fast" }),
  volume("theirs", { storageClassName: "other", csi: { driver: "example.com" } }),
  attachment("data", "b"),
];
const conf = (text: string) => ({ "extra-cloud-conf": text });
const args = (container: string, ...flags: string[]) => ({ "extra-args": JSON.stringify({ [container]: flags }) });
const ROUTES = { ...conf("[Route]\nrouter-id = r"), ...args(CONTROLLER, "--cluster-cidr=10.1.0.0/16") };
const running = await proven();

async function atStake(config: Json, before?: Json) {
  const { harms, facts } = await decided({ live: before ? await proven(before) : running, config, users, nodes });
  expect(facts.inputs.findings).toEqual([]);
  return harms.map(
    ({ input, effect, objects, isReversible }) =>
      `${input}: ${effect}${isReversible ? "" : " for good"}: ${objects.map((id) => id.replace(/.*\//, "")).join(" ")}`,
  );
}

test("the table has every option, every key of cloud.conf, and every flag that we set", async () => {
  const all = await rendered(Object.fromEntries(COMPONENTS.map(({ enabledBy }) => [enabledBy, true])));
  const flags = Object.values(all).flatMap((it) => (podSpecOf(it).containers ?? []).flatMap(({ args = [] }) => args));
  const names = [
    ...Object.keys(options),
    ...KEYS.map(({ key }) => key),
    ...flags.flatMap((it) => it.match(/^--[\w-]+/) ?? []),
  ];
  const sorted = [...harmful, ...harmless, ...Object.keys(ALL_SECTIONS.Global.keys)];
  expect([...new Set(names)].filter((name) => !sorted.includes(name))).toEqual([]);
});

test.each(KEYS.filter(({ key }) => key !== "router-id"))(
  "$key is as harmful as the table says, both ways",
  async ({ section, key, type }) => {
    const value = Array.isArray(type)
      ? (type.at(-2) ?? type[0])
      : ({ boolean: `${key !== "enabled"}`, number: "3", duration: "3s" }[type] ?? "x");
    const config = conf(`[${section}]\n${key} = ${value}`);
    const counts = [await atStake(config), await atStake({}, config)].map(({ length }) => length);
    // Without its line, create-monitor stays as it runs.
    const isOneWay = key === "enabled" || key === "create-monitor";
    expect(counts).toEqual(harmful.includes(key) ? [1, isOneWay ? 0 : 1] : [0, 0]);
  },
);

test.each([
  [{ "internal-lb": true }, undefined, "internal-lb: 2 Services would lose their public address for good: old web"],
  [{}, { "internal-lb": true }, "internal-lb: 2 Services would lose their privacy: old web"],
  [
    conf("[LoadBalancer]\ninternal-lb = yes"),
    undefined,
    "extra-cloud-conf: 2 Services would lose their public address for good: old web",
  ],
  [
    { "manage-security-groups": true },
    undefined,
    "manage-security-groups: 3 Services could lose traffic: inner old web",
  ],
  [{ "cluster-name": "blue" }, undefined, "cluster-name: 1 Service would lose its load balancer for good: old"],
  [{ "lb-enabled": false }, undefined, "lb-enabled: 3 Services would lose their controller: inner old web"],
  [
    { "enable-cloud-controller": false },
    undefined,
    "enable-cloud-controller: 3 Services would lose their controller: inner old web",
  ],
  [
    args(CONTROLLER, "--controllers=*,-service-lb-controller"),
    undefined,
    "extra-args: 3 Services would lose their controller: inner old web",
  ],
  [args(CONTROLLER, "--kubeconfig=/x"), undefined, "extra-args: 3 Services would lose their controller: inner old web"],
  [{}, conf('[LoadBalancerClass "dmz"]\nfloating-subnet = x'), "extra-cloud-conf: 1 Service could lose traffic: old"],
  [{}, ROUTES, "extra-cloud-conf: 2 nodes would lose their pods' route: a b"],
  [{ "enable-cinder-csi": false }, undefined, "enable-cinder-csi: 2 volumes would lose their driver: data quick"],
  [
    args("csi-node/cinder-csi-plugin", "--provide-node-service=false"),
    undefined,
    "extra-args: 2 volumes would lose their driver: data quick",
  ],
  [
    { "node-selector": "kubernetes.io/hostname=a" },
    undefined,
    "node-selector: 1 attached volume would lose its driver: data",
  ],
  [
    {
      patches: JSON.stringify({
        kind: "DaemonSet",
        metadata: { name: CSI_NODES },
        spec: { template: { spec: { nodeSelector: { gpu: "yes" } } } },
      }),
    },
    undefined,
    "patches: 1 attached volume would lose its driver: data",
  ],
  [{}, { "storage-classes": "[{name: fast}]" }, "storage-classes: 1 volume would lose its class: quick"],
])("%j after %j", async (config, before, harm) => {
  expect(await atStake(config, before)).toEqual([harm]);
});

test.each([
  [{ "node-selector": "kubernetes.io/hostname=b" }, undefined],
  [{}, { "storage-classes": "[{name: unused}]" }],
  [{ "lb-provider": "amphora" }, undefined],
  [conf("[LoadBalancer]\ninternal-lb = true"), { "internal-lb": true }],
  [ROUTES, undefined],
  [
    {
      "reclaim-policy": "Retain",
      topology: false,
      "log-verbosity": 4,
      "floating-network-id": "x",
      "storage-release": "1.31",
    },
    undefined,
  ],
])("%j after %j takes nothing", async (config, before) => {
  expect(await atStake(config, before)).toEqual([]);
});

describe("consent", () => {
  const scene = { live: running, config: { "internal-lb": true }, users };

  test("covers that change, with whatever harmless one comes with it, and no other", async () => {
    const outcomes = { consents: (await decided(scene)).harms.map(({ key }) => key) };
    const after = async (config: Json) =>
      (await decided({ ...scene, config: { ...scene.config, ...config }, outcomes })).outline[0];
    expect([
      await after({}),
      await after({ "log-verbosity": 4 }),
      await after({ "manage-security-groups": true }),
    ]).toEqual(["apply", "apply", "keep settings: harmful-change"]);
  });

  test("is needed for what we may not list, and waits for a list that fails", async () => {
    const finding = async (fault: Json) => {
      const { harms, facts, outline } = await decided({ ...scene, users: fault });
      const { severity, message } = harmFinding(harms[0], facts);
      return [outline[0], severity, message];
    };
    const held = "keep settings: harmful-change";
    expect(await finding(blocked("ApiRefused", "403"))).toEqual([
      held,
      "blocked",
      expect.stringContaining("Services that we may not list"),
    ]);
    expect(await finding(waiting("ApiUnreachable", "down"))).toEqual([
      held,
      "waiting",
      "internal-lb waits for a list of what it affects: down",
    ]);
  });

  test.each([{ "internal-lb": true }, { "enable-cloud-controller": false }])(
    "is not needed for a new password while %j is held",
    async (held) => {
      const { components } = await decided({ ...scene, config: { ...held, password: "new" } });
      const { kind, record } = components.get(cloudController);
      expect([kind, record.current.access.login.password]).toEqual(["keep", "new"]);
    },
  );
});

describe("the loop that deletes nodes", () => {
  const lacking = (...absent: string[]) => ({ cloud: { nodes: { asked: 2, unknown: 0, unknownNames: [], absent } } });
  const flagIn = (live: Json[]) =>
    podSpecOf(
      live.find(({ kind, metadata }) => kind === "DaemonSet" && metadata.name === CONTROLLER),
    ).containers[0].args.filter((it) => it.startsWith("--controllers"));
  const flag = async (scene: Json) => flagIn((await decided({ live: running, nodes, ...scene })).live);
  const OFF = ["--controllers=*,-cloud-node-lifecycle"];

  test.each([
    ["Nova knows every node", lacking(), []],
    ["a Ready node has no server", lacking("b"), OFF],
    ["a dead node has none", { ...lacking("b"), nodes: [node("b", {}, false)] }, []],
    ["one without a provider id has none", { ...lacking("b"), nodes: [node("b", { providerID: undefined })] }, []],
    [
      "the same before v1.32",
      { ...lacking("b"), nodes: [node("b", { providerID: undefined })], config: { "manager-release": "1.31" } },
      OFF,
    ],
    [
      "a new project is not checked",
      { stored: null, config: { "verify-credentials": false, "project-name": "other" } },
      OFF,
    ],
    ["a new password is not checked", { stored: null, config: { "verify-credentials": false, password: "new" } }, []],
    [
      "the operator lists the loops",
      {
        ...lacking("b"),
        config: args(CONTROLLER, "--controllers=cloud-node-lifecycle-controller,service", "--controllers=cloud-node"),
      },
      ["--controllers=service,cloud-node,-cloud-node-lifecycle"],
    ],
  ])("when %s", async (_, scene, expected) => {
    expect(await flag(scene)).toEqual(expected);
  });

  test("stays off, Ready or not, until the node is gone or known", async () => {
    const live = await proven({}, running, { nodes, ...lacking("b") });
    const dead = [node("a"), node("b", {}, false)];
    expect([
      await flag({ live, nodes: dead, ...lacking("b") }),
      await flag({ live, nodes: dead, config: { "verify-credentials": false } }),
      await flag({ live, nodes: dead, ...lacking() }),
      await flag({ live, nodes: [node("a")], ...lacking("b") }),
    ]).toEqual([OFF, OFF, [], []]);
  });
});

test("monitors are on after a fresh start, and otherwise stay as they run", async () => {
  const hasMonitors = (live: Json[]) =>
    /create-monitor = "?true/.test(
      atob(live.find(({ metadata }) => metadata.name === "cloud-config").data["cloud.conf"]),
    );
  const fresh = await proven({}, [], { observed: { freshStarts: [cloudController.name] } });
  const off = await proven(conf("[LoadBalancer]\ncreate-monitor = false"), fresh);
  expect([fresh, await proven({}, fresh), running, off, await proven({}, off)].map(hasMonitors)).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);
});
