import type { Finding } from "../../base/finding.ts";
import { invalidOption } from "../../base/finding.ts";
import { isPort, oneOf } from "../../base/option-values.ts";
import type { ProxySettings } from "../../base/proxy.ts";
import { attempt, findingsOf, type Result, unwrap } from "../../base/result.ts";
import type { Model } from "../../framework/index.ts";
import type { ClusterAccess } from "../../kube/access.ts";
import type { Requirement } from "../../kube/types.ts";
import { cloudSettings } from "../../openstack/cloud-conf.ts";
import { type Credentials, mergeCredentials } from "../../openstack/credentials.ts";
import { readExtraSettings } from "../../openstack/extra-settings.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import { isGlobal } from "../../openstack/gcfg.ts";
import type { ClusterOffer } from "../../relations/kube-control.ts";
import { type NamedClass, requireDistinct } from "../components/class-list.ts";
import type { Component, ComponentSpec } from "../components/component.ts";
import { ALL_SECTIONS } from "../components/footprint.ts";
import { COMPONENTS } from "../components/list.ts";
import { NEWEST_RELEASE } from "../components/releases.ts";
import type { Config } from "../generated/config.ts";
import type { State, Step } from "../state/state.ts";
import type { Tuning } from "../tuning/read.ts";
import { sampleObjects } from "../tuning/sample.ts";
import { requireKnownTargets, tuned } from "../tuning/tune.ts";
import { configuredAccess, offeredAccess } from "./cluster-access.ts";
import { credentialSources, isModelsPassword } from "./credential-sources.ts";
import { readKubeControl } from "./kube-control.ts";
import { selectedNodes } from "./label-selector.ts";
import { type Options, proxyOf, readOptions, registryOf } from "./options.ts";

/** How to log in to the cloud. */
export interface CloudAccess {
  readonly credentials: Credentials;
  readonly proxy: ProxySettings | undefined;
}

export type OptionValues = Readonly<Record<string, string | number | boolean | null>>;

/** The options that shape the objects of every component. */
const SHARED_OPTIONS = [
  "image-registry",
  "cluster-name",
  "controller-node-selector",
  "node-selector",
  "extra-cloud-conf",
  "web-proxy-enable",
  "images",
  "image-pull-secrets",
  "extra-args",
  "log-verbosity",
  "tolerations",
  "patches",
];

/** The options that shape a component's objects, without the login. */
export function optionsOf({ releaseOption, options = [] }: Component): string[] {
  return [...SHARED_OPTIONS, releaseOption, ...options];
}

/** All that the operator asks for. It exists only when all of it is valid. */
export interface Spec extends CloudAccess {
  readonly options: Options;
  /** The enabled components, each with its own options. */
  readonly components: ReadonlyMap<Component, ComponentSpec>;
  /** The options that shape objects, as they were typed. They are only for naming what changed. */
  readonly typed: OptionValues;
  /** All of cloud.conf. */
  readonly settings: readonly Setting[];
  /** The part of it that extra-cloud-conf gives, without the login. */
  readonly extraSettings: readonly Setting[];
  /** Nova's zones, once the cloud has been checked. */
  readonly serverZones?: readonly string[];
  /** By the key of a need, what that check has found for it. */
  readonly cloudIds?: Readonly<Record<string, string>>;
}

/** The options that say how the charm itself behaves. They hold even while another option is invalid. */
export interface Controls {
  readonly isPaused: boolean;
  readonly watches: boolean;
  readonly verifiesCredentials: boolean;
  readonly onFailedRollout: Result<"rollback" | "hold">;
  readonly onRemove: Result<"delete" | "keep">;
  readonly metricsPort: Result<number>;
  /** The nodes that are judged. An invalid selector selects all. */
  readonly nodes: readonly Requirement[];
}

/** What kube-control adds to the options. */
export type KubeControlOffer = Pick<ClusterOffer, "clusterTag" | "registry" | "taints">;

/** The options, secrets and relation data of one hook, read and checked once. Nothing after this reads raw config. */
export interface Inputs {
  /** What is wrong with them. */
  readonly findings: readonly Finding[];
  /** Remarks that do not stand in the way of `active`. */
  readonly notes: readonly string[];
  readonly controls: Controls;
  readonly spec: Spec | undefined;
  /** The options alone, for what needs no credentials. */
  readonly options: Result<Pick<Spec, "options" | "components">>;
  /** Removal needs these two even when the spec is invalid. */
  readonly cloudAccess: Result<CloudAccess>;
  readonly proxy: ProxySettings | undefined;
  /** Unset if kube-control's data is bad. */
  readonly kubeControl: KubeControlOffer | undefined;
  /** Whether the operator has pointed us at a cluster, even if we cannot reach it yet. */
  readonly hasCluster: boolean;
  readonly clusterAccess: readonly ClusterAccess[];
}

export function enabledComponents(config: Config): Component[] {
  return COMPONENTS.filter((component) => config[component.enabledBy] === true);
}

