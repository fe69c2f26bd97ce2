// Canonical's own libraries, as a second opinion on the stand-in for Juju and on the packed charm.
import { join } from "node:path";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { type Application, JUJU_VERSIONS, Juju, ROOT } from "../support/index.ts";
import { openCharm } from "../support/juju/charm-file.ts";
import { tryShell } from "../support/packaging/commands.ts";
import { probeCharm } from "../support/packaging/probe-charm.ts";

const AWKWARD = "--a: 'b' \"c\" #d\n\t\\ é 😀 <&> ";
const CLOUD = {
  type: "openstack",
  name: "cloud",
  endpoint: "https://127.0.0.1:1/v3",
  "skip-tls-verify": true,
  credential: { "auth-type": "userpass", attrs: { username: "u", password: AWKWARD } },
};

/** Our half of each method of probe_ops.py. They travel as text. */
const OURS = {
  read(model, action) {
    const anything = () => true;
    const { unit, application, modelName, modelUuid, jujuVersion } = model.environment;
    const { code: _, ...params } = action.params(anything);
    const [config, cloud] = [model.config(anything), model.cloud()];
    const describe = (relation) => {
      const owners = [...relation.remoteUnits, relation.remoteApplication, unit];
      if (model.isLeader) owners.push(application);
      return {
        id: relation.id,
        application: relation.remoteApplication,
        units: relation.remoteUnits,
        data: Object.fromEntries(owners.map((owner) => [owner, relation.read(owner)])),
      };
    };
    return {
      names: [unit, application, modelName, modelUuid, jujuVersion],
      leader: model.isLeader,
      config,
      params,
      relations: [...model.relations("db"), ...model.relations("peers")].map(describe),
      plannedUnits: model.plannedUnits,
      plannedRemoteUnits: model.plannedRemoteUnits("db", "pg")?.map(({ name }) => name) ?? [],
      granted: model.secrets.granted(config.login) ?? null,
      own: model.secrets.own("own") ?? null,
      state: { text: model.state.get("text") },
      address: model.addresses("db").ingress[0],
      ports: JSON.parse(model.hookTool("opened-ports", ["--format=json"])),
      cloud: cloud ? [cloud.type, cloud.endpoint, cloud["skip-tls-verify"], cloud.credential.attrs] : null,
    };
  },
  write(model, action) {
    const { text } = action.params(() => true);
    model.setStatus({ name: "blocked", message: text });
    model.setWorkloadVersion("1.30");
    const [relation] = model.relations("db");
    relation.write("unit", { text });
    relation.write("application", { text, flag: "yes", number: "010" });
    model.secrets.saveOwn("own", { text });
    model.setPorts([80]);
    model.state.set("text", text);
    action.log(text);
  },
};

