import { expect, test } from "vitest";
import { configDigest } from "../../../src/workloads/config-digest.ts";

const named = { name: "c" };
const keyed = { name: "c", key: "read" };
const items = [{ key: "read", path: "p" }];
const digestOf = (spec, kind: string, data, key = "key") =>
  configDigest(
    { kind: "Deployment", metadata: { name: "web", namespace: "shop" }, spec: { template: { spec } } },
    [{ kind, metadata: { name: "c", namespace: "shop" }, data }],
    key,
  );

test.each([
  ["Secret", { volumes: [{ secret: { secretName: "c" } }] }, true],
  ["Secret", { volumes: [{ secret: { secretName: "c", items } }] }, false],
  ["Secret", { volumes: [{ projected: { sources: [{ secret: named }] } }] }, true],
  ["Secret", { containers: [{ envFrom: [{ secretRef: named }] }] }, true],
  ["Secret", { initContainers: [{ env: [{ valueFrom: { secretKeyRef: keyed } }] }] }, false],
  ["ConfigMap", { volumes: [{ configMap: named }] }, true],
  ["ConfigMap", { volumes: [{ projected: { sources: [{ configMap: { ...named, items } }] } }] }, false],
  ["ConfigMap", { containers: [{ envFrom: [{ configMapRef: named }] }] }, true],
  ["ConfigMap", { containers: [{ env: [{ valueFrom: { configMapKeyRef: keyed } }] }] }, false],
])("the digest follows what pods read of a %s through %j", (kind, spec, readsAll) => {
  const before = digestOf(spec, kind, { read: "1", other: "1" });
  const changes = (data, key?: string) => digestOf(spec, kind, data, key) !== before;
  expect({
    read: changes({ read: "2", other: "1" }),
    other: changes({ read: "1", other: "2" }),
    order: changes({ other: "1", read: "1" }),
    key: changes({ read: "1", other: "1" }, "another key"),
  }).toEqual({ read: true, other: readsAll, order: false, key: true });
});

test("pods that read nothing rendered get no digest", () => {
  expect(digestOf({ volumes: [{ configMap: named }] }, "Secret", { read: "1" })).toBeUndefined();
});
