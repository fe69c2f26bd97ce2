import { describe, expect, test } from "vitest";
import { forms } from "../../../support/credentials/forms.ts";
import { read, SINGLES } from "../../../support/credentials/read.ts";

const ID = "d1q2w3e4r5t6y7u8i9o0";
const uri = `secret:${ID}`;
const secret = (content) => ({ secrets: [{ uri, content }] });
const attrs = { username: "juju", password: "from-trust", "tenant-name": "models", "domain-name": "Default" };
const spec = { type: "openstack", endpoint: "https://127.0.0.1:1/v3", region: "RegionOne" };
const trust = (more = {}, moreAttrs = {}) => ({
  cloud: { ...spec, credential: { "auth-type": "userpass", attrs: { ...attrs, ...moreAttrs } }, ...more },
});
const application = { "application-credential-id": "abc", "application-credential-secret": "an-application-secret" };

test("each source wins over all before it, field by field", async () => {
  const config = { "credentials-secret": uri };
  const content = { cloud: "" };
  const password = async () => (await read(config, { ...trust(), ...secret(content) })).global?.password;
  const steps = [
    [config, "credentials", "password: option-file", "option-file"],
    [content, "credentials", "password: secret-file", "secret-file"],
    [config, "password", "option", "option"],
    [content, "password", "secret", "secret"],
    [config, "extra-cloud-conf", "[Global]\npassword = extra", "extra"],
  ];
  expect(await password()).toBe("from-trust");
  for (const [place, key, value, expected] of steps) {
    place[key] = value;
    expect(await password()).toBe(expected);
  }
  expect((await read(config, { ...trust(), ...secret(content) })).global?.username).toBe("juju");
});

describe("juju trust", () => {
  test("is a whole login", async () => {
    expect((await read({}, trust({ "skip-tls-verify": true }))).global).toEqual({
      "auth-url": spec.endpoint,
      region: "RegionOne",
      username: "juju",
      password: "from-trust",
      "user-domain-name": "Default",
      "tenant-name": "models",
      "tenant-domain-name": "Default",
      "tls-insecure": "true",
    });
  });

  test("gives nothing from another kind of cloud", async () => {
    expect((await read({ ...SINGLES, password: "" }, trust({ type: "vsphere" }))).complaint).toBe(
      "missing credentials: password; set that option",
    );
  });

  test("names an access key as the reason for a missing password", async () => {
    const state = trust({ credential: { "auth-type": "access-key", attrs: { "secret-key": "x" } } });
    expect((await read({ ...SINGLES, password: "" }, state)).complaint).toBe(
      "missing credentials: password; set that option (the model's credential is an access key, which Keystone v3 does not take)",
    );
  });

  test("with a v2 endpoint is refused, until auth-url replaces it", async () => {
    const state = trust({ endpoint: "https://127.0.0.1:1/v2.0" });
    expect((await read({}, state)).complaint).toBe(
      "juju trust (auth-url): names Keystone's v2 API, which the controllers lack; end it with /v3",
    );
    expect((await read({ "auth-url": spec.endpoint }, state)).global?.["auth-url"]).toBe(spec.endpoint);
  });

  test.each([{ "tenant-id": "1234" }, { "trust-id": "1234" }])("loses its %o to a later project name", async (id) => {
    const { global } = await read({ "project-name": "other" }, trust({}, id));
    expect(global?.["tenant-name"]).toBe("other");
    expect(Object.values(global ?? {})).not.toContain("1234");
  });
});

test("a later source turns tls-insecure off again", async () => {
  const config = { ...SINGLES, "tls-insecure": true, "credentials-secret": uri };
  expect((await read(config, secret({ region: "A" }))).global).toHaveProperty("tls-insecure", "true");
  expect((await read(config, secret({ "tls-insecure": "false" }))).global).not.toHaveProperty("tls-insecure");
  expect((await read(config, secret({ "tls-insecure": "maybe" }))).complaint).toBe(
    "credentials-secret (tls-insecure): is neither true nor false; use one of them",
  );
});

test("a domain given by id and by name is written once", async () => {
  const { global } = await read({ ...SINGLES, "domain-id": "default", "user-domain-name": "People" });
  expect(Object.entries(global ?? {}).filter(([key]) => key.includes("domain"))).toEqual([
    ["user-domain-name", "People"],
    ["tenant-domain-id", "default"],
  ]);
});

test("project-name wins over tenant-name in one file", async () => {
  const credentials = "project-name: new\ntenant-name: old";
  expect((await read({ ...SINGLES, "project-name": "", credentials })).global?.["tenant-name"]).toBe("new");
});

describe("an application credential", () => {
  const global = { "auth-url": SINGLES["auth-url"], region: "RegionOne", ...application };

  test("wins over a password beside it, and is written with no user and no scope", async () => {
    expect((await read({ ...SINGLES, ...application })).global).toEqual(global);
    expect((await read(application, trust())).global).toEqual(global);
  });

  test("stands in for a file's login that the controllers cannot use", async () => {
    expect((await read({ ...SINGLES, ...application, credentials: "auth_type: v3oidcpassword" })).global).toEqual(
      global,
    );
  });

  test("gives way to a password from a stronger source", async () => {
    const { file } = forms()["an application credential's openrc"];
    const result = await read({ ...SINGLES, credentials: file });
    expect(result.global?.password).toBe(SINGLES.password);
    expect(result.global).not.toHaveProperty("application-credential-id");
  });
});

