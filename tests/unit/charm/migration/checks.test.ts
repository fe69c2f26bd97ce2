import { describe, expect, it } from "vitest";
import { WORKLOADS } from "../../../../src/charm/components/footprint.ts";
import { COMPONENTS } from "../../../../src/charm/components/list.ts";
import { adoptionRefusals } from "../../../../src/charm/migration/checks.ts";
import type { KubeObject } from "../../../../src/kube/types.ts";

const RELATIONS = { application: "os", controlPlane: "cp", hasExternalProvider: true };
const OUR_CLASS = {
  kind: "StorageClass",
  metadata: { name: "csi-cinder-default" },
  provisioner: "cinder.csi.openstack.org",
  reclaimPolicy: "Delete",
  parameters: { availability: "az-1" },
  allowVolumeExpansion: true,
};

function commands(theirs: KubeObject[], { registry = "", release = "33" } = {}) {
  const input = {
    owner: { labels: {} },
    spec: {
      options: { registry },
      typed: {},
      settings: [],
      extraSettings: [],
      components: new Map(COMPONENTS.map((component) => [component, {}])),
    },
    defaults: { registry: "cdk.example.com" },
    identity: { release, "cluster-name": "kubernetes" },
  };
  return adoptionRefusals(theirs, [OUR_CLASS], input, RELATIONS).map(({ command }) => command);
}

function running(...repositories: string[]) {
  return repositories.map((repository, index) => {
    const { kind, name: workload, container } = WORKLOADS[index];
    const spec = { template: { spec: { containers: [{ name: container, image: `${repository}/image:v1` }] } } };
    return { kind, metadata: { name: workload, namespace: "kube-system" }, spec };
  });
}

describe("what adopt asks for first", () => {
  it.each([
    [["cdk.example.com/provider-os", "cdk.example.com/k8scloudprovider"], "", []],
    [["docker.io/k8scloudprovider"], "", []],
    [["mirror:5000/k8s/provider-os"], "", ["juju config os image-registry=mirror:5000/k8s"]],
    [["cdk.example.com/provider-os", "mirror/provider-os"], "", ["juju config os image-registry=mirror"]],
    [["cdk.example.com/provider-os", "mirror/provider-os"], "mirror", []],
  ])("with images from %j and image-registry=%s", (repositories, registry, expected) => {
    expect(commands(running(...repositories), { registry })).toEqual(expected);
  });

  const annotations = { "storageclass.kubernetes.io/is-default-class": "true" };
  it.each([
    [{ allowVolumeExpansion: undefined }, []],
    [{ parameters: undefined }, ["juju config os availability-zone="]],
    [{ metadata: { ...OUR_CLASS.metadata, annotations } }, ["juju config os storage-class-default=true"]],
    [{ parameters: { availability: "az-1", type: "ssd" } }, ["kubectl delete storageclass/csi-cinder-default"]],
    [{ mountOptions: ["discard"] }, ["kubectl delete storageclass/csi-cinder-default"]],
  ])("with a class that has %j", (change, expected) => {
    expect(commands([{ ...OUR_CLASS, ...change }])).toEqual(expected);
  });

  it.each([
    ["26", "1.27"],
    ["28", "1.29"],
    ["30", "1.30"],
  ])("with cdk-addons on Kubernetes 1.%s", (release, channel) => {
    const addon = { kind: "Secret", metadata: { name: "cloud-config", labels: { "cdk-addons": "true" } } };
    expect(commands([addon], { release })).toEqual([`juju config cp allow-privileged=true channel=${channel}/stable`]);
  });
});
