import type { Finding } from "../../base/finding.ts";
import type { Mapping } from "../../base/json.ts";
import type { Served } from "../../dependents/warnings.ts";
import type { AssessOptions } from "../../health/snapshot.ts";
import type { Query } from "../../kube/client.ts";
import type { Container, KubeObject, Pod, PolicyRule, Requirement, Resource, Workload } from "../../kube/types.ts";
import type { ServiceNeed } from "../../openstack/catalog.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import type { Need } from "../../openstack/needs.ts";
import type { Config } from "../generated/config.ts";
import type { Release } from "./releases.ts";

/** A part of the integration that can be turned on and off, such as Cinder CSI. `list.ts` names them all. */
export interface Component {
  /** Its objects carry this in a label, so it never changes. */
  readonly name: string;
  /** Its name in the results of `list-resources` and `list-versions`. */
  readonly listedAs: string;
  /** The option that pins its release. */
  readonly releaseOption: string;
  /** The other options that shape its objects. A rollback names those that changed. */
  readonly options?: readonly (keyof Config)[];
  /** The Secret in which the charm that it replaces kept cloud.conf. */
  readonly formerSecret?: string;
  /** What that charm made and this one has no use for. `adopt` takes these over, so that they are pruned. */
  readonly formerObjects?: readonly Resource[];
  /** Every kind that it has ever rendered. A kind stays listed after its last use, so that its objects are pruned. */
  readonly kinds: readonly string[];
  readonly workloads: readonly WorkloadDefinition[];
  /** The rights that its programs need only with arguments or images that the operator gives them. */
  readonly furtherRights?: readonly FurtherRight[];
  /** The sections of cloud.conf that its programs read. */
  readonly confSections: readonly string[];
  /** Hosts that its pods reach without the web proxy. */
  readonly directHosts?: readonly string[];
  /** What the health rules must know of it. */
  readonly assessOptions?: Pick<AssessOptions, "provider" | "driver">;

  isEnabled(config: Config): boolean;
  /** Checks its own options, and throws if one is invalid. */
  configure(config: Config): ComponentSpec;
  /** What its programs need in Keystone's catalog. */
  services(settings: readonly Setting[]): ServiceNeed[];
  /** What these settings and objects name in the cloud. */
  cloudNeeds?(settings: readonly Setting[], objects: readonly KubeObject[], origin: NeedsOrigin): Need[];
  /** Throws if its programs could not work with these settings and objects together. */
  validate?(settings: readonly Setting[], objects: readonly KubeObject[]): void;
  /** Which of the users' objects are judged for it. */
  serves?(settings: readonly Setting[]): Served;
  /** The users' objects that it serves, if any. */
  dependents?(settings: readonly Setting[]): Dependents | undefined;
  /** The users' pods that the node's program can serve only with the login. `running` is its workloads and their pods. */
  loginUsers?(release: Release, running: readonly Running[]): LoginUsers | undefined;
  /** The option that cures a finding of the health rules, where the component knows it. */
  cureFor?(finding: Finding): string | undefined;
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
  /** The container whose image gives the release. */
  readonly container: string;
  /** By container, the Lease that it competes for. Kubernetes never deletes a Lease. */
  readonly leases?: Readonly<Record<string, string>>;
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
}

export interface Dependents {
  readonly query: Query;
  /** How to name an object to the operator. Undefined for one that the component does not serve. */
  nameOf(object: KubeObject): string | undefined;
}
