import { bytesOf } from "../../dependents/subjects.ts";
import { podSpecOf, withPodSpec } from "../../kube/objects.ts";
import type { Container, KubeObject, PodSpec } from "../../kube/types.ts";
import { patched } from "./patch.ts";
import type { Patch } from "./read.ts";

type Context = NonNullable<Container["securityContext"]>;

/** What ties a container to our user. Root without its capabilities could not use another user's socket. */
const USER_FIELDS = ["runAsNonRoot", "runAsUser", "runAsGroup", "capabilities"];
const LOOPBACK = "127.0.0.1";

/**
 * A patched workload. What only hardens it gives way where it would overrule the patch, or make the pod invalid or
 * unable to start. It is set on our containers and not on the pod, so that containers which others add are left alone.
 */
export function patchedOverHardening(workload: KubeObject, patches: readonly Patch[]): KubeObject {
  const pod = podSpecOf(workload);
  const withEach = (change: (container: Container) => Container): KubeObject =>
    withPodSpec(workload, { ...pod, containers: pod.containers?.map(change) });
  const asked = podSpecOf(
    patched(
      withEach((it) => (isRestricted(it) ? without(it, ["securityContext"]) : it)),
      patches,
    ),
  );
  const yielding = withEach((it) => {
    const reachable = pod.hostNetwork && !asked.hostNetwork ? onPodAddress(it) : it;
    return isRestricted(it) ? withRoomFor(withinLimits(reachable, asked), pod, asked) : reachable;
  });
  return patched(yielding, patches);
}

function isRestricted({ securityContext }: Container): boolean {
  return securityContext?.runAsNonRoot === true;
}

/** `asked` is the pod as patched, without our restrictions. */
function withRoomFor(container: Container, ours: PodSpec, asked: PodSpec): Container {
  const contextOf = ({ name }: Container): Context => ({
    ...asked.securityContext,
    ...asked.containers?.find((it) => it.name === name)?.securityContext,
  });
  const own = contextOf(container);
  if (isPrivileged(own)) return without(container, ["securityContext"]);
  const all = (ours.containers ?? []).map(contextOf);
  const users = new Set(all.map(({ runAsUser }) => runAsUser));
  // With no user named, an image runs as root.
  const hasLostUser = ours.securityContext?.runAsUser !== undefined && users.has(undefined);
  const needsRoot = hasLostUser || users.size > 1 || all.some((it) => isPrivileged(it) || allowsRoot(it));
  const given = [...Object.keys(asked.securityContext ?? {}), ...(needsRoot ? USER_FIELDS : [])];
  return { ...container, securityContext: without(container.securityContext ?? {}, given) };
}

function isPrivileged({ privileged, allowPrivilegeEscalation, capabilities }: Context): boolean {
  return privileged === true || allowPrivilegeEscalation === true || (capabilities?.add?.length ?? 0) > 0;
}

function allowsRoot({ runAsUser, runAsNonRoot }: Context): boolean {
  return runAsUser === 0 || runAsNonRoot === false;
}

/** A request above its limit is invalid. Without one, Kubernetes takes the limit for it. */
function withinLimits(container: Container, asked: PodSpec): Container {
  const { requests = {} } = container.resources ?? {};
  const { limits = {} } = asked.containers?.find(({ name }) => name === container.name)?.resources ?? {};
  const over = Object.keys(requests).filter(
    (it) => limits[it] !== undefined && amountOf(limits[it]) < amountOf(requests[it]),
  );
  return over.length > 0 ? { ...container, resources: { requests: without(requests, over) } } : container;
}

function amountOf(quantity: unknown): number {
  const text = String(quantity);
  return text.endsWith("m") ? Number.parseFloat(text) / 1000 : bytesOf(text);
}

/** Off the host's network, the kubelet's loopback is not the pod's. */
function onPodAddress(container: Container): Container {
  const { args, livenessProbe: probe } = container;
  return {
    ...container,
    args: args?.map((it) => it.replace(`--http-endpoint=${LOOPBACK}:`, "--http-endpoint=:")),
    ...(probe?.httpGet?.host === LOOPBACK && {
      livenessProbe: { ...probe, httpGet: without(probe.httpGet, ["host"]) },
    }),
  };
}

/** For optional fields only. */
function without<T extends object>(object: T, fields: readonly string[]): T {
  return Object.fromEntries(Object.entries(object).filter(([field]) => !fields.includes(field))) as T;
}
