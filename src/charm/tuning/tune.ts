import { invalidOption } from "../../base/finding.ts";
import { shownName } from "../../base/redact.ts";
import { nearest } from "../../base/text.ts";
import { isWorkload, podSpecOf, shortName, withPodSpec } from "../../kube/objects.ts";
import { literal } from "../../kube/template.ts";
import type { Container, KubeObject } from "../../kube/types.ts";
import { flagOf } from "../components/flags.ts";
import { WORKLOADS } from "../components/footprint.ts";
import { OPTIONS } from "../generated/config.ts";
import { patchedOverHardening } from "./hardening.ts";
import { isPatchOf, patched } from "./patch.ts";
import type { Tuning } from "./read.ts";

/** Flags that would turn a leader election off, or move its Lease out of our sight. */
const ELECTION_FLAG = /^leader-elect(ion)?(-resource-.*|-namespace)?$/;
/** Flags of ours that only harden, each with the operator's flags that take its place. */
const REPLACED_BY: Readonly<Record<string, readonly string[]>> = {
  "http-endpoint": ["http-endpoint", "health-port", "metrics-address"],
  "node-service-no-os-client": ["node-service-no-os-client"],
  "provide-controller-service": ["provide-controller-service"],
};

/** A component's objects as the operator has tuned them. It throws where that would break them. */
export function tuned(objects: readonly KubeObject[], tuning: Tuning): KubeObject[] {
  return objects.map((object) =>
    isWorkload(object)
      ? withOptionsLast(patchedOverHardening(tunedWorkload(object, tuning), tuning.patches), object, tuning)
      : patched(object, tuning.patches),
  );
}

/** A container's names in the options, the narrower one last. */
function namesOf({ metadata }: KubeObject, { name }: Container): string[] {
  return [name, `${WORKLOADS.find((it) => it.name === metadata.name)?.shortName}/${name}`];
}

function tunedWorkload(workload: KubeObject, { images, extraArgs, pullSecrets, verbosity }: Tuning): KubeObject {
  const pod = podSpecOf(workload);
  const containers = pod.containers?.map((container) => {
    const names = namesOf(workload, container);
    const extra = names.flatMap((name) => extraArgs.get(name) ?? []);
    const isReplaced = (argument: string): boolean =>
      extra.some((it) => REPLACED_BY[flagOf(argument)]?.includes(flagOf(it)));
    const ours = [...(container.args ?? []).filter((it) => !isReplaced(it)), `--v=${verbosity}`];
    for (const flag of extra.map(flagOf)) requireUnset(container.name, flag, ours);
    const image = names.map((name) => images.get(name)).findLast(Boolean) ?? container.image;
    return { ...container, image, args: [...ours, ...extra.map(literal)] };
  });
  const secrets = pullSecrets.length > 0 && { imagePullSecrets: pullSecrets.map((name) => ({ name })) };
  return withPodSpec(workload, { ...pod, ...secrets, containers });
}

/** A patch replaces a container's arguments whole, which must not silence extra-args or a log-verbosity that was set. */
function withOptionsLast(workload: KubeObject, ours: KubeObject, { extraArgs, verbosity }: Tuning): KubeObject {
  const pod = podSpecOf(workload);
  const containers = pod.containers?.map((container) => {
    if (!podSpecOf(ours).containers?.some(({ name }) => name === container.name)) return container;
    const { args = [] } = container;
    const keepsOwn = verbosity === OPTIONS["log-verbosity"]?.default && args.some((it) => flagOf(it) === "v");
    const extra = namesOf(workload, container).flatMap((name) => extraArgs.get(name) ?? []);
    const lacking = [...(keepsOwn ? [] : [`--v=${verbosity}`]), ...extra.map(literal)].filter(
      (it) => !args.includes(it),
    );
    return { ...container, args: [...args, ...lacking] };
  });
  return withPodSpec(workload, { ...pod, containers });
}

function requireUnset(container: string, flag: string, ours: readonly string[]): void {
  const where = `extra-args (${container})`;
  if (ELECTION_FLAG.test(flag)) throw invalidOption(where, `--${flag} would hide who leads`, "remove it");
  if (ours.map(flagOf).includes(flag))
    throw invalidOption(where, `the charm already sets --${flag}`, flag === "v" ? "use log-verbosity" : "remove it");
}

/** Refuses tuning that names a container or an object which none of these is. */
export function requireKnownTargets(objects: readonly KubeObject[], { images, extraArgs, patches }: Tuning): void {
  const containers = objects
    .filter(isWorkload)
    .flatMap((it) => (podSpecOf(it).containers ?? []).map((container) => namesOf(it, container)));
  for (const [option, given] of [
    ["images", images],
    ["extra-args", extraArgs],
  ] as const) {
    const unknown = [...given.keys()].find((name) => !containers.flat().includes(name));
    if (unknown === undefined) continue;
    const known = containers.map((names) => names[Number(unknown.includes("/"))] ?? "");
    throw invalidOption(
      option,
      `there is no container ${shownName(unknown)}`,
      `did you mean ${nearest(unknown, known)}?`,
    );
  }
  const stray = patches.find((patch) => !objects.some((object) => isPatchOf(object, patch)));
  if (!stray) return;
  const given = `${stray.kind}/${stray.name}`;
  const namesakes = objects.filter(({ metadata }) => metadata.name === stray.name);
  const cure = `did you mean ${nearest(given, (namesakes.length > 0 ? namesakes : objects).map(shortName))}?`;
  throw invalidOption("patches", `there is no ${shownName(given)} to patch`, cure);
}
