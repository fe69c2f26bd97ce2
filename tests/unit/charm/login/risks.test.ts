import { expect, test } from "vitest";
import { loginRisks } from "../../../../src/charm/login/risks.ts";
import { read, SINGLES } from "../../../support/credentials/read.ts";

const account = { regions: [], services: [], names: {}, roles: ["member", "reader"], plainHosts: [] };
const attrs = { username: "k8s", password: SINGLES.password };
const cloud = { type: "openstack", endpoint: SINGLES["auth-url"], credential: { "auth-type": "userpass", attrs } };

test.each([
  ["a member over https", {}, {}, account, []],
  ["plain http on loopback", { "auth-url": "http://127.0.0.1:1/v3" }, {}, undefined, []],
  ["an administrator", {}, {}, { ...account, roles: ["Admin"] }, [/role admin/]],
  ["tls-insecure", { "tls-insecure": true }, {}, account, [/^tls-insecure is on/]],
  ["plain http to Keystone", { "auth-url": "http://id.example.com/v3" }, {}, undefined, [/http to id.example.com\./]],
  ["plain http to a service", {}, {}, { ...account, plainHosts: ["nova:8774"] }, [/http to nova:8774\./]],
  ["the model's password by trust", { password: "" }, { cloud }, account, [/this Juju model runs on/]],
  ["the model's password, typed in", {}, { cloud }, account, [/this Juju model runs on/]],
  ["a password of its own beside trust", { password: "other" }, { cloud }, account, []],
])("%s", async (_, config, state, known, risks) => {
  const { spec } = await read({ ...SINGLES, ...config }, state);
  expect(loginRisks(spec.credentials, known)).toEqual(risks.map((it) => expect.stringMatching(it)));
});
