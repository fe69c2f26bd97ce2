import { unwrap } from "../../base/result.ts";
import type { Action, Results } from "../../framework/index.ts";
import { ActionFailure } from "../../framework/index.ts";
import { podSpecOf } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { ComponentSpec } from "../components/component.ts";
import { chosenRelease, NEWEST_RELEASE, type Release, releaseFor } from "../components/releases.ts";
import { isListImagesParams } from "../generated/actions.ts";
import type { Hook } from "../reconcile/hook.ts";
import { kubeControlDefaults } from "../render/registry.ts";
import { DEFAULT_REGISTRY } from "../render/render.ts";
import { sampleObjects } from "../tuning/sample.ts";
import { tuned } from "../tuning/tune.ts";

/** Every image that the pods would pull, and where to copy it from. It needs neither the cluster nor credentials. */
export async function listImages({ inputs, state }: Hook, action: Action): Promise<Results> {
  const given = action.params(isListImagesParams).release.trim().toLowerCase();
  const { options, components } = unwrap(inputs.options);
  const { identity } = state;
  const registry =
    options.registry ||
    kubeControlDefaults(inputs.kubeControl ?? {}, identity?.["kube-control"], []).registry ||
    DEFAULT_REGISTRY;
  const lists = [...components.values()].map((configured) => {
    const release = releaseAskedFor(given, configured, identity?.release);
    const upstream = imagesOf(sampleObjects(configured, release, DEFAULT_REGISTRY));
    const pulled = imagesOf(tuned(sampleObjects(configured, release, registry), options.tuning));
    const copies = upstream.map((source) => [source, source.replace(DEFAULT_REGISTRY, registry)] as const);
    return {
      tag: release.tag,
      pulled,
      copies: copies.filter(([source, target]) => source !== target && pulled.includes(target)),
    };
  });
  const lines = (texts: readonly string[]): string | undefined => [...new Set(texts)].sort().join("\n") || undefined;
  return {
    release: [...new Set(lists.map(({ tag }) => tag))].join(","),
    images: lines(lists.flatMap(({ pulled }) => pulled)),
    copy: lines(lists.flatMap(({ copies }) => copies.map((pair) => pair.join(" ")))),
  };
}

function releaseAskedFor(given: string, { release: pinned }: ComponentSpec, clusterMinor: string | undefined): Release {
  if (given !== "" && given !== "next") return chosenRelease("release", given) ?? NEWEST_RELEASE;
  const running = pinned ?? (clusterMinor === undefined ? undefined : releaseFor(Number(clusterMinor)));
  if (!running)
    throw new ActionFailure("the charm has not seen the cluster yet; give its version, as in release=v1.34");
  if (given === "") return running;
  const next = releaseFor(running.minor + 1);
  if (next.minor > running.minor) return next;
  throw new ActionFailure(`this charm has no release after ${running.tag}; refresh it first`);
}

function imagesOf(objects: readonly KubeObject[]): string[] {
  return objects
    .map(podSpecOf)
    .flatMap(({ initContainers = [], containers = [] }) =>
      [...initContainers, ...containers].flatMap(({ image }) => image ?? []),
    );
}
