import { expect, test } from "vitest";
import { observedOf } from "../../../src/health/read.ts";
import type { KubeObject } from "../../../src/kube/types.ts";
import { verdictOf } from "../../../src/watcher/verdict.ts";

const secret = (data: object, name = "cloud-config") => ({
  kind: "Secret",
  metadata: { name, namespace: "kube-system", uid: name },
  data,
});
const node = (name: string, kubeletVersion: string, labels = {}) => ({
  kind: "Node",
  metadata: { name, uid: name, labels },
  status: { conditions: [{ type: "Ready", status: "True" }], nodeInfo: { kubeletVersion } },
});
const fingerprint = (found: KubeObject[], desired?: KubeObject[]) =>
  verdictOf(observedOf(found, 0), { assessOptions: {}, desired }).fingerprint;

const ours = secret({ key: "a" });

test("each kind of drift has a fingerprint of its own", () => {
  const clusters = [[ours], [], [secret({ key: "b" })], [secret({ key: "c" })], [ours, secret({}, "extra")]];
  expect(new Set(clusters.map((found) => fingerprint(found, [ours]))).size).toBe(clusters.length);
});

test("what others add is no drift, and with nothing desired nothing is", () => {
  expect(fingerprint([secret({ key: "a", theirs: "b" })], [ours])).toBe(fingerprint([ours], [ours]));
  expect(fingerprint([])).toBe(fingerprint([ours]));
});

test("the last control-plane node's upgrade is a change, though workers still run the old version", () => {
  const role = { "node-role.kubernetes.io/control-plane": "" };
  const others = [node("first", "v1.34.0", role), node("worker", "v1.33.0")];
  const at = (version: string) => fingerprint([...others, node("last", version, role)]);
  expect(at("v1.34.0")).not.toBe(at("v1.33.0"));
});
