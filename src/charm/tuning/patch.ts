import { isDeepStrictEqual } from "node:util";
import { invalidOption } from "../../base/finding.ts";
import { isMapping } from "../../base/json.ts";
import { sanitize, shownName } from "../../base/redact.ts";
import { nearest } from "../../base/text.ts";
import { podSpecOf, shortName } from "../../kube/objects.ts";
import { strategicMerge } from "../../kube/strategic-merge.ts";
import type { Container, KubeObject } from "../../kube/types.ts";
import { WORKLOADS } from "../components/footprint.ts";
import { CLOUD_CONFIG } from "../names.ts";
import type { Patch } from "./read.ts";
import { lostRight } from "./rights.ts";

const OWNERS_KEY = /(^|\.)juju\.io\/|^cdk-addons$/;
/** The arguments and variables that say which file a program reads, which cluster it serves, and that it elects a leader. */
const ESSENTIAL_ARGUMENT = /^(\/bin\/|--?(cloud-config|cluster|leader-elect(ion)?(=|$|-resource|-namespace)))/;
const ESSENTIAL_VARIABLES = ["CLOUD_CONFIG", "CLUSTER_NAME"];

/** What a patch may not change. `view` picks it from an object, given that object as it was before the patch. */
type Guard = readonly [what: string, cure: string, view: (object: KubeObject, ours: KubeObject) => unknown];

const REPLICAS = "its replicas";
const LEAVE = "leave that out";
const GUARDS: readonly Guard[] = [
  ["what marks it as ours", LEAVE, (it) => [ownersKeys(it.metadata), ownersKeys(at(it, "spec.template.metadata"))]],
  [
    "its identity",
    LEAVE,
    ({ metadata: { labels: _labels, annotations: _annotations, ...rest }, provisioner, driver }) => [
      rest,
      provisioner,
      driver,
    ],
  ],
  [
    "its selector",
    LEAVE,
    (it, ours) => [
      at(it, "spec.selector"),
      Object.keys(at(ours, "spec.selector.matchLabels") ?? {}).map((key) =>
        at(it, "spec.template.metadata.labels", key),
      ),
    ],
  ],
  [REPLICAS, LEAVE, (it) => at(it, "spec.replicas")],
  [
    "how it proves a rollout",
    LEAVE,
    (it) => ["minReadySeconds", "paused", "updateStrategy.type"].map((path) => at(it, `spec.${path}`)),
  ],
  ["what a container of ours runs", "use images or extra-args", (it, ours) => eachContainer(it, ours, programOf)],
  [
    "the configuration that its pods read",
    "use extra-cloud-conf",
    (it, ours) => [
      podSpecOf(it).volumes?.filter(({ name }) => isConfigVolume(ours, name)),
      eachContainer(it, ours, configOf),
    ],
  ],
];

export function isPatchOf({ kind, metadata }: KubeObject, patch: Patch): boolean {
  return kind.toLowerCase() === patch.kind && metadata.name === patch.name;
}

export function patched(object: KubeObject, patches: readonly Patch[]): KubeObject {
  const own = patches.filter((patch) => isPatchOf(object, patch));
  if (own.length === 0) return object;
  const where = `patches (${shortName(object)})`;
  const refuse = (fault: string): never => {
    throw invalidOption(where, sanitize(fault, 80), "correct it");
  };
  const result = own.reduce((merged, { fields }) => strategicMerge(merged, fields, refuse) as KubeObject, object);
  const broken = GUARDS.find(([, , view]) => !isDeepStrictEqual(view(result, object), view(object, object)));
  const option =
    broken?.[0] === REPLICAS && WORKLOADS.find(({ name }) => name === object.metadata.name)?.replicasOption;
  if (broken) throw invalidOption(where, `it changes ${broken[0]}`, option ? `use ${option}` : broken[1]);
  const lost = lostRight(object, result);
  if (lost)
    throw invalidOption(where, `it takes away ${lost}`, "a patch replaces the whole list, so repeat what is there");
  const unknown = podSpecOf(result).containers?.find(({ image }) => typeof image !== "string");
  const names = podSpecOf(object).containers?.map(({ name }) => name) ?? [];
  if (unknown)
    throw invalidOption(
      where,
      `no container ${shownName(`${unknown.name}`)}`,
      `did you mean ${nearest(`${unknown.name}`, names)}?`,
    );
  return result;
}

function at(value: unknown, path: string, ...keys: string[]): object | undefined {
  return [...path.split("."), ...keys].reduce((inner, key) => (isMapping(inner) ? inner[key] : undefined), value) as
    | object
    | undefined;
}

function ownersKeys(metadata: unknown): unknown {
  return ["labels", "annotations"].map((field) =>
    Object.entries(at(metadata, field) ?? {}).filter(([key]) => OWNERS_KEY.test(key)),
  );
}

function eachContainer(object: KubeObject, ours: KubeObject, view: (container: Container) => unknown): unknown {
  const twinOf = ({ name }: Container): Container | undefined =>
    podSpecOf(object).containers?.find((it) => it.name === name);
  return podSpecOf(ours)
    .containers?.map(twinOf)
    .map((twin) => twin && view(twin));
}

function programOf({ command, args }: Container): unknown {
  return [command, args?.filter((argument) => ESSENTIAL_ARGUMENT.test(argument))];
}

function configOf({ env = [], volumeMounts = [] }: Container): unknown {
  return [
    env.filter(({ name }) => ESSENTIAL_VARIABLES.includes(name)),
    volumeMounts.filter(({ mountPath }) => /^\/etc\/config(\/|$)/.test(mountPath)),
  ];
}

function isConfigVolume(ours: KubeObject, name: string): boolean {
  return podSpecOf(ours).volumes?.find((it) => it.name === name)?.secret?.secretName === CLOUD_CONFIG;
}
