import { expect, test } from "vitest";
import { conditionFinding } from "../../../src/health/conditions.ts";

const NOW = Date.parse("2030-01-01T00:10:00Z");
const KINDS = {
  job: ["batch/v1", "Job.batch"],
  pod: ["v1", "Pod.core"],
  thing: ["example.com/v1", "Thing.example.com"],
};
const having = (type: string, status: string, more = {}) => ({ conditions: [{ type, status, ...more }] });

test.each([
  ["thing", undefined, undefined],
  ["thing", { conditions: { Ready: "in another shape" } }, undefined],
  ["thing", having("Ready", "True"), undefined],
  ["thing", { ...having("Ready", "True"), observedGeneration: 1 }, "waiting: thing/a is waiting for its controller"],
  ["thing", having("Ready", "Unknown", { reason: "Issuing" }), "waiting: thing/a is not ready: Issuing"],
  ["thing", having("Ready", "False", { lastTransitionTime: "2030-01-01T00:00:00Z" }), "blocked: thing/a is not ready"],
  ["thing", having("Stalled", "True", { message: "no chart" }), "blocked: thing/a has failed: no chart"],
  ["job", {}, "waiting: job/a has not completed"],
  ["job", having("Complete", "True"), undefined],
  [
    "job",
    having("Failed", "True", { reason: "BackoffLimitExceeded" }),
    "blocked: job/a has failed: BackoffLimitExceeded",
  ],
  ["pod", having("PodScheduled", "False", { message: "no node" }), "waiting: pod/a is not ready: no node"],
  ["pod", { ...having("Ready", "False"), phase: "Succeeded" }, undefined],
])("a %s with the status %j is %s", (name, status, expected) => {
  const [apiVersion, kind] = KINDS[name];
  const finding = conditionFinding({ apiVersion, kind, metadata: { name: "a", generation: 2 }, status }, NOW);
  expect(finding && `${finding.severity}: ${finding.message}`).toBe(expected);
});
