import type { MessageRule } from "../../base/explanation.ts";
import type { Finding } from "../../base/finding.ts";
import type { Mapping } from "../../base/json.ts";
import type { Notice } from "../../base/notice.ts";
import type { CauseRule } from "../../dependents/causes.ts";
import type { AssessOptions } from "../../health/snapshot.ts";
import type { KubeClient, Query } from "../../kube/client.ts";
import type {
  Container,
  KubeObject,
  Labels,
  Node,
  Pod,
  PolicyRule,
  Requirement,
  Resource,
  Workload,
} from "../../kube/types.ts";
import type { ServiceNeed } from "../../openstack/catalog.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Fields } from "../../openstack/fields.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import type { Sections } from "../../openstack/known-settings.ts";
import type { Asker, Lookup, Need } from "../../openstack/needs.ts";
import type { Quota } from "../../openstack/quotas.ts";
import type { Config } from "../generated/config.ts";
import type { NamedClass } from "./class-list.ts";
import type { Change, Hazard, Setup } from "./hazards.ts";
import type { Stock } from "./holdings.ts";
import type { Release } from "./releases.ts";

/** A part of the integration that can be turned on and off, such as Cinder CSI. `list.ts` names them all. */
export interface Component {
  /** Its objects carry this in a label, so it never changes. */
  readonly name: string;
  /** Its name in messages. */
  readonly title: string;
  /** The option that turns it on. */
  readonly enabledBy: keyof Config;
  /** Its name in the results of `list-resources` and `list-versions`. */
  readonly listedAs: string;
  /** The option that pins its release. */
  readonly releaseOption: string;
  /** The other options that shape its objects. A rollback names those that changed. */
  readonly options?: readonly (keyof Config)[];
  /** Those of them that shape only its classes, which a rollback leaves alone. */
  readonly classOptions?: readonly (keyof Config)[];
  /** The keys of cloud.conf that one of them sets under another name. */
  readonly optionsByKey?: Readonly<Record<string, keyof Config>>;
  /** The Secret in which the charm that it replaces kept cloud.conf. */
  readonly formerSecret?: string;
  /** What that charm made and this one has no use for. `adopt` takes these over, so that they are pruned. */
  readonly formerObjects?: readonly Resource[];
  /** Every kind that it has ever rendered. A kind stays listed after its last use, so that its objects are pruned. */
  readonly kinds: readonly string[];
  readonly workloads: readonly WorkloadDefinition[];
  /** The rights that its programs need only with arguments or images that the operator gives them. */
  readonly furtherRights?: readonly FurtherRight[];
  /** The sections of cloud.conf that its programs read, if they read one. */
  readonly confSections?: Sections;
  /** For programs that take the login in a form of their own. */
  readonly ownLogin?: OwnLogin;
  /** Hosts that its pods reach without the web proxy. */
  readonly directHosts?: readonly string[];
  /** Set if it initialises nodes. */
  readonly provider?: AssessOptions["provider"];
  /** Set if it deletes the nodes that Nova lacks. */
  readonly nodeDeletion?: NodeDeletion;
  /** A setting that it starts with only where that changes nothing that users have. It then stays as it runs. */
  readonly freshDefault?: FreshDefault;
  /** Set if it is a CSI driver. */
  readonly storage?: Storage;
  /** The kinds of thing that it makes in the cloud, for the inventory action. */
  readonly stocks?: readonly Stock[];
  /** Why the users' objects that it serves can fail, and what its programs' last words mean. Both come before the general ones. */
  readonly causes?: readonly CauseRule[];
  readonly logLines?: readonly MessageRule[];

  /** Checks its own options, and throws if one is invalid. */
  configure(config: Config): ComponentSpec;
  /** What its programs need in Keystone's catalog. */
  services(settings: readonly Setting[]): ServiceNeed[];
  /** What these settings and objects name in the cloud. */
  cloudNeeds?(settings: readonly Setting[], objects: readonly KubeObject[], origin: NeedsOrigin): Need[];
  /** The quotas that it draws on, and what else in the cloud may fail its users. Both are asked hourly. */
  quotas?(ask: Asker, setup: Setup): Promise<Quota[]>;
  outlook?(ask: Asker, setup: Setup): Promise<Notice[]>;
  /** What fails its users in the cluster without a warning event. It is asked every few minutes. */
  remarks?(client: KubeClient, setup: Setup): Promise<Notice[]>;
  /** What the nodes' labels mean for it. None of that holds a change back. */
  fitWith?(nodes: readonly Node[], setup: Setup): (Finding | Notice)[];
  /** What this change could take from users. */
  hazards?(change: Change): Hazard[];
  /** Throws if its programs could not work with these settings and objects together. */
  validate?(settings: readonly Setting[], objects: readonly KubeObject[], release: Release): void;
  /** What a setting of cloud.conf names in the cloud. */
  lookupOf?(setting: Pick<Setting, "section" | "key">): Lookup | undefined;
  /** Whether it gives Services their load balancers. */
  servesBalancers?(settings: readonly Setting[]): boolean;
  /** The users' objects that it serves, if any. */
  dependents?(settings: readonly Setting[]): Dependents | undefined;
  /** The users' pods that the node's program can serve only with the login. `running` is its workloads and their pods. */
  loginUsers?(release: Release, running: readonly Running[]): LoginUsers | undefined;
  /** The option that cures a finding of the health rules, where the component knows it. */
  cureFor?(finding: Finding): string | undefined;
}

