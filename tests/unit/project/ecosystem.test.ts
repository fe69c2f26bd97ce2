import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { endpoints, metadata, options, read } from "./declared.ts";

// The interface of each endpoint on the other side.
const THEIR_INTERFACES = {
  "kubernetes-control-plane:kube-control": "kube-control",
  "kubernetes-control-plane:external-cloud-provider": "external_cloud_provider",
  "kubernetes-control-plane:loadbalancer-external": "loadbalancer",
  "easyrsa:client": "tls-certificates",
  "k8s:kube-control": "kube-control",
  "k8s:external-cloud-provider": "external_cloud_provider",
  "k8s:external-load-balancer": "loadbalancer",
};

describe.each(["charmed-kubernetes", "canonical-kubernetes"])("the %s overlay", (name) => {
  const { applications, relations } = parse(read(`overlays/${name}.yaml`));

  test("sets only our options, each with its type", () => {
    const set = Object.entries(applications[metadata.name].options);
    expect(set.map(([option, value]) => [option, typeof value])).toEqual(
      set.map(([option]) => [option, options[option]?.type]),
    );
  });

  test("joins our endpoints to ones of the same interface", () => {
    const ours = relations.map(([end]) => end.replace(`${metadata.name}:`, ""));
    expect(ours).toEqual(expect.arrayContaining(["kube-control", "external-cloud-provider", "lb-consumers"]));
    expect(ours.map((endpoint) => endpoints[endpoint].interface)).toEqual(
      relations.map(([, theirs]) => THEIR_INTERFACES[theirs]),
    );
  });
});

test.each(["overlays/canonical-kubernetes.yaml", "terraform/README.md"])("%s turns Juju's fan network off", (file) => {
  expect(read(file)).toMatch(/container-networking-method ?= ?"?local"?\s+fan-config *=( "")?$/m);
});

describe("the Terraform module", () => {
  const pairs = (block: string) => [...block.matchAll(/^\s+([\w-]+)\s+= "([^"]+)"$/gm)].map((it) => it.slice(1));

  test.each(["provides", "requires"])("lists every endpoint that the charm %s", (role) => {
    const [, block] = new RegExp(`output "${role}" {.*?value = {(.*?)}`, "s").exec(read("terraform/outputs.tf"));
    expect(pairs(block).sort()).toEqual(
      Object.keys(metadata[role])
        .map((endpoint) => [endpoint.replaceAll("-", "_"), endpoint])
        .sort(),
    );
  });

  test("uses every variable that it declares, and no other", () => {
    const names = (file: string, pattern: RegExp) => [...read(file).matchAll(pattern)].map((it) => it[1]).sort();
    expect(names("terraform/main.tf", /var\.(\w+)/g)).toEqual(names("terraform/variables.tf", /variable "(\w+)"/g));
  });

  test("its example makes the relations that a cluster needs, each to an endpoint of the same interface", () => {
    const ends = /module\.\w+\.(provides|requires)\.(\w+)\s+}\s+application {\s+name += "(.+)"\s+endpoint = "(.+)"/g;
    const made = [...read("terraform/README.md").matchAll(ends)].map(([, role, ours, application, theirs]) => [
      metadata[role][ours.replaceAll("_", "-")].interface,
      THEIR_INTERFACES[`${application}:${theirs}`],
    ]);
    expect(made).toEqual(["kube-control", "external_cloud_provider"].map((it) => [it, it]));
  });

  test("names only our options in its example", () => {
    const [, config] = /^module .*?config = {(.*?)^ {2}}/ms.exec(read("terraform/README.md"));
    const named = [...config.matchAll(/^ {4}([\w-]+) +=/gm)].map(([, option]) => option);
    expect(named).toEqual(expect.arrayContaining(["enable-manila-csi", "share-classes", "snapshot-classes"]));
    expect(named.filter((option) => !(option in options))).toEqual([]);
  });
});
