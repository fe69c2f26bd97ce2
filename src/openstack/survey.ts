import type { Deadline } from "../base/deadline.ts";
import type { Finding } from "../base/finding.ts";
import { attemptAsync, findingsOf } from "../base/result.ts";
import type { Api } from "./catalog.ts";
import { NOVA } from "./catalog.ts";
import type { Session } from "./keystone.ts";
import type { Listed, Lookup, Named, Zones } from "./needs.ts";
import { type CloudObject, Service, tolerating } from "./service.ts";

/** Nodes without a zone label are asked for one by one, up to this many. */
const MOST_SERVERS_READ = 12;

/** What identifies a node in Nova. */
export interface NodeIdentity {
  readonly name: string;
  /** From its provider id. The cloud controller then goes by this alone. */
  readonly serverId?: string;
  /** The machine's own UUID, which on most hypervisors is its server's id. */
  readonly machineId?: string;
  readonly zone?: string;
}

export interface Survey extends Zones {
  readonly listed: Listed;
  /** The nodes that are no server of this project. Unset if Nova did not say. */
  readonly unknownNodes?: readonly string[];
  /** The nodes that the cloud controller will not find, as it looks for a server of their name. */
  readonly misnamedNodes?: readonly string[];
  /** Why some of it could not be listed. */
  readonly faults: readonly Finding[];
  readonly novaFault?: Finding;
}

/** Makes these lookups, and looks for the nodes in Nova. It only reads. */
export async function survey(
  session: Session,
  lookups: readonly Lookup[],
  nodes: readonly NodeIdentity[],
  deadline: Deadline,
): Promise<Survey> {
  const open = (api: Api): Service => new Service(api, session, deadline);
  const finding = attemptAsync(() =>
    findServers(
      open(NOVA),
      nodes,
      lookups.some(({ needsZones }) => needsZones),
    ),
  );
  const ask = { open, account: session.account, zones: finding.then(({ value }) => value ?? {}) };
  const requests = [...new Set(lookups.map(({ list }) => list))];
  const [servers, ...lists] = await Promise.all([finding, ...requests.map((list) => attemptAsync(() => list(ask)))]);
  return {
    ...servers.value,
    listed: Object.fromEntries(lookups.map(({ kind, list }) => [kind, lists[requests.indexOf(list)]?.value])),
    novaFault: servers.finding,
    faults: findingsOf(servers, ...lists),
  };
}

/** The zones that Nova, or a service that follows its form, has available. */
export async function zonesOf(service: Service): Promise<string[]> {
  type Zone = Named & { readonly zoneName: string; readonly zoneState?: { readonly available?: boolean } };
  const zones = await service.list<Zone>("os-availability-zone", {}, "availabilityZoneInfo");
  return zones.filter(({ zoneState }) => zoneState?.available !== false).map(({ zoneName }) => zoneName);
}

async function findServers(
  nova: Service,
  nodes: readonly NodeIdentity[],
  needsZones: boolean,
): Promise<Pick<Survey, "unknownNodes" | "misnamedNodes"> & Zones> {
  const servers = await nova.list<CloudObject>("servers");
  const ids = new Set(servers.map(({ id }) => id));
  const byName = new Map(servers.map(({ id, name }) => [name, id]));
  const serverOf = ({ name, serverId, machineId }: NodeIdentity): string | undefined =>
    (serverId ? [serverId] : [byName.get(name), machineId]).find((id) => id && ids.has(id));
  const names = (some: readonly NodeIdentity[]): string[] => some.map(({ name }) => name).sort();
  const found = {
    unknownNodes: names(nodes.filter((node) => !serverOf(node))),
    misnamedNodes: names(nodes.filter(({ name, serverId }) => !serverId && !byName.has(name))),
  };
  if (!needsZones) return found;
  const unlabelled = nodes.flatMap((node) => (node.zone ? [] : (serverOf(node) ?? []))).slice(0, MOST_SERVERS_READ);
  const zoneOf = async (id: string): Promise<string | undefined> =>
    (await nova.get<Record<string, string>>("servers", id).catch(tolerating(404)))?.["OS-EXT-AZ:availability_zone"];
  const [offered = [], ...read] = await Promise.all([
    zonesOf(nova).catch(tolerating(403, 404)),
    ...unlabelled.map(zoneOf),
  ]);
  const nodeZones = [...new Set([...nodes.map(({ zone }) => zone), ...read].flatMap((zone) => zone || []))].sort();
  return { ...found, nodeZones, serverZones: [...new Set([...nodeZones, ...offered])].sort() };
}