describe("a Juju secret", () => {
  test("holds a file and the entry to take from it", async () => {
    const { file, global } = forms()["a hand-kept clouds.yaml"];
    const state = secret({ credentials: file, cloud: "production" });
    expect((await read({ "credentials-secret": uri }, state)).global).toEqual(global);
  });

  test("loses the line ends that a password's file brings, but not its blanks", async () => {
    const state = secret({ password: "\ufeff pass word \r\n\r\n" });
    expect((await read({ ...SINGLES, "credentials-secret": uri }, state)).global?.password).toBe(" pass word ");
  });

  test.each([
    ["credentials-secret", undefined, `cannot read the secret; run: juju grant-secret ${ID} openstack-integrator`],
    ["kubeconfig-secret", undefined, `cannot read the secret; run: juju grant-secret ${ID} openstack-integrator`],
    [
      "kubeconfig-secret",
      { config: "x" },
      "has no key kubeconfig; add it with juju update-secret ID kubeconfig#file=FILE",
    ],
    [
      "credentials-secret",
      { pass: "x" },
      "has the unknown key pass; use credentials, or names of options such as password",
    ],
  ])("in %s with content %o is refused", async (option, content, message) => {
    const state = content ? secret(content) : {};
    expect((await read({ ...SINGLES, [option]: uri }, state)).complaint).toBe(`${option}: ${message}`);
  });
});

describe("auth-url", () => {
  test.each(["", "/", "/v3", "/v3/", "/identity", "/identity/v3"])("keeps the path %j", async (path) => {
    const url = `https://127.0.0.1:5000${path}`;
    expect((await read({ ...SINGLES, "auth-url": ` ${url}\n` })).global?.["auth-url"]).toBe(url);
  });

  test.each(["127.0.0.1:5000/v3", "ftp://127.0.0.1", "https://me:pw@127.0.0.1", "https:///v3", "https://127.0.0.1/?a"])(
    "%s is refused",
    async (url) => {
      expect((await read({ ...SINGLES, "auth-url": url })).complaint).toBe(
        "auth-url: is not a plain http(s) URL; write it like https://keystone.example.com:5000/v3",
      );
    },
  );
});

describe("a password stays with its owner", () => {
  const OTHER = "https://127.0.0.2:1/v3";
  const horizon = (url: string, user: string, more = "") =>
    `clouds: {a: {region_name: RegionOne, auth: {auth_url: "${url}", username: ${user}, project_id: p, user_domain_name: Default, ${more}}}}`;
  const missing = (origin: string, owner: string) =>
    `missing credentials: password; set that option (the one from ${origin} is for another ${owner})`;

  test.each([
    ["a file for another Keystone", { credentials: horizon(OTHER, "juju") }, "Keystone"],
    ["a file for plain http", { credentials: horizon(spec.endpoint.replace("https", "http"), "juju") }, "Keystone"],
    ["that file, with an internal URL", { credentials: horizon(OTHER, "juju"), "auth-url": `${OTHER}x` }, "Keystone"],
    ["options for another Keystone", { "auth-url": OTHER, username: "juju" }, "Keystone"],
    ["extra-cloud-conf for one", { "extra-cloud-conf": `[Global]\nauth-url=${OTHER}\nusername=juju` }, "Keystone"],
    ["a file for another user", { credentials: horizon(spec.endpoint, "k8s") }, "user"],
    ["another username", { username: "k8s" }, "user"],
    ["a user's id", { credentials: "user_id: 1a" }, "user"],
    ["a namesake in another domain", { "user-domain-name": "Other" }, "user"],
  ])("the model's does not follow %s", async (_, config, owner) => {
    expect((await read(config, trust())).complaint).toBe(missing("juju trust", owner));
  });

  test("nor does one file's follow another file, or an application's secret another id", async () => {
    const config = { credentials: horizon(spec.endpoint, "a", "password: p"), "credentials-secret": uri };
    const files = await read(config, secret({ credentials: horizon(OTHER, "a") }));
    expect(files.complaint).toBe(missing("credentials", "Keystone"));
    const credentials = JSON.stringify({ "auth-url": OTHER, region: "r", ...application });
    expect((await read({ credentials, "application-credential-id": "xyz" })).complaint).toMatch(
      /^missing credentials: application-credential-secret; .* for another credential\)$/,
    );
  });

  test.each([
    ["a lone auth-url", { "auth-url": OTHER }, "from-trust"],
    [
      "a file for the same user, spelt otherwise",
      { credentials: horizon("HTTPS://127.0.0.1:1/", "Juju") },
      "from-trust",
    ],
    ["another project", { "project-name": "k8s" }, "from-trust"],
    ["a password for a file that has none", { credentials: horizon(OTHER, "k8s"), password: "own" }, "own"],
  ])("%s still works", async (_, config, password) => {
    expect((await read(config, trust())).global?.password).toBe(password);
  });

  test("a file's own password does not go to the model's user, nor without TLS checks to its own Keystone", async () => {
    const model = trust({ "skip-tls-verify": true }, { "user-domain-name": "Admin", "user-id": "1a" });
    const credentials = JSON.stringify({ ...SINGLES, "auth-url": OTHER, username: "juju" });
    const { global } = await read({ credentials }, model);
    expect(global).toMatchObject({ username: "juju", "user-domain-name": "Default", password: SINGLES.password });
    expect([global["tls-insecure"], global["user-id"]]).toEqual([undefined, undefined]);
  });
});
