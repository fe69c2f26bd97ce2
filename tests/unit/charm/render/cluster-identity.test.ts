import { expect, test } from "vitest";
import { identify } from "../../../../src/charm/render/cluster-identity.ts";
import { rendered } from "../../../support/rendered.ts";

const stored = { "cluster-id": "b", "cluster-name": "k8s-b", release: "35", "digest-key": "key-of-b" };

async function identityOf(clusterId: string) {
  const objects = Object.values(await rendered());
  const identity = identify({ identity: stored }, { clusterId, objects, minor: 31 }, { chosen: "" });
  const { containers } = objects.find(({ kind }) => kind === "Deployment").spec.template.spec;
  const running = {
    "cluster-name": containers.at(-1).env.find(({ name }) => name === "CLUSTER_NAME").value,
    "digest-key": objects[0].metadata.annotations["openstack-integrator.juju.io/digest-key"],
  };
  return { identity, running };
}

test("in the cluster that we know, what is stored wins over what runs", async () => {
  expect((await identityOf("b")).identity).toEqual(stored);
});

test("back from another cluster, this one keeps its own name, key and release", async () => {
  const { identity, running } = await identityOf("a");
  expect(identity).toEqual({ "cluster-id": "a", release: "31", ...running });
});
