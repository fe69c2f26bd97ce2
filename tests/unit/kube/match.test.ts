import { expect, test } from "vitest";
import { hasOurFields } from "../../../src/kube/match.ts";
import type { Json } from "../../support/cluster/api.ts";
import { rendered } from "../../support/rendered.ts";

const wanted = (await rendered())["DaemonSet/csi-cinder-nodeplugin"];
const set = Object.assign;

test.each<[string, boolean, (spec: Json, pod: Json) => unknown]>([
  ["a default", true, (_, pod) => set(pod, { restartPolicy: "Always" })],
  ["a sidecar before ours", true, (_, pod) => pod.containers.unshift({ name: "mesh" })],
  ["another variable", true, (_, pod) => pod.containers[0].env.unshift({ name: "TRACE", value: "1" })],
  ["another pace", true, (spec) => set(spec.updateStrategy.rollingUpdate, { maxUnavailable: 3 })],
  ["another strategy", false, (spec) => set(spec, { updateStrategy: { type: "OnDelete" } })],
  ["a container gone", false, (_, pod) => pod.containers.pop()],
  ["a switch dropped", false, (_, pod) => set(pod, { hostNetwork: undefined })],
  ["another argument", false, (_, pod) => pod.containers[0].args.push("--v=9")],
  ["a toleration narrowed", false, (_, pod) => set(pod.tolerations[0], { key: "only-this" })],
  ["a selector narrowed", false, (spec) => set(spec.selector.matchLabels, { also: "this" })],
])("with %s, that our fields hold is %s", (_, holds, edit) => {
  const live = structuredClone(wanted);
  edit(live.spec, live.spec.template.spec);
  expect(hasOurFields(wanted, live)).toBe(holds);
});
