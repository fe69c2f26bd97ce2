import { compareText } from "../base/finding.ts";
import { type Failing, inOrder, type Notice } from "../base/notice.ts";
import type { NoticeReason } from "../base/reasons.ts";
import { counted } from "../base/text.ts";
import { conditionOf, kubectl, namesOf } from "../kube/objects.ts";
import type { KubeObject, Node } from "../kube/types.ts";
import type { Cause } from "./causes.ts";
import { MULTI_ATTACH, PENDING, PRIVATE_ONLY } from "./causes.ts";
import type { Subject } from "./subjects.ts";
import type { Served, Server, Warning } from "./warnings.ts";
import { MOST_WARNINGS } from "./warnings.ts";

/** Octavia may take this long to build a load balancer. */
const BUILDING_MS = 900_000;
/** The warning that a Service gets no floating IP is followed by a success within this time. */
const SAME_SYNC_MS = 600_000;
/** Causes that the table does not know are told apart up to this number, since users' text can make any number of them. */
const MOST_QUOTES = 5;
/** While the count is partial, the hook and the watcher may have read different events, and compare this alone. */
export const PARTIAL: Notice = {
  reason: "FailuresPartial",
  message: `only the first ${MOST_WARNINGS} warning events were read`,
  cure: "find what posts them: kubectl get events -A --field-selector type=Warning",
};

const NOUNS: Partial<Record<NoticeReason, string>> = {
  ClaimFailing: "claim",
  AttachmentFailing: "attachment",
  MountFailing: "mount",
  ResizeFailing: "resize",
  ServiceFailing: "Service",
  SnapshotFailing: "snapshot",
  DeletionFailing: "volume deletion",
};

/** The warning events that may concern us, and the objects that they are about. */
export interface Dependents {
  readonly warnings: readonly Warning[];
  readonly subjects: readonly Subject[];
  /** Set if the cluster has more warning events than were read. */
  readonly isPartial?: boolean;
}

export interface Context {
  readonly served: Served;
  /** The names of our storage classes. */
  readonly classes: readonly string[];
  readonly now: number;
  /** The nodes that are not Ready. */
  readonly deadNodes?: readonly string[];
}

/** A warning, with the cause that the component which serves its object sees in it. */
type Explained = Warning & { readonly component: string; readonly cause: Cause };

interface Failure {
  readonly source: Warning;
  readonly warning: Explained;
  readonly fault: Failing["fault"];
}

/** One notice for each kind of object and cause, for the objects that are ours to serve and still fail. */
export function failureNotices(dependents: Dependents, context: Context): Notice[] {
  const partial: Notice[] = dependents.isPartial ? [PARTIAL] : [];
  return [...noticesOf(failuresIn(dependents, context)), ...partial];
}

/** The last warning about each object that still fails. */
export function standingWarnings(dependents: Dependents, context: Context): Warning[] {
  return [...new Set(failuresIn(dependents, context).map(({ source }) => source))];
}

function failuresIn({ warnings, subjects }: Dependents, context: Context): Failure[] {
  const index = new SubjectIndex(subjects);
  const newest = new Map(
    warnings
      .toSorted(
        (a, b) =>
          a.at - b.at || Number(isKnown(a)) - Number(isKnown(b)) || compareText(a.metadata.name, b.metadata.name),
      )
      .map((warning) => [`${warning.about.uid} ${warning.notice}`, warning]),
  );
  return [...newest.values()].flatMap((source) =>
    context.served.flatMap((server): Failure[] => {
      const { component } = server;
      const cause = source.causes[component];
      const warning = cause && {
        ...source,
        component,
        cause: withDeadNode(cause, index.nodeOf(source.volume), context),
      };
      const subject = warning && stillFailing(warning, index, server, context.now);
      return warning && subject ? [{ source, warning, fault: faultOf(warning, subject, context) }] : [];
    }),
  );
}

/** Kubernetes detaches nothing from a node that may still be writing, until it is told that the node is off. */
function withDeadNode(cause: Cause, node: string | undefined, { deadNodes = [] }: Context): Cause {
  if (cause.code !== MULTI_ATTACH || !node || !deadNodes.includes(node)) return cause;
  const cure = `once it is surely off, run: kubectl taint node ${node} node.kubernetes.io/out-of-service=nodeshutdown:NoExecute`;
  return {
    code: "dead-node",
    whose: "cloud",
    text: `dead node ${node} holds the volume, until it has the taint out-of-service`,
    cure,
  };
}

function noticesOf(failures: readonly Failure[]): Notice[] {
  const quotes = [...new Set(failures.flatMap(({ warning }) => quoteOf(warning) ?? []))].sort().slice(0, MOST_QUOTES);
  const isTold = ({ warning }: Failure): boolean => [undefined, ...quotes].includes(quoteOf(warning));
  const groups = Map.groupBy(failures, (failure) => {
    const { warning, fault } = failure;
    return [
      warning.notice,
      warning.component,
      fault,
      warning.cause.code,
      isTold(failure) && (quoteOf(warning) ?? warning.cause.text),
    ].join();
  });
  return inOrder([...groups.values()].flatMap((group) => noticeOf(group, group.every(isTold))));
}

/** From our objects and the nodes. The hook and the watcher both compute it. */
export function contextOf(
  objects: readonly KubeObject[],
  nodes: readonly Node[],
  served: Served,
  now: number,
): Context {
  return {
    served,
    now,
    classes: namesOf(objects.filter(({ kind }) => kind === "StorageClass")),
    deadNodes: namesOf(nodes.filter((node) => conditionOf(node, "Ready")?.status !== "True")),
  };
}

