import { expect, it } from "vitest";
import { namedBy, removalAccountObjects } from "../../../../src/charm/render/removal-account.ts";
import { idOf } from "../../../../src/kube/objects.ts";

const owner = { labels: { "juju.io/application": "os" }, rivalLabels: [] };
const managedFields = [{ manager: "openstack-integrator" }];
const secret = {
  kind: "Secret",
  metadata: { name: "cloud-config", namespace: "kube-system", labels: owner.labels, managedFields },
};

it("the removal role outlasts the last object of ours, even when nothing is rendered", () => {
  const [role] = removalAccountObjects([], [secret], owner);
  expect(namedBy(role).map(idOf)).toEqual([
    "Secret/kube-system/cloud-config",
    "ClusterRole/os-removal",
    "ClusterRole/os-self-test",
  ]);
  expect(removalAccountObjects([], [role], owner)).toEqual([]);
});
