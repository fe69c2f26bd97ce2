import { expect, test } from "vitest";
import { hasCode, replyError } from "../../../src/kube/errors.ts";
import { statusOf } from "../../../src/workloads/status.ts";

const DENIED = 'admission webhook "w" denied the request: no';
const errorOf = (status: number, message: unknown) =>
  replyError(
    { status, body: message === undefined ? "<html>" : JSON.stringify({ message }) },
    "api:6443",
    "kubeconfig",
  );

test.each([
  [200, undefined, "waiting: API server api:6443 is unavailable: its answer is not Kubernetes JSON"],
  [408, undefined, "waiting: API server api:6443 is unavailable: it answers 408"],
  [429, "slow down", "waiting: API server api:6443 is unavailable: it answers 429 (slow down)"],
  [
    500,
    "etcdserver: leader changed",
    "waiting: API server api:6443 is unavailable: it answers 500 (etcdserver: leader changed)",
  ],
  [502, { odd: true }, "waiting: API server api:6443 is unavailable: it answers 502"],
  [401, "Unauthorized", "blocked: kubeconfig: the API server refused our login (401); renew it"],
  [302, undefined, "blocked: api:6443 does not answer like Kubernetes (302); check the address in kubeconfig"],
  [404, undefined, "blocked: api:6443 does not answer like Kubernetes (404); check the address in kubeconfig"],
  [409, "the object has been modified", "waiting: the object has been modified (409)"],
  [401, DENIED, "blocked: webhook w denied it: no (401)"],
  [429, DENIED, "blocked: webhook w denied it: no (429)"],
  [500, 'failed calling webhook "w": refused', "waiting: webhook w is unreachable (500)"],
  [500, "failed to create typed patch object: .x", "blocked: failed to create typed patch object: .x (500)"],
  [
    403,
    'nodes is forbidden: User "u" cannot list resource "nodes" in API group ""',
    "blocked: RBAC does not let us list nodes (403); give the user of kubeconfig that right",
  ],
])("%i %j", (code, message, expected) => {
  const status = statusOf([errorOf(code, message).finding]);
  expect(`${status.name}: ${status.message}`).toBe(expected);
});

test.each([401, 404, 409, 422])("a webhook's %i says nothing about the object or the login", (code) => {
  expect([hasCode(errorOf(code, "real"), code), hasCode(errorOf(code, DENIED), code)]).toEqual([true, false]);
});
