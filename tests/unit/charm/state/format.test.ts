import { describe, expect, it } from "vitest";
import { OpenStackIntegrator } from "../../../../src/charm/charm.ts";
import { decodeStored } from "../../../../src/charm/state/format.ts";
import { loadState } from "../../../../src/charm/state/store.ts";
import { Charm, type Status } from "../../../../src/framework/index.ts";
import { Harness } from "../../../../src/framework/testing/index.ts";
import { ROOT } from "../../../support/paths.ts";
// Deployed charms hold this. Never edit it: a new format gets a file of its own.
import format1 from "./format-1.json" with { type: "json" };

const US = "openstack-integrator";

function stateWith({
  secret,
  outcomes,
  removal,
}: {
  secret: Record<string, string>;
  outcomes: unknown;
  removal: unknown;
}) {
  return {
    secrets: [{ uri: "secret:aaaaaaaaaaaaaaaaaaaa", label: "openstack-integrator-state", content: secret }],
    relations: [{ id: "peers:0", remoteApplication: US, data: { [US]: { outcomes: JSON.stringify(outcomes) } } }],
    stored: { removal: JSON.stringify(removal) },
  };
}

async function opened(state: ReturnType<typeof stateWith>) {
  let found: unknown;
  class Reader extends Charm {
    reconcile(): Status[] {
      const { identity, outcomes, removal } = loadState(this.model);
      found = { secret: identity, outcomes, removal };
      return [{ name: "active", message: "" }];
    }
  }
  await new Harness(Reader, ROOT, { rethrow: true }).hook("upgrade-charm", state);
  return found;
}

describe("stored state", () => {
  it("of format 1 opens whole", async () => {
    expect(await opened(stateWith(format1))).toEqual(format1);
  });

  it("of an older format is migrated step by step, and never taken as absent", () => {
    const shape = {
      title: "it",
      isValid: (value) => Array.isArray(value.names),
      migrations: {
        1: ({ name, ...rest }) => ({ ...rest, names: [name] }),
        3: (it) => ({ ...it, count: it.names.length }),
      },
    };
    expect(decodeStored(shape, { format: 1, name: "a" }, 4).value).toEqual({ format: 4, names: ["a"], count: 1 });
    expect(decodeStored(shape, { format: "3", names: [] }, 4).value).toEqual({ format: "4", names: [], count: 0 });
    expect(decodeStored(shape, { format: 4, name: "a" }, 4)).toEqual({ isDamaged: true });
    expect(decodeStored(shape, undefined, 4)).toEqual({ isDamaged: false });
  });
});

describe("damaged state", () => {
  const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
  const noIdentity = stateWith({ ...format1, secret: { format: "1" }, removal: { format: 1 } });

  it("blocks the charm if it is the identity, which stays as it is", async () => {
    const { state } = await harness.hook("update-status", noIdentity);
    expect(state.unitStatus).toEqual({
      name: "blocked",
      message:
        "secret openstack-integrator-state is damaged; restore its content, or remove it with secret-remove to have it made again from the cluster",
    });
    expect(state.secrets).toEqual(noIdentity.secrets);
  });

  it("does not stop a removal", async () => {
    const { state } = await harness.hook("stop", { ...noIdentity, relations: [], dying: [`${US}/0`] });
    expect(JSON.parse(state.stored.removal)).toEqual({ format: 1, finished: true });
  });

  it("is otherwise rebuilt with one warning, the peer data from the unit's copy", async () => {
    const damaged = stateWith({ ...format1, outcomes: "text", removal: { format: 1, access: 7 } });
    const stored = { ...damaged.stored, outcomes: JSON.stringify(format1.outcomes) };
    const { state, logs } = await harness.hook("update-status", { ...damaged, stored });
    expect(logs.filter(({ text }) => text.includes("damaged")).map(({ text }) => text)).toEqual([
      "the peer data is damaged (key outcomes), so the charm rebuilds it",
      "the unit's state is damaged (key removal), so the charm rebuilds it",
    ]);
    expect(Object.keys(JSON.parse(state.relations[0].data[US].outcomes).balancers)).toEqual(
      Object.keys(format1.outcomes.balancers),
    );
    expect((await harness.hook("update-status", state)).logs).toEqual([]);
  });
});

describe.each([
  ["secret openstack-integrator-state", { secret: { format: "2", shape: "unknown" } }],
  ["the peer data", { outcomes: { format: 2, login: "unknown" } }],
  ["the unit's state", { removal: { format: 2, access: "unknown" } }],
])("with %s from a newer charm", (what, newer) => {
  const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
  const before = stateWith({ ...format1, ...newer });
  const message = `${what} was written by a newer charm (format 2); refresh to that revision or a later one`;

  it("a hook is blocked, and changes none of it", async () => {
    const { state } = await harness.hook("upgrade-charm", before);
    expect(state.unitStatus).toEqual({ name: "blocked", message });
    expect(state).toMatchObject(before);
  });

  it("an action fails", async () => {
    expect(await harness.action("adopt", before)).toMatchObject({
      failure: message,
      results: { reason: "NewerFormat" },
    });
  });

  it("removal logs the command to run instead", async () => {
    const { logs } = await harness.hook("stop", { ...before, dying: [`${US}/0`] });
    const text = expect.stringContaining(
      `nothing was removed: ${message}; to clear the cluster, run: kubectl -n kube-system delete`,
    );
    expect(logs).toEqual([{ level: "WARNING", text }]);
  });
});
