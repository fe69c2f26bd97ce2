import { blocked, type Finding } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { nameSome } from "../base/text.ts";
import type { Setting } from "./gcfg.ts";

// What our options name in the cloud, and whether the cloud has it. Nothing here makes a request.

export type ResourceKind =
  | "subnet"
  | "network"
  | "external network"
  | "provider"
  | "flavor"
  | "load balancer zone"
  | "volume type"
  | "volume zone"
  | "server zone"
  | "service";

/**
 * `zones`: volumes of the zone `value`, or else of each node's own zone, must be of use to the nodes.
 * `method`: a provider, a blank, and the balancing method that it must have.
 */
export interface Need {
  readonly kind: ResourceKind | "zones" | "method";
  readonly value: string;
  /** The option that names it. */
  readonly option: string;
}

export interface Named {
  readonly id?: string;
  readonly name?: string;
}

/** What the cloud has. A kind is unset if it was not listed, or could not be. */
export interface Listed extends Partial<Record<ResourceKind, readonly Named[]>> {
  /** Nova's zones, and those of them that the nodes are in. */
  readonly serverZones?: readonly string[];
  readonly nodeZones?: readonly string[];
}

/** The settings of [LoadBalancer] and its classes that name something. A floating subnet is mostly hidden from projects. */
const KINDS_BY_KEY: Readonly<Record<string, ResourceKind>> = {
  "subnet-id": "subnet",
  "member-subnet-id": "subnet",
  "network-id": "network",
  "floating-network-id": "external network",
  "lb-provider": "provider",
  "flavor-id": "flavor",
  "availability-zone": "load balancer zone",
};
/** The cloud controller takes these only by id. */
const BY_ID: readonly Need["kind"][] = ["subnet", "network", "external network", "flavor"];
const MOST_LISTED = 5;

export function keyOfNeed({ kind, value }: Pick<Need, "kind" | "value">): string {
  return `${kind} ${value}`;
}

export function kindOfSetting({ section, key }: Pick<Setting, "section" | "key">): ResourceKind | undefined {
  return section.startsWith("LoadBalancer") ? KINDS_BY_KEY[key] : undefined;
}

/** The kind of resource that must be listed to judge a need. */
export function resourceOf({ kind }: Need): ResourceKind {
  if (kind === "method") return "provider";
  return kind === "zones" ? "volume zone" : kind;
}

/** A need's fault, or the id behind a name. Undefined if what it needs could not be listed. */
export function judgeNeed(need: Need, listed: Listed): { readonly fault?: Finding; readonly id?: string } | undefined {
  const { kind, value, option } = need;
  const all = listed[resourceOf(need)];
  if (!all) return undefined;
  const names = [...new Set(all.map(({ id = "", name }) => sanitize(name || id, 40)))].sort();
  if (kind === "zones") return listed.nodeZones && { fault: zoneFault(need, names, listed) };
  if (kind === "method") return { fault: methodFault(need, names) };
  if (kind === "service" && !names.includes(value))
    return {
      fault: blocked(
        "CatalogIncomplete",
        `${option}: releases before 1.34 need ${value} in the catalog; set ${option}=1.34, or have it added`,
      ),
    };
  const [only, ...others] = all.some(({ id }) => id === value) ? [{}] : all.filter(({ name }) => name === value);
  if (only && others.length === 0) return { id: BY_ID.includes(kind) ? only.id : undefined };
  const given = sanitize(value, 40);
  if (only) return { fault: blocked("NotInCloud", `${option}: several ${kind}s are called ${given}; give the id`) };
  const choice = names.length === 0 ? "it has none" : `use ${names.join(" or ")}`;
  const cure = names.length > MOST_LISTED ? `use one of its ${names.length}` : choice;
  return { fault: blocked("NotInCloud", `${option}: the cloud has no ${kind} ${given}; ${cure}`) };
}

function methodFault({ value, option }: Need, providers: readonly string[]): Finding | undefined {
  const cure = providers.includes("ovn") ? "use SOURCE_IP, or set lb-provider=ovn" : "use SOURCE_IP";
  const isLacking = /^(amphora(v2)?|octavia) SOURCE_IP_PORT$/.test(value);
  return isLacking ? blocked("NotInCloud", `${option}: provider amphora lacks SOURCE_IP_PORT; ${cure}`) : undefined;
}

function zoneFault(
  { value, option }: Need,
  volumeZones: readonly string[],
  { nodeZones = [], serverZones = [] }: Listed,
): Finding | undefined {
  const shown = (zones: readonly string[]): string => sanitize(nameSome(zones, 2), 40);
  if (value) {
    const isUsable =
      nodeZones.length === 0 || !volumeZones.includes(value) || [...nodeZones, ...serverZones].includes(value);
    const fault = `${option}: Nova has no zone ${shown([value])}, so no pod could use its volumes`;
    return isUsable ? undefined : blocked("ZoneMismatch", `${fault}; set ignore-volume-az=true`);
  }
  const lacking = nodeZones.filter((zone) => !volumeZones.includes(zone));
  const fault = `topology: nodes are in zone ${shown(lacking)}, but Cinder has only ${shown(volumeZones)}`;
  return lacking.length > 0 && volumeZones.length > 0
    ? blocked("ZoneMismatch", `${fault}; set topology=false`)
    : undefined;
}