/** A fault in the inputs for the cluster never holds back those for the cloud, or the other way round. */
export function readInputs(model: Model, config: Config, state: State): { readonly inputs: Inputs } & Step {
  const controls = readControls(config);
  const options = attempt(() => readAllOptions(config, controls));
  const proxy = attempt(() => proxyOf(config, model.environment.proxy));
  const cloud = attempt(() => ({ proxy: unwrap(proxy), ...readCredentials(model, config) }));

  const [relation] = model.relations("kube-control");
  const sent = relation && attempt(() => readKubeControl(relation, model.environment.unit, state.notes.kubeControl));
  const offer = sent?.value?.offer;
  const kubeControl = offer && attempt(() => checkedOffer(offer, options.value?.options));
  const access = attempt(() => {
    const configured = configuredAccess(model, config);
    if (configured) return [configured];
    return offer ? offeredAccess(model, offer) : [];
  });

  const spec = options.value &&
    cloud.value && {
      ...options.value,
      credentials: cloud.value.credentials,
      proxy: cloud.value.proxy,
      extraSettings: cloud.value.extra.filter((it) => !isGlobal(it)),
      settings: cloudSettings(cloud.value.credentials, options.value.ownSettings, cloud.value.extra, ALL_SECTIONS),
    };
  const inputs = {
    findings: findingsOf(options, cloud, sent, kubeControl, access),
    notes: cloud.value?.notes ?? [],
    controls,
    spec,
    options,
    cloudAccess: cloud,
    proxy: proxy.value,
    kubeControl: relation ? kubeControl?.value : {},
    hasCluster: relation !== undefined || access.value?.length !== 0,
    clusterAccess: access.value ?? [],
  };
  return { inputs, change: sent?.value ? { notes: { kubeControl: sent.value.secretIds } } : {} };
}

function readControls(config: Config): Controls {
  return {
    isPaused: config.paused,
    watches: config.watch,
    verifiesCredentials: config["verify-credentials"],
    onFailedRollout: attempt(() =>
      oneOf("on-failed-rollout", config["on-failed-rollout"].trim() || "rollback", ["rollback", "hold"]),
    ),
    onRemove: attempt(() => oneOf("on-remove", config["on-remove"], ["delete", "keep"])),
    metricsPort: attempt(() => {
      const port = config["metrics-port"];
      if (isPort(port)) return port;
      throw invalidOption("metrics-port", `${port} is not a port`, "use 1 to 65535");
    }),
    nodes: attempt(() => selectedNodes(config["node-selector"])).value ?? selectedNodes(""),
  };
}

/** A disabled component's options are checked too, so that a mistake shows when it is made. */
function readAllOptions(
  config: Config,
  controls: Controls,
): Pick<Spec, "options" | "components" | "typed"> & { readonly ownSettings: Setting[] } {
  unwrap(controls.onFailedRollout);
  unwrap(controls.onRemove);
  unwrap(controls.metricsPort);
  const options = readOptions(config);
  const all = COMPONENTS.map((component) => [component, component.configure(config)] as const);
  checkTuning(
    options.tuning,
    all.map(([, configured]) => configured),
  );
  const typed = Object.fromEntries(
    COMPONENTS.flatMap(optionsOf).map((name) => [name, config[name as keyof Config] ?? null]),
  );
  const ownSettings = all.flatMap(([, { settings = [] }]) => settings);
  const components = new Map(all.filter(([component]) => config[component.enabledBy] === true));
  requireClassesFit(components);
  return { options, typed, ownSettings, components };
}

/** Each component has checked its own classes. A clash between two is put down to the later one. */
function requireClassesFit(components: ReadonlyMap<Component, ComponentSpec>): void {
  const earlier: Record<string, NamedClass[]> = {};
  for (const [{ classOptions, enabledBy }, { classes = {} }] of components)
    for (const [kind, own] of Object.entries(classes)) {
      earlier[kind] = [...(earlier[kind] ?? []), ...own];
      requireDistinct(
        kind === "StorageClass" ? (classOptions?.at(-1) ?? enabledBy) : "snapshot-classes",
        earlier[kind],
      );
    }
}

function checkTuning(tuning: Tuning, components: readonly ComponentSpec[]): void {
  if (tuning.images.size + tuning.extraArgs.size + tuning.patches.length === 0) return;
  const objects = components.flatMap((it) => sampleObjects(it, it.release ?? NEWEST_RELEASE, ""));
  requireKnownTargets(objects, tuning);
  tuned(objects, tuning);
}

function readCredentials(
  model: Model,
  config: Config,
): { credentials: Credentials; extra: Setting[]; notes: string[] } {
  const extra = readExtraSettings(config["extra-cloud-conf"], ALL_SECTIONS);
  const sources = credentialSources(model, config, extra);
  const merged = mergeCredentials(sources);
  const credentials = { ...merged, isModelsOwn: isModelsPassword(sources, merged.login.password) };
  return { extra, credentials, notes: sources.flatMap(({ note }) => note ?? []) };
}

function checkedOffer(
  { clusterTag, registry = "", taints }: ClusterOffer,
  options: Options | undefined,
): KubeControlOffer {
  return {
    clusterTag,
    taints,
    registry: options?.registry ? undefined : registryOf("kube-control's registry-location", registry),
  };
}
