import { expect, test } from "vitest";
import { makeCa } from "../../../support/net/certificates.ts";
import { hookOf } from "../../../support/rendered.ts";

type Bag = Record<string, string>;
const UNIT = "openstack-integrator/0";
const [oldCa, newCa] = [makeCa("old").cert, makeCa("new").cert];
const creds = (entry: unknown) => JSON.stringify({ [UNIT]: entry, "worker/0": { client_token: 5 }, odd: null });
const GOOD = { "api-endpoints": '["https://127.0.0.1:1"]', creds: creds({ client_token: "inline" }) };
const SECRETS = {
  token: { "client-token": "from-secret\n" },
  old: { "ca-certificate": oldCa },
  new: { "ca-certificate": newCa },
  junk: { "ca-certificate": "junk" },
};
const uri = (name: string) => `secret:${name.padEnd(20, "0")}`;

async function inputsOf(bags: Bag[], authority: Bag = { ca: oldCa }) {
  const data = Object.fromEntries(bags.map((bag, index) => [`k8s/${index}`, bag]));
  const relations = [
    { id: "kube-control:1", remoteApplication: "k8s", data },
    { id: "certificates:2", remoteApplication: "ca", data: { "ca/0": {}, "ca/1": authority } },
  ];
  const secrets = Object.entries(SECRETS).map(([name, content]) => ({ uri: uri(name), content }));
  const { findings, clusterAccess, kubeControl } = (await hookOf({ relations, secrets })).inputs;
  return { findings, access: clusterAccess, hints: kubeControl };
}

test("the data of all units is merged, and others' entries in creds are not looked at", async () => {
  const { findings, access, hints } = await inputsOf([
    { "api-endpoints": '["https://127.0.0.1:2"]', taints: '["b=1:NoExecute", "a:NoSchedule"]', creds: "null" },
    { ...GOOD, "cluster-tag": "tag\n", "registry-location": "r.example.com:443/cdk" },
  ]);
  expect(findings).toEqual([]);
  const servers = ["https://127.0.0.1:1", "https://127.0.0.1:2"];
  expect(access).toEqual([{ source: "kube-control", servers, ca: oldCa, token: "inline" }]);
  expect(hints).toEqual({
    clusterTag: "tag",
    registry: "r.example.com:443/cdk",
    taints: [
      { key: "a", effect: "NoSchedule" },
      { key: "b", effect: "NoExecute" },
    ],
  });
});

test("beside a former leader's data, every token and every CA is on offer", async () => {
  const { access } = await inputsOf(
    [
      { ...GOOD, "ca-certificate-secret-id": uri("old") },
      { creds: creds({ "secret-id": uri("gone") }), "ca-certificate-secret-id": uri("gone") },
      { creds: creds({ client_token: "", "secret-id": uri("token") }), "ca-certificate-secret-id": uri("new") },
    ],
    { ca: "not read" },
  );
  expect(access.map(({ token, ca }) => [token, ca])).toEqual(
    ["from-secret", "inline"].map((it) => [it, oldCa + newCa]),
  );
});

const bad = (owner: string, fault: string, endpoint = "kube-control") =>
  `blocked: ${endpoint}: ${owner} sent bad data: ${fault}; check that charm, or relate it again`;

test.each<[Bag, string, Bag?]>([
  [{ creds: "{}" }, "waiting: kube-control has not yet sent a token for this unit"],
  [{ creds: creds({ "secret-id": uri("gone") }) }, "waiting: kube-control has not yet sent a token for this unit"],
  [{ "api-endpoints": "[]" }, "waiting: kube-control has not yet sent the API server's address"],
  [{}, "waiting: certificates has not yet sent the cluster's CA", {}],
  [{}, bad("ca/1", "ca is not a PEM certificate", "certificates"), { ca: "junk" }],
  [{ "ca-certificate-secret-id": uri("junk") }, bad("the provider", "ca-certificate is not a PEM certificate")],
  [{ creds: '{"cut off' }, bad("k8s/0", "creds is malformed")],
  [{ creds: creds({ client_token: 5 }) }, bad("k8s/0", "creds is malformed")],
  [{ creds: creds({ client_token: "two\nlines" }) }, bad("the provider", "our token is malformed")],
  [{ "api-endpoints": '["http://127.0.0.1:1"]' }, bad("k8s/0", "api-endpoints is malformed")],
  [{ "api-endpoints": '"https://127.0.0.1:1"' }, bad("k8s/0", "api-endpoints is malformed")],
  [{ "api-endpoints": '["https://127.0.0.1:port"]' }, bad("the provider", "api-endpoints is malformed")],
  [{ "cluster-tag": "$(HOME)" }, bad("k8s/0", "cluster-tag is malformed")],
  [{ taints: '["no-effect"]' }, bad("k8s/0", "taints is malformed")],
])("%j gives %s", async (bag, expected, authority) => {
  const { findings, access } = await inputsOf([{ ...GOOD, ...bag }], authority);
  expect([access, findings.map(({ severity, message }) => `${severity}: ${message}`)]).toEqual([[], [expected]]);
});
