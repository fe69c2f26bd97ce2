import { blocked, type Finding, waiting } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import { sanitize } from "../../base/redact.ts";
import type { Result } from "../../base/result.ts";
import { counted, nameSome } from "../../base/text.ts";
import { HOUR_MS } from "../../base/time.ts";
import { keyOfNeed, type Need, verdictOfNeed } from "../../openstack/needs.ts";
import { quotaNotices } from "../../openstack/quotas.ts";
import type { Survey } from "../../openstack/survey.ts";
import { COMPONENTS } from "../components/list.ts";
import type { Login } from "../login/login.ts";
import type { Spec } from "../spec/read.ts";
import type { Outcomes } from "../state/generated/schemas.ts";

// What the leader last found in the cloud, and when to look again. Nothing here makes a request.

export type CloudCheck = NonNullable<Outcomes["cloud"]>;

/** For a check that met an outage, and while users' objects point at our configuration. */
const SOON_MS = 300_000;
const MOST_NAMES = 50;

export interface Inquiry {
  /** Digests of the login, and of the needs and the choice of nodes. */
  readonly login: string;
  readonly asked: string;
  /** A digest of the signs in the cluster that point at our configuration, if there are any. */
  readonly suspected?: string;
  readonly needs: readonly Need[];
  readonly nodeCount: number;
  /** Whether no component runs yet. */
  readonly isFirst?: boolean;
}

/** While something is wrong every hook looks again, since mending the cloud gives no hook. */
export function isCheckDue(check: CloudCheck | undefined, inquiry: Inquiry, now: number): boolean {
  if (check?.login !== inquiry.login || check.asked !== inquiry.asked || now >= check.dueAt) return true;
  if (inquiry.suspected !== undefined && inquiry.suspected !== check.suspected) return true;
  return (
    Object.keys(check.faults).length > 0 ||
    isWrongProject(check, inquiry.isFirst ?? false) ||
    (check.nodes?.asked === 0 && inquiry.nodeCount > 0)
  );
}

/** What could not be listed stays as it was last found. */
export function nextCheck(
  previous: CloudCheck | undefined,
  inquiry: Inquiry,
  { value: survey, finding }: Result<Survey>,
  now: number,
  { refusals = [], outlook }: Pick<CloudCheck, "refusals" | "outlook"> = {},
): CloudCheck {
  const { login, asked, suspected, needs, nodeCount } = inquiry;
  const same = previous?.login === login ? previous : undefined;
  const judged = needs.map((need) => {
    const key = keyOfNeed(need);
    const verdict = survey && verdictOfNeed(need, survey.listed, survey);
    // If a name no longer resolves, keep its last id. Otherwise cloud.conf would change and roll the pods.
    return {
      key,
      fault: verdict ? verdict.fault : same?.faults[key],
      remark: verdict ? verdict.remark : same?.remarks?.[key],
      id: verdict && !verdict.fault ? verdict.id : previous?.ids[key],
    };
  });
  const remarks = judged.flatMap(({ key, remark }) => (remark ? [[key, remark]] : []));
  const { unknownNodes, misnamedNodes = [] } = survey ?? {};
  const nodes = unknownNodes
    ? {
        asked: nodeCount,
        unknown: unknownNodes.length,
        unknownNames: unknownNodes.slice(0, MOST_NAMES),
        misnamed: misnamedNodes.slice(0, MOST_NAMES),
        absent: survey?.absentNodes?.slice(0, MOST_NAMES),
        areNamesakes: survey?.areNamesakes || undefined,
      }
    : same?.nodes;
  // Keystone's outage has its own notice, unless it keeps a change from being checked.
  const failure = survey?.faults[0] ?? (same?.asked === asked && !same.unchecked ? undefined : finding);
  // A service that refuses our token would refuse it again, and each try costs a login.
  const isSoon = refusals.length === 0 && (failure?.severity === "waiting" || suspected);
  const dueAt = now + (isSoon ? SOON_MS : HOUR_MS);
  return {
    login,
    asked,
    suspected,
    // Each change of the check gives every unit a hook, in which the leader may look again.
    dueAt: same && same.dueAt > now && same.dueAt <= dueAt ? same.dueAt : dueAt,
    faults: Object.fromEntries(judged.flatMap(({ key, fault }) => (fault ? [[key, fault]] : []))),
    ids: Object.fromEntries(judged.flatMap(({ key, id }) => (id ? [[key, id]] : []))),
    remarks: remarks.length > 0 ? Object.fromEntries(remarks) : undefined,
    serverZones: survey?.serverZones?.slice() ?? previous?.serverZones,
    unchecked:
      failure?.reason === "BalancerPending" ? "the hook ran out of time" : (failure?.brief ?? failure?.message),
    refusals: survey ? (refusals.length > 0 ? refusals : undefined) : same?.refusals,
    outlook: outlook ?? previous?.outlook,
    unconfirmed: nodes ? undefined : (survey?.novaFault ?? finding),
    nodes,
  };
}

