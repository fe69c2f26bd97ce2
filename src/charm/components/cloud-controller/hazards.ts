import { isDeepStrictEqual } from "node:util";
import { podSpecOf } from "../../../kube/objects.ts";
import type { Container, KubeObject, Labels, Service } from "../../../kube/types.ts";
import { flagValue, isFlagOn } from "../flags.ts";
import type { Change, Hazard, Setup } from "../hazards.ts";
import { FLAG_OPTIONS } from "../hazards.ts";
import { runsLoop } from "./controllers.ts";
import { BALANCER_ID, PROGRAM, SERVICE_PREFIX } from "./names.ts";
import { servesBalancers } from "./settings.ts";

// What the cloud controller does to existing balancers and routes when its settings change. docs/reference/harm.md sorts every setting.

const INTERNAL = "service.beta.kubernetes.io/openstack-internal-load-balancer";

interface BalancerRule {
  /** What a Service loses. By default, traffic. */
  readonly loss?: string;
  /** What the program takes where the key is not given. */
  readonly usual?: string;
  affects?(annotations: Labels): boolean;
}

const unless =
  (...names: string[]) =>
  (annotations: Labels): boolean =>
    !names.some((name) => SERVICE_PREFIX + name in annotations);

const BY_HOSTNAME: BalancerRule = {
  loss: "address",
  affects: (it) => !unless("proxy-protocol")(it) && unless("hostname")(it),
};

/** By key of cloud.conf. A change of any of them, in either direction, is made to the balancers that exist. */
const BALANCER_RULES: Readonly<Record<string, BalancerRule>> = {
  "manage-security-groups": { usual: "false" },
  "create-monitor": { usual: "false", affects: unless("enable-health-monitor") },
  "lb-provider": { usual: "amphora" },
  "node-selector": {},
  "subnet-id": { affects: unless("subnet-id", "member-subnet-id") },
  "member-subnet-id": { affects: unless("member-subnet-id") },
  "default-tls-container-ref": { affects: unless("default-tls-container-ref") },
  "enable-ingress-hostname": { ...BY_HOSTNAME, usual: "false" },
  "ingress-hostname-suffix": { ...BY_HOSTNAME, usual: "nip.io" },
  // These decide a node's addresses, and so the members of every balancer.
  "public-network-name": {},
  "internal-network-name": {},
  "ipv6-support-disabled": { usual: "false" },
  "address-sort-order": {},
};

export function controllerHazards({ before, after }: Change): Hazard[] {
  return [...(servesServices(before) ? balancerHazards(before, after) : []), ...routeHazards(before, after)];
}

/** Whether the cloud controller has made a balancer for this Service. */
export function hasBalancer(service: KubeObject): boolean {
  const { spec, status, metadata } = service as Service;
  const isMade = Boolean(status?.loadBalancer?.ingress?.length || metadata?.annotations?.[BALANCER_ID]);
  return spec?.type === "LoadBalancer" && !spec.loadBalancerClass && isMade;
}

function balancerHazards(before: Setup, after: Setup | undefined): Hazard[] {
  if (!after || !servesServices(after)) {
    const options = after
      ? servesBalancers(after.settings)
        ? FLAG_OPTIONS
        : ["lb-enabled", "extra-cloud-conf"]
      : ["enable-cloud-controller"];
    return [{ ...ofServices(["off"], options, "controller"), isLasting: true }];
  }
  const ofKeys = Object.entries(BALANCER_RULES).flatMap(([key, { loss = "traffic", usual, affects }]) => {
    const [from, to] = [before, after].map((it) => valuesOf(it, key).join() || usual);
    return from === to ? [] : ofServices([key, from, to], [key, "extra-cloud-conf"], loss, affects);
  });
  return [...privacyHazards(before, after), ...renameHazards(before, after), ...ofKeys, ...classHazards(before, after)];
}

/** internal-lb makes every Service internal, whatever it asks for, and its floating IP is then deleted. */
function privacyHazards(before: Setup, after: Setup): Hazard[] {
  const [was, is] = [before, after].map((it) => valuesOf(it, "internal-lb").includes("true"));
  if (was === is) return [];
  const loss = is ? "public address" : "privacy";
  const hazard = ofServices(
    ["internal-lb", is],
    ["internal-lb", "extra-cloud-conf"],
    loss,
    (it) => it[INTERNAL] !== "true",
  );
  return [{ ...hazard, isReversible: !is }];
}

/** Without its id, a balancer is found only by a name that holds the cluster's. */
function renameHazards({ clusterName: from }: Setup, { clusterName: to }: Setup): Hazard[] {
  if (!from || from === to) return [];
  const hazard = ofServices(["name", from, to], ["cluster-name"], "load balancer", (it) => !it[BALANCER_ID]);
  return [{ ...hazard, isReversible: false }];
}

/** A Service whose class is gone is no longer served, and one whose class has another subnet gets other members. */
function classHazards(before: Setup, after: Setup): Hazard[] {
  const namesIn = ({ settings }: Setup): string[] => [
    ...new Set(settings.flatMap(({ subsection }) => subsection ?? [])),
  ];
  const subnetsIn = (setup: Setup, name: string): unknown =>
    namesIn(setup).includes(name) && ["subnet-id", "member-subnet-id"].map((key) => valuesOf(setup, key, name));
  return namesIn(before).flatMap((name) => {
    const [from, to] = [subnetsIn(before, name), subnetsIn(after, name)];
    const isOfClass = (annotations: Labels): boolean => annotations[`${SERVICE_PREFIX}class`] === name;
    return isDeepStrictEqual(from, to) ? [] : ofServices([name, from, to], ["extra-cloud-conf"], "traffic", isOfClass);
  });
}

function routeHazards(before: Setup, after: Setup | undefined): Hazard[] {
  const [from, to] = [routesOf(before), after && routesOf(after)];
  if (!from || isDeepStrictEqual(from, to)) return [];
  const options = after ? ["extra-cloud-conf", ...FLAG_OPTIONS] : ["enable-cloud-controller"];
  return [
    {
      change: ["routes", from, to],
      options,
      loss: "pods' route",
      isReversible: true,
      kind: "Node",
      isAtStake: () => true,
    },
  ];
}

/** The router and the range for which it keeps routes. Undefined if it keeps none. */
function routesOf(setup: Setup): unknown[] | undefined {
  const [program, [router]] = [programIn(setup), valuesOf(setup, "router-id")];
  const isOn = router && runsLoop(program, "route") && isFlagOn(program, "configure-cloud-routes") !== false;
  return isOn ? [router, flagValue(program, "cluster-cidr")] : undefined;
}

/** With another kubeconfig or server, it would serve another cluster. */
function servesServices(setup: Setup): boolean {
  const program = programIn(setup);
  const isOurs = ["kubeconfig", "master"].every((flag) => !flagValue(program, flag));
  return isOurs && servesBalancers(setup.settings) && runsLoop(program, "service");
}

function programIn({ objects }: Setup): Container | undefined {
  return objects.flatMap((object) => podSpecOf(object).containers ?? []).find(({ name }) => name === PROGRAM);
}

function valuesOf({ settings }: Setup, key: string, subsection?: string): string[] {
  return settings.flatMap((it) => (it.key === key && it.subsection === subsection ? it.value : []));
}

function ofServices(
  change: readonly unknown[],
  options: readonly string[],
  loss: string,
  affects: (annotations: Labels) => boolean = () => true,
): Hazard {
  const isAtStake = (service: KubeObject): boolean =>
    hasBalancer(service) && affects(service.metadata.annotations ?? {});
  return { change, options, loss, isReversible: true, kind: "Service", isAtStake };
}
