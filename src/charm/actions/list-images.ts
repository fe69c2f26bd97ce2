import { allInOrder } from "../../base/concurrency.ts";
import { Deadline } from "../../base/deadline.ts";
import { attemptAsync, unwrap } from "../../base/result.ts";
import type { Action, Results } from "../../framework/index.ts";
import { ActionFailure } from "../../framework/index.ts";
import { podSpecOf } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { chosenRelease, NEWEST_RELEASE, type Release, releaseFor } from "../components/releases.ts";
import { isListImagesParams } from "../generated/actions.ts";
import type { Hook } from "../reconcile/hook.ts";
import { kubeControlDefaults } from "../render/registry.ts";
import { DEFAULT_REGISTRY } from "../render/render.ts";
import { type Records, readRecords, recordReference } from "../revisions/record.ts";
import { registryOf } from "../spec/options.ts";
import { sampleObjects } from "../tuning/sample.ts";
import { tuned } from "../tuning/tune.ts";

const READ_MS = 10_000;

/** Every image that the pods would pull, and where to copy it from. It needs neither the cluster nor credentials. */
export async function listImages(hook: Hook, action: Action): Promise<Results> {
  const { inputs, state } = hook;
  const params = action.params(isListImagesParams);
  const given = params.release.trim().toLowerCase();
  const { options, components } = unwrap(inputs.options);
  const { identity } = state;
  const registry =
    registryOf("registry", params.registry) ||
    options.registry ||
    kubeControlDefaults(inputs.kubeControl ?? {}, identity?.["kube-control"], []).registry ||
    DEFAULT_REGISTRY;
  const records = ["", "next"].includes(given) ? (await attemptAsync(() => recordsOf(hook))).value : undefined;
  const lists = [...components].map(([component, configured]) => {
    const running = chosenRelease("release", records?.get(component)?.current.origin.release);
    const release = releaseAskedFor(given, running ?? configured.release, identity?.release);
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

/** After a rollback, the options and the cluster's version both name a release that does not run. */
async function recordsOf(hook: Hook): Promise<Records> {
  const client = await hook.connect(new Deadline(READ_MS));
  const secrets = await allInOrder(hook.footprint.components.map(async (it) => client?.get(recordReference(it))));
  return readRecords(
    secrets.filter((it) => it !== undefined),
    hook.state,
  );
}

function releaseAskedFor(given: string, known: Release | undefined, clusterMinor: string | undefined): Release {
  if (given !== "" && given !== "next") return chosenRelease("release", given) ?? NEWEST_RELEASE;
  const running = known ?? (clusterMinor === undefined ? undefined : releaseFor(Number(clusterMinor)));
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