describe("ops", () => {
  let charm: string;
  let juju: Juju;
  let app: Application;
  beforeAll(() => {
    charm = probeCharm();
  });
  afterEach(() => juju?.stop());

  /** Hooks are held back after this, so that each status stays as an action left it. */
  async function deploy(version: string, units: number) {
    juju = await Juju.start({ version, cloud: CLOUD });
    const login = juju.addSecret({ token: AWKWARD });
    app = await juju.deploy({ charm, units, config: { login, text: AWKWARD, count: 7 }, settle: false });
    const db = await app.relate("db", { name: "pg", units: [{ host: AWKWARD }], app: { port: "010" } });
    await juju.changed({ settle: false });
    return { login, db };
  }

  async function call(library: "ours" | "ops", method: string, params = {}, unit = app.leader) {
    const [action, code] = library === "ops" ? ["ops", method] : ["call", `({ ${OURS[method]} }).${method}`];
    const { status, message, stderr, results, logs } = await unit.run(action, { code, ...params });
    expect(status, message + stderr).toBe("completed");
    return { value: JSON.parse(results.json), logs };
  }

  async function readByBoth(unit = app.leader) {
    const params = { text: "plain", count: 3, flag: false };
    const { value } = await call("ops", "read", params, unit);
    expect((await call("ours", "read", params, unit)).value).toEqual(value);
    return value;
  }

  test.each(JUJU_VERSIONS)("reads every answer and refusal of Juju %s as our framework does", async (version) => {
    const { login } = await deploy(version, 2);
    const follower = app.units[1];
    expect(await readByBoth()).toMatchObject({ leader: true, granted: null, own: null, cloud: null, plannedUnits: 2 });

    juju.grantSecret(login, app);
    await app.trust(true, { settle: false });
    await call("ours", "write", { text: AWKWARD });
    const shared = { granted: { token: AWKWARD }, own: { text: AWKWARD }, config: { text: AWKWARD, count: 7 } };
    expect(await readByBoth(follower)).toMatchObject({ ...shared, leader: false });
    await app.removeUnit(follower, { settle: false });
    expect(await readByBoth()).toMatchObject({
      ...shared,
      plannedUnits: 1,
      plannedRemoteUnits: ["pg/0"],
      state: { text: AWKWARD },
      ports: ["80/tcp"],
      relations: [{ data: { "pg/0": { host: AWKWARD }, pg: { port: "010" } } }, { units: ["probe/1"] }],
      cloud: expect.arrayContaining([CLOUD.credential.attrs]),
    });
  });

  test.each(["ops", "ours"] as const)("what %s writes lands as it was meant", async (library) => {
    const { db } = await deploy(JUJU_VERSIONS[0], 1);
    expect((await call(library, "write", { text: AWKWARD })).logs).toEqual([AWKWARD]);
    expect((await call("ops", "statuses")).value).toEqual(Array(2).fill(["blocked", AWKWARD]));
    expect(db.bag("probe")).toEqual({ text: AWKWARD, flag: "yes", number: "010" });
    expect([app.version, db.bag("probe/0").text, app.leader.state.text]).toEqual(["1.30", AWKWARD, AWKWARD]);
    expect([...juju.secrets.values()].at(-1)).toMatchObject({
      owner: "probe",
      label: "own",
      content: { text: AWKWARD },
    });
  });

  test("sets a unit's status with --application=False, which leaves the application's alone", async () => {
    juju = await Juju.start();
    app = await juju.deploy({ charm, settle: false });
    await call("ops", "unit_status");
    expect([app.leader.status.message, app.history]).toEqual(["only the unit", []]);
  });
});

/** The rules of charmlint that are off, and why. */
const RULES_OFF = {
  "ACTIONS-001": "It looks for observers in Python. contract.test.ts checks that each action has a handler.",
  "TESTING-001": "It looks for unit tests in Python, and a packed charm holds no tests.",
  "METADATA-005": "The charm is not published, so its manual has no address.",
  "METADATA-006": "The charm is not published, so it has no issue tracker to name.",
  "METADATA-007": "The charm is not published, so its source has no address.",
  "CONFIG-002": "These options are released without a default, and unset means that the cluster or the driver decides.",
};
/** SECURITY-001 stays on. These released options must keep working, and credentials-secret is their secret form. */
const PLAIN_SECRETS = ["password", "application-credential-secret"];

test("charmlint finds in the packed charm only what has a reason", async () => {
  const { folder } = await openCharm();
  const { stdout } = await tryShell('"$LINT" --format json .', folder, {
    LINT: join(ROOT, ".tools/checkers/bin/charmlint"),
  });
  const found: { rule_id: string; message: string }[] = JSON.parse(stdout).diagnostics;
  expect(found.filter((it) => !RULES_OFF[it.rule_id]).map((it) => `${it.rule_id} ${it.message}`)).toEqual(
    PLAIN_SECRETS.map((name) => expect.stringContaining(`SECURITY-001 Config option '${name}'`)),
  );
  // A rule that finds nothing any more goes back on.
  expect(found.map((it) => it.rule_id)).toEqual(expect.arrayContaining(Object.keys(RULES_OFF)));
});
