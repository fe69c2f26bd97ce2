import type { Finding } from "../base/finding.ts";
import { advising, blocked } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { attemptAsync, findingsOf } from "../base/result.ts";
import { nameSome } from "../base/text.ts";
import type { ServiceNeed } from "./catalog.ts";
import { NOVA } from "./catalog.ts";
import type { Credentials } from "./credentials.ts";
import type { Asker, Listed, Lookup, Named, Zones } from "./needs.ts";
import { CloudError, type CloudObject, type Service, tolerating } from "./service.ts";

/** How many servers are asked for one by one. */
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

export interface Surveyed {
  readonly nodes: readonly NodeIdentity[];
  /** The nodes that are not said to be servers. */
  readonly outside: readonly NodeIdentity[];
}

export interface Survey extends Zones {
  readonly listed: Listed;
  readonly serverIds?: readonly string[];
  /** The nodes that are no server of this project. Unset if Nova did not say. */
  readonly unknownNodes?: readonly string[];
  /** The nodes that the cloud controller will not find, as it looks for a server of their name. */
  readonly misnamedNodes?: readonly string[];
  /** All the nodes that it will not find, by name or by id, those outside included. */
  readonly absentNodes?: readonly string[];
  /** Whether only their names tie the nodes to the project's servers, though the nodes report ids. */
  readonly areNamesakes?: boolean;
  /** Why some of it could not be listed. */
  readonly faults: readonly Finding[];
  readonly novaFault?: Finding;
}

/** Makes these lookups, and looks for the nodes in Nova. It only reads. */
export async function survey(asker: Asker, lookups: readonly Lookup[], cluster: Surveyed): Promise<Survey> {
  const finding = attemptAsync(() =>
    findServers(
      asker.open(NOVA),
      cluster,
      lookups.some(({ needsZones }) => needsZones),
    ),
  );
  const ask = {
    ...asker,
    zones: finding.then(({ value }) => value ?? {}),
    servers: finding.then(({ value }) => value?.serverIds),
  };
  const requests = [...new Set(lookups.map(({ list }) => list))];
  const [servers, ...lists] = await Promise.all([finding, ...requests.map((list) => attemptAsync(() => list(ask)))]);
  return {
    ...servers.value,
    listed: Object.fromEntries(lookups.map(({ kind, list }) => [kind, lists[requests.indexOf(list)]?.value])),
    novaFault: servers.finding,
    faults: findingsOf(servers, ...lists),
  };
}

/** The services that answer, but would turn the programs away. An outage is not among them. */
export async function refusalsOf(
  { open, account }: Asker,
  needs: readonly ServiceNeed[],
  { login, secretOption }: Credentials,
): Promise<Finding[]> {
  const refusals = [...new Map(needs.map((it) => [it.name, it])).values()].map(async (need) => {
    const { name } = need;
    const status = await Promise.try(() => open(need).sample(need.sample)).then(
      () => 0,
      (error: unknown) => (error instanceof CloudError ? error.status : Promise.reject(error)),
    );
    if (status === 403) {
      const roles = sanitize(nameSome(account.roles ?? []), 40) || "its roles";
      return blocked("CloudForbids", `${secretOption}: ${name} lets ${roles} list nothing (403)`, {
        cure: `give the login the role ${need.role ?? "member"}`,
      });
    }
    if (status === 401) {
      const cure = login["application-credential-secret"]
        ? "use an application credential without access rules"
        : `ask the cloud's operator to check ${name}`;
      return advising(blocked("CloudForbids", `${secretOption}: ${name} refuses a fresh token (401)`), cure);
    }
    const isMisplaced = [200, 300, 404].includes(status);
    return isMisplaced
      ? blocked("CatalogIncomplete", `the programs cannot use ${name}'s URL in the catalog (${status})`, {
          cure: "ask the cloud's operator to correct its version",
        })
      : [];
  });
  return (await Promise.all(refusals)).flat();
}

/** The zones that Nova, or a service that follows its form, has available. */
export async function zonesOf(service: Service): Promise<string[]> {
  type Zone = Named & { readonly zoneName: string; readonly zoneState?: { readonly available?: boolean } };
  const zones = await service.list<Zone>("os-availability-zone", {}, "availabilityZoneInfo");
  return zones.filter(({ zoneState }) => zoneState?.available !== false).map(({ zoneName }) => zoneName);
}

async function findServers(
  nova: Service,
  { nodes, outside }: Surveyed,
  needsZones: boolean,
): Promise<Pick<Survey, "serverIds" | "unknownNodes" | "misnamedNodes" | "absentNodes" | "areNamesakes"> & Zones> {
  const servers = await nova.list<CloudObject>("servers");
  const ids = new Set(servers.map(({ id }) => id));
  const unlisted = [...nodes, ...outside].flatMap(({ serverId }) => (serverId && !ids.has(serverId) ? serverId : []));
  for (const id of await existing(nova, unlisted)) ids.add(id);
  const byName = new Map(servers.map(({ id, name }) => [name, id]));
  const serverOf = ({ name, serverId, machineId }: NodeIdentity): string | undefined =>
    (serverId ? [serverId] : [byName.get(name), machineId]).find((id) => id && ids.has(id));
  const names = (some: readonly NodeIdentity[]): string[] => some.map(({ name }) => name).sort();
  const found = {
    serverIds: nodes.flatMap((node) => serverOf(node) ?? []),
    unknownNodes: names(nodes.filter((node) => !serverOf(node))),
    misnamedNodes: names(nodes.filter(({ name, serverId }) => !serverId && !byName.has(name))),
    absentNodes: names(
      [...nodes, ...outside].filter(({ name, serverId }) => (serverId ? !ids.has(serverId) : !byName.has(name))),
    ),
    areNamesakes:
      nodes.some(({ name, machineId }) => machineId && byName.has(name)) &&
      !nodes.some(({ serverId = "", machineId = "" }) => ids.has(serverId) || ids.has(machineId)),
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

/** While a cell is down Nova's list is short, so only a 404 shows that a server is gone. A sample speaks for the rest. */
async function existing(nova: Service, ids: readonly string[]): Promise<string[]> {
  const sample = ids.slice(0, MOST_SERVERS_READ);
  const answers = await Promise.all(
    sample.map((id) => attemptAsync(() => nova.get("servers", id).catch(tolerating(404)))),
  );
  const there = sample.filter((_, index) => answers[index]?.value || answers[index]?.finding);
  return there.length > 0 ? [...there, ...ids.slice(MOST_SERVERS_READ)] : [];
}