function isKnown({ causes }: Warning): boolean {
  return Object.values(causes).some(({ code }) => code !== "other");
}

/** The text of a cause that can vary without end, without the ids and numbers that differ from object to object. */
function quoteOf({ cause: { code, text } }: Explained): string | undefined {
  return [
    "other",
    "request",
    "zone",
    "volume-type",
    "provider",
    "outage",
    "refused",
    "dns",
    "webhook",
    "volume-state",
    "dead-node",
  ].includes(code)
    ? text.replace(/[\da-f-]{8,}|(?<=".*)\d+/g, "0")
    : undefined;
}

class SubjectIndex {
  readonly #byKey = new Map<string, Subject>();
  readonly #successes = new Map<string | undefined, number>();

  constructor(subjects: readonly Subject[]) {
    for (const subject of subjects) {
      const { kind, metadata, volume, success } = subject;
      if (success) this.#successes.set(success.uid, Math.max(success.at, this.lastSuccess(success.uid)));
      else this.#byKey.set(`${kind}/${metadata.namespace ?? ""}/${metadata.name}`, subject);
      if (volume) this.#byKey.set(`${kind} of ${volume}`, subject);
    }
  }

  find(kind: string, name: string | undefined, namespace = ""): Subject | undefined {
    return this.#byKey.get(`${kind}/${namespace}/${name}`) ?? this.#byKey.get(`${kind}//${name}`);
  }

  claimOf(volume: string | undefined): Subject | undefined {
    return this.#byKey.get(`PersistentVolumeClaim of ${volume}`);
  }

  nodeOf(volume: string | undefined): string | undefined {
    return this.#byKey.get(`VolumeAttachment of ${volume}`)?.node;
  }

  lastSuccess(uid: string | undefined): number {
    return this.#successes.get(uid) ?? 0;
  }
}

/** The claim, volume, content or Service that fails. Undefined if it has healed or gone, or is not ours to serve. */
function stillFailing(
  warning: Explained,
  index: SubjectIndex,
  { driver, inTreeSource = "" }: Server,
  now: number,
): Subject | undefined {
  const { about, notice, volume } = warning;
  const ifOurs = (it: Subject | undefined): Subject | undefined => {
    const decisive = (it?.volume && index.find("PersistentVolume", it.volume)) || it;
    return decisive?.driver === driver || decisive?.sources?.includes(inTreeSource) ? it : undefined;
  };
  const named = index.find(about.kind, about.name, about.namespace);
  const subject = named?.metadata.uid === about.uid ? named : undefined;
  if (notice === "ResizeFailing") {
    const claim = volume ? index.claimOf(volume) : subject;
    return claim?.isResizing ? ifOurs(claim) : undefined;
  }
  if (about.kind === "Service")
    return subject && serviceFails(warning, subject, index.lastSuccess(about.uid), now) ? subject : undefined;
  if (!subject?.isWaiting) return undefined;
  if (about.kind === "Pod")
    return subject.inline?.[volume ?? ""] === driver ? subject : ifOurs(index.find("PersistentVolume", volume));
  return ifOurs(
    about.kind === "VolumeSnapshot" ? index.find("PersistentVolumeClaim", subject.claim, about.namespace) : subject,
  );
}

function serviceFails({ cause, at, firstAt }: Explained, service: Subject, lastSuccess: number, now: number): boolean {
  if (!service.isLoadBalancer || (cause.code === PENDING && now - firstAt < BUILDING_MS)) return false;
  if (cause.code === PRIVATE_ONLY) return lastSuccess < at + SAME_SYNC_MS;
  // Without a success on record, an address may be newer than the warning. A controller that fails says so every five minutes.
  return service.isWaiting || (lastSuccess > 0 ? lastSuccess < at : warningRecurs(firstAt, at, now));
}

function warningRecurs(firstAt: number, at: number, now: number): boolean {
  return at > firstAt && now - at < SAME_SYNC_MS;
}

function faultOf({ cause: { whose } }: Explained, subject: Subject, { classes }: Context): Failing["fault"] {
  if (whose === "class") return classes.includes(subject.storageClass ?? "") ? "charm" : "user";
  if (whose === "annotation") return subject.choosesItself ? "user" : "charm";
  return whose;
}

function noticeOf(group: readonly Failure[], isTold: boolean): Notice[] {
  const idOf = ({ warning: { about } }: Failure): string =>
    [about.kind.toLowerCase(), about.namespace, about.name].filter(Boolean).join("/");
  const sorted = group.toSorted((a, b) => compareText(idOf(a), idOf(b)));
  return sorted.slice(0, 1).map(({ warning: { about, notice, reason, cause, message, component }, fault }) => {
    const object = `${about.kind.toLowerCase()}/${about.name}`;
    return {
      reason: notice,
      component,
      message: `${counted(group.length, NOUNS[notice] ?? "object")} failing: ${isTold ? cause.text : "other causes"}`,
      cure: fault === "user" ? undefined : cause.cure,
      detail: cause.words,
      object,
      events: [`${reason}: ${message}`],
      next: kubectl({ metadata: about }, `describe ${object}`),
      failing: { fault, code: cause.code, objects: sorted.map(idOf) },
    };
  });
}
