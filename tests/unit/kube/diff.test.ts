import { expect, test } from "vitest";
import { extraEntries, syncStatusAfterDryRun, syncStatusOf } from "../../../src/kube/diff.ts";
import { collectionPath, defineKind, groupOf, kindNamed } from "../../../src/kube/kinds.ts";
import { withRenderedHash } from "../../../src/kube/match.ts";

const owner = { labels: { app: "us" }, rivalLabels: ["rival"] };
const spec = (image: string, maxUnavailable = 1) => ({
  updateStrategy: { rollingUpdate: { maxUnavailable } },
  template: { spec: { containers: [{ name: "c", image }] } },
});
const wanted = withRenderedHash({
  kind: "DaemonSet",
  metadata: { name: "web", labels: owner.labels },
  spec: spec("a"),
});
const live = (metadata = {}, more = {}) => ({
  ...wanted,
  metadata: { ...wanted.metadata, managedFields: [{ manager: "openstack-integrator" }], ...metadata },
  ...more,
});

test.for([
  ["is absent", undefined, "missing"],
  ["is as rendered", live(), "correct"],
  ["has a label that someone added", live({ labels: { app: "us", team: "x" } }), "correct"],
  ["is being deleted", live({ deletionTimestamp: "2030-01-01T00:00:00Z" }), "terminating"],
  ["has another's name in our label", live({ labels: { app: "them" } }), "foreign"],
  ["has a rival's label", live({ labels: { app: "us", rival: "" } }), "foreign"],
  ["was rendered from other inputs", live({ annotations: {} }), "changed"],
  ["differs only in maxUnavailable", live({}, { spec: spec("a", 2) }), "max-unavailable"],
  ["has another image", live({}, { spec: spec("b") }), "needs-dry-run"],
])("an object that %s", ([, object, sync]) => {
  expect(syncStatusOf(wanted, object, owner)).toBe(sync);
});

test("a dry run tells a webhook's rewrite from drift", () => {
  const rewritten = live({}, { spec: spec("mirror/a") });
  expect([rewritten, live(), undefined].map((applied) => syncStatusAfterDryRun(wanted, rewritten, applied))).toEqual([
    "correct",
    "changed",
    "changed",
  ]);
});

test("only what we made, and may prune, is extra", () => {
  defineKind({
    name: "Precious",
    apiVersion: "example.com/v1beta1",
    plural: "preciouses",
    namespaced: false,
    neverPrune: true,
  });
  const listed = [
    live(),
    live({ name: "old", annotations: {} }),
    live({ name: "copy" }),
    live({ name: "labelled", annotations: {}, managedFields: [] }),
    live({}, { kind: "Precious" }),
  ];
  expect(extraEntries([wanted], listed, owner).map(({ object }) => object.metadata.name)).toEqual(["old"]);
  expect([groupOf(kindNamed("Precious")), collectionPath("Precious")]).toEqual([
    "example.com",
    "/apis/example.com/v1beta1/preciouses",
  ]);
});
