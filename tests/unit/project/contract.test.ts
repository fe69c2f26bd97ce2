import { expect, test } from "vitest";
import { OpenStackIntegrator } from "../../../src/charm/charm.ts";
import { actions, metadata, options } from "./declared.ts";

const each = (type: string, value: unknown, names: string) => names.split(/\s+/).map((name) => [name, type, value]);

// Those of openstack-integrator, openstack-cloud-controller and cinder-csi.
const INHERITED = [
  ...each(
    "string",
    "",
    `credentials auth-url region username password project-name user-domain-name project-domain-name project-id
     domain-id domain-name user-domain-id project-domain-id endpoint-tls-ca subnet-id floating-network-id lb-subnet
     lb-floating-network availability-zone`,
  ),
  ...each("string", undefined, "bs-version image-registry manager-release storage-release"),
  ...each("boolean", true, "lb-enabled topology"),
  ...each("boolean", false, "internal-lb manage-security-groups web-proxy-enable storage-class-default"),
  ...each("boolean", undefined, "trust-device-path ignore-volume-az"),
  ["lb-port", "int", 443],
  ["lb-method", "string", "ROUND_ROBIN"],
  ["reclaim-policy", "string", "Delete"],
];
const OUR_OWN = [
  ...each("secret", undefined, "kubeconfig-secret credentials-secret"),
  ...each(
    "string",
    "",
    `cloud application-credential-id application-credential-secret cluster-name controller-node-selector
     storage-classes snapshot-classes share-classes extra-cloud-conf`,
  ),
  ...each("boolean", true, "verify-credentials enable-cloud-controller enable-cinder-csi watch"),
  ...each("boolean", false, "tls-insecure paused enable-manila-csi"),
  ["kubeconfig", "string", undefined],
  ["kubelet-dir", "string", "/var/lib/kubelet"],
  ["on-remove", "string", "delete"],
  ["on-failed-rollout", "string", "rollback"],
  ...each(
    "string",
    "",
    "node-selector tolerations images image-pull-secrets extra-args patches lb-provider lb-allowed-sources",
  ),
  ...each("int", 1, "log-verbosity csi-controller-replicas"),
  ["metrics-port", "int", 9830],
];

test("every released option keeps its type and default", () => {
  const declared = Object.entries(options).map(([name, option]) => [name, option.type, option.default]);
  expect(declared.sort()).toEqual([...INHERITED, ...OUR_OWN].sort());
});

test("every released action keeps its parameters", () => {
  const filter = { controller: ["string", ""], resources: ["string", ""] };
  const timeout = ["integer", 600];
  const shape = (params = {}) =>
    Object.fromEntries(Object.entries(params).map(([name, param]) => [name, [param.type, param.default]]));
  expect(Object.fromEntries(Object.entries(actions).map(([name, { params }]) => [name, shape(params)]))).toEqual({
    "refresh-credentials": {},
    "list-versions": {},
    "list-resources": filter,
    "scrub-resources": filter,
    "sync-resources": filter,
    rollout: { component: ["string", "all"], wait: ["boolean", true], timeout },
    "wait-ready": { timeout },
    diagnose: { all: ["boolean", false] },
    inventory: {},
    "confirm-change": {},
    history: { since: ["string", ""] },
    "list-images": { release: ["string", ""], registry: ["string", ""] },
    "self-test": { checks: ["string", ""], "storage-class": ["string", ""], timeout },
    plan: { config: [["string", "object"], undefined] },
    adopt: { "dry-run": ["boolean", false], timeout },
  });
});

test("every declared action has a handler, and no other", () => {
  expect(Object.keys(new OpenStackIntegrator(undefined).actions).sort()).toEqual(Object.keys(actions).sort());
});

test("every released endpoint keeps its role, interface and limit", () => {
  expect(metadata.provides).toEqual({
    "cos-agent": { interface: "cos_agent", optional: true },
    clients: { interface: "openstack-integration", optional: true },
    "lb-consumers": { interface: "loadbalancer", optional: true },
    loadbalancer: { interface: "public-address", optional: true },
    credentials: { interface: "keystone-credentials", optional: true },
    "external-cloud-provider": { interface: "external_cloud_provider", limit: 1, optional: true },
  });
  expect(metadata.requires).toEqual({
    "kube-control": { interface: "kube-control", limit: 1, optional: true },
    certificates: { interface: "tls-certificates", optional: true },
  });
  expect(metadata.resources.openstackclients).toMatchObject({ type: "file", filename: "openstackclients.snap" });
});