export interface NodeDeletion {
  /** Whether it would delete this node once that stops being Ready, given that Nova lacks it. */
  applies(node: Node, release: Release): boolean;
  turnedOff(workload: KubeObject): KubeObject;
}

export interface FreshDefault {
  readonly setting: Setting;
  readonly query: Query;
  affects(object: KubeObject): boolean;
}

export interface Storage {
  readonly driver: string;
  /** The field of a PersistentVolume of the former built-in plugin, which the driver serves too. */
  readonly inTreeSource?: string;
  /** The label in which the driver gives a node's zone. */
  readonly zoneLabel?: string;
  /** These serve `self-test`. */
  readonly mainClass: string;
  readonly controller: WorkloadDefinition;
  readonly nodePlugin: WorkloadDefinition;
  readonly snapshotParameters?: Labels;
  readonly accessMode: "ReadWriteOnce" | "ReadWriteMany";
  /** Commands of the node plugin's image that write a word under /data, check it, and then wait. */
  probe(word: string): Readonly<Record<"write" | "read" | "hold", readonly string[]>>;
}

export interface OwnLogin {
  secrets(login: Credentials["login"]): KubeObject[];
  /** The fields that those Secrets hold, among our objects in the cluster. */
  read(objects: readonly KubeObject[]): Fields | undefined;
  /** Throws if the programs of this release cannot use the login, or may not have it. */
  validate?(credentials: Credentials, release: Release): void;
}

export interface WorkloadDefinition {
  readonly kind: "DaemonSet" | "Deployment";
  readonly name: string;
  /** Its name in the `rollout` action. */
  readonly shortName: string;
  /** Its name in the status. */
  readonly title: string;
  /** Its pods have this label, with the workload's name as the value. */
  readonly podLabel: string;
  /** Set if no other software labels its pods so. They then need no query of their own while the component is off. */
  readonly isOursAlone?: boolean;
  /** The container whose image gives the release. */
  readonly container: string;
  /** By container, the Lease that it competes for. Kubernetes never deletes a Lease. */
  readonly leases?: Readonly<Record<string, string>>;
  /** The option that sets how many pods it has. */
  readonly replicasOption?: string;
  /** Set if its program finds things in the cloud by the cluster's name. It is the name that it takes without the flag. */
  readonly defaultClusterName?: string;
  /** Where its program does not log in, it reads only these sections or keys of cloud.conf. */
  readonly withoutLogin?: {
    readonly reads: readonly string[];
    applies(release: Release, main: Container | undefined): boolean;
  };
}

export interface FurtherRight {
  readonly role: string;
  readonly container: string;
  readonly rule: PolicyRule;
  isNeeded(container: Container): boolean;
}

export type Running = Workload | Pod;

export interface LoginUsers {
  readonly query: Query;
  /** Whether the program has the login now. That stays so if the query fails. */
  readonly hasLogin: boolean;
  needsLogin(object: KubeObject): boolean;
}

/** A component with its checked options. */
export interface ComponentSpec {
  /** Unset, the release follows the cluster. */
  readonly release: Release | undefined;
  /** What its options put into cloud.conf. */
  readonly settings?: readonly Setting[];
  /** By kind, the classes that it makes. Those of all components must fit together. */
  readonly classes?: Readonly<Record<string, readonly NamedClass[]>>;
  /** Its objects, without our labels. */
  render(context: RenderContext): KubeObject[];
}

export interface RenderContext {
  readonly release: Release;
  /** Which nodes the operator has chosen for the controllers. Empty if none was chosen. */
  readonly controllerNodes: readonly Requirement[];
  /** Which nodes are OpenStack servers. Empty if all are. */
  readonly nodes: readonly Requirement[];
  /** The zones that Nova is known to have. */
  readonly serverZones: readonly string[];
  /** What the check of the cloud has found for one of the component's needs. */
  idOf?(need: Pick<Need, "lookup" | "value">): string | undefined;
  /** The component's part of cloud.conf. */
  readonly settings: readonly Setting[];
  /** Whether one of its `loginUsers` needs the login. */
  readonly hasLoginUsers?: boolean;
  /** The values that every pod template takes. */
  readonly podValues: Mapping;
}

export interface NeedsOrigin {
  /** They tell which option gave a value. */
  readonly options?: Mapping;
  readonly release?: string;
  readonly clusterName?: string;
}

export interface Dependents {
  readonly query: Query;
  /** How to name an object to the operator. Undefined for one that the component does not serve. */
  nameOf(object: KubeObject): string | undefined;
}
