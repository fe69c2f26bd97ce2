import { attempt, type Finding } from "../base/finding.ts";
import type { ProxySettings } from "../base/proxy.ts";
import type { Model } from "../framework/model.ts";
import type { ClusterAccess } from "../kube/access.ts";
import { cloudSettings } from "../openstack/cloud-conf.ts";
import { type Credentials, mergeCredentials } from "../openstack/credentials.ts";
import { readExtraSettings } from "../openstack/extra-settings.ts";
import type { Setting } from "../openstack/gcfg.ts";
import { type ClusterOffer, readClusterOffer } from "../relations/kube-control.ts";
import { configuredAccess, offeredAccess } from "./cluster-access.ts";
import { credentialSources } from "./credential-sources.ts";
import type { Config } from "./generated/config.ts";
import { withLastSecretIds } from "./offered-secrets.ts";
import { type Options, proxyOf, readOptions, registryOf } from "./options.ts";

/** All that the operator asks for. It exists only when all of it is valid. */
export interface Wishes {
  readonly options: Options;
  readonly credentials: Credentials;
  readonly settings: readonly Setting[];
  readonly proxy: ProxySettings | undefined;
}

/** What kube-control adds to the options. */
export type Hints = Pick<ClusterOffer, "clusterTag" | "registry" | "taints">;

export interface Inputs {
  readonly findings: readonly Finding[];
  /** Remarks that do not stand in the way of `active`. */
  readonly notes: readonly string[];
  readonly wishes: Wishes | undefined;
  /** Unset if kube-control's data is bad. */
  readonly hints: Hints | undefined;
  /** Whether the operator has pointed us at a cluster, even if we cannot reach it yet. */
  readonly hasCluster: boolean;
  readonly access: readonly ClusterAccess[];
}

/** A fault in the cluster's half never holds back the cloud's half, or the other way round. */
export async function readInputs(model: Model, config: Config): Promise<Inputs> {
  const findings: Finding[] = [];
  const options = await attempt(findings, () => readOptions(config));
  const cloud = await attempt(findings, () => readCloudInputs(model, config));
  const wishes = options &&
    cloud && { ...cloud, options, settings: cloudSettings(cloud.credentials, options.cloud, cloud.extra) };

  const [control] = model.relations("kube-control");
  const sent = control && (await attempt(findings, () => readClusterOffer(control, model.environment.unit)));
  const offer = control && sent && withLastSecretIds(model, control, sent);
  const hints = control ? offer && (await attempt(findings, () => checkedHints(offer, options))) : {};
  const access = await attempt(findings, () => {
    const configured = configuredAccess(model, config);
    if (configured) return [configured];
    return offer ? offeredAccess(model, offer) : [];
  });
  const hasCluster = control !== undefined || access?.length !== 0;
  return { findings, notes: cloud?.notes ?? [], wishes, hints, hasCluster, access: access ?? [] };
}

export function readCloudInputs(
  model: Model,
  config: Config,
): Pick<Wishes, "credentials" | "proxy"> & { extra: Setting[]; notes: string[] } {
  const proxy = proxyOf(config, model.environment.proxy);
  const extra = readExtraSettings(config["extra-cloud-conf"]);
  const sources = credentialSources(model, config, extra);
  return { proxy, extra, credentials: mergeCredentials(sources), notes: sources.flatMap(({ note }) => note ?? []) };
}

function checkedHints({ clusterTag, registry = "", taints }: ClusterOffer, options: Options | undefined): Hints {
  return {
    clusterTag,
    taints,
    registry: options?.registry ? undefined : registryOf("kube-control's registry-location", registry),
  };
}