/** One node that is gone from Nova says nothing about the login. A new project must have most of the nodes. */
function isWrongProject({ nodes }: CloudCheck, isNew: boolean): boolean {
  return (
    nodes !== undefined &&
    nodes.unknown > 0 &&
    (nodes.unknown === nodes.asked || (isNew && 2 * nodes.unknown > nodes.asked))
  );
}

/** What stands against the login's project. `isNew`: the cluster now runs on another project or region. */
export function projectFault(check: CloudCheck, { credentials, outcome }: Login, isNew: boolean): Finding | undefined {
  const { nodes, unconfirmed } = check;
  if (!nodes) {
    const why = unconfirmed?.brief ?? unconfirmed?.message;
    const message = `a new project or region waits until Nova confirms the nodes: ${why}`;
    const cure = "or set verify-credentials=false";
    if (!isNew) return undefined;
    return unconfirmed?.severity === "blocked"
      ? blocked("WrongProject", message, { cure })
      : waiting("CloudUnreachable", message);
  }
  if (!isWrongProject(check, isNew)) return undefined;
  const { login, origins } = credentials;
  const option = origins?.["project-id"] ?? origins?.["project-name"] ?? credentials.secretOption;
  const project = sanitize(`${outcome?.account?.names["project-name"]} in ${login.region}`, 60);
  return blocked(
    "WrongProject",
    `${option}: ${nodes.unknown} of ${counted(nodes.asked, "node")} not among the servers of project ${project}`,
    {
      cure: "use the nodes' project and region",
      nodes: nodes.unknownNames,
      next: "openstack server list",
    },
  );
}

/** `present` names the nodes that are still in the cluster. */
export function cloudNotices(check: CloudCheck, present: ReadonlySet<string>): Notice[] {
  const gone = isWrongProject(check, false)
    ? []
    : (check.nodes?.unknownNames ?? []).filter((name) => present.has(name));
  const notices: (Notice | false)[] = [
    gone.length > 0 && {
      reason: "NodesNotInNova",
      message: `Nova has no server for ${nameSome(gone, 2)}`,
      cure: "delete the node, or leave it out with node-selector",
      nodes: gone,
    },
    ...Object.values(check.remarks ?? {}).map((message): Notice => ({ reason: "CloudDiffers", message })),
    check.unchecked !== undefined && {
      reason: "NotChecked",
      message: `cloud not checked: ${check.unchecked}`,
      retryAt: check.dueAt,
    },
  ];
  const { quotas = [], notices: ahead = [] } = check.outlook ?? {};
  return [...notices.filter((notice) => notice !== false), ...quotaNotices(quotas), ...ahead];
}

/** The spec with ids in the place of the names that were looked up, and with Nova's zones. */
export function withCloudFacts(spec: Spec, check: CloudCheck | undefined): Spec {
  if (!check) return spec;
  const idOf = (section: string, key: string, value: string): string => {
    const lookup = COMPONENTS.map((it) => it.lookupOf?.({ section, key })).find(Boolean);
    return (lookup && check.ids[keyOfNeed({ lookup, value })]) || value;
  };
  const { cloud } = spec.options;
  const subnetId = idOf("LoadBalancer", "subnet-id", cloud.subnetId);
  const floatingNetworkId = idOf("LoadBalancer", "floating-network-id", cloud.floatingNetworkId);
  return {
    ...spec,
    serverZones: check.serverZones,
    cloudIds: check.ids,
    options: { ...spec.options, cloud: { ...cloud, subnetId, floatingNetworkId } },
    settings: spec.settings.map((it) => ({ ...it, value: idOf(it.section, it.key, it.value) })),
  };
}
