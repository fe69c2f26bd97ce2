import { describe, expect, it } from "vitest";
import { OpenStackIntegrator } from "../../../../src/charm/charm.ts";
import { loadState } from "../../../../src/charm/state/store.ts";
import { Harness } from "../../../../src/framework/testing/index.ts";
import { ROOT } from "../../../support/paths.ts";

const US = "openstack-integrator";
const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
const peers = (data = {}) => [{ id: "peers:0", remoteApplication: US, data }];
const after = async (hook, state) => (await harness.hook(hook, state)).state;
const installed = () => after("install", { relations: peers() });
const sharedBy = (state) => state.relations[0].data[US].outcomes;
const withNotes = (state, notes) => ({ ...state, stored: { ...state.stored, notes } });

/** Every reconcile sets a status. */
async function reconciles(state, hook = "peers-relation-changed") {
  return (await harness.hook(hook, state)).statusHistory.length > 0;
}

describe("peers-relation-changed", () => {
  it("changes nothing after the leader's own write, though any other hook reconciles", async () => {
    const state = await installed();
    expect(state.unitStatus.name).toBe("blocked");
    expect(await harness.hook("peers-relation-changed", state)).toMatchObject({ state, statusHistory: [], logs: [] });
    for (const hook of ["peers-relation-joined", "leader-elected", "update-status"])
      expect([hook, await reconciles(state, hook)]).toEqual([hook, true]);
  });

  it("reconciles a follower once for each change of the data", async () => {
    const leader = await installed();
    const follower = { unit: `${US}/1`, leader: false, secrets: leader.secrets };
    const before = await after("install", { ...follower, relations: peers() });
    const told = { ...before, relations: peers({ [US]: { outcomes: sharedBy(leader) } }) };
    expect([await reconciles(told), await reconciles(await after("config-changed", told))]).toEqual([true, false]);
  });

  it("reconciles after an action has changed the data", async () => {
    const state = await installed();
    const acted = (await harness.action("history", { ...state, config: { "log-verbosity": 3 } })).state;
    expect(sharedBy(acted)).not.toBe(sharedBy(state));
    expect(await reconciles(acted)).toBe(true);
    expect(await reconciles((await harness.action("history", state)).state)).toBe(false);
  });

  it.each([
    ["work was left", '{"format":1,"finished":false}'],
    ["an earlier release ran last", '{"format":1}'],
    ["a newer release ran last", '{"format":2,"finished":true}'],
    ["the unit's state is damaged", "finished"],
  ])("reconciles when %s", async (_, notes) => {
    expect(await reconciles(withNotes(await installed(), notes))).toBe(true);
  });

  it("reconciles after a hook that ended before it published", async () => {
    const leaving = await after("update-status", { ...(await installed()), dying: [`${US}/0`] });
    expect(await reconciles(leaving)).toBe(true);
  });
});

it("the peer data is read before the secret, so the secret is never the older of the two", () => {
  const reads = [];
  loadState({
    environment: { application: US },
    state: new Map(),
    relations: () => [{ read: () => reads.push("peer data") && {} }],
    secrets: { own: () => void reads.push("secret") },
  });
  expect(reads).toEqual(["peer data", "secret"]);
});
