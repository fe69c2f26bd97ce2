import { afterAll, beforeAll, test } from "vitest";
import { DEFAULT_NODES, type World, world } from "../support/index.ts";
import { failAsRecorded, removal, SCENES } from "../support/scenes.ts";
import { tellsOneStory } from "../support/story.ts";

// tests/e2e/scenes.test.ts plays the same table on a real kubelet.

let w: World;
tellsOneStory();
beforeAll(async () => {
  w = await world({ juju: { usesThreads: false }, kubelet: { realTime: true, nodes: DEFAULT_NODES.slice(0, 1) } });
  failAsRecorded(w);
});
afterAll(() => w?.stop());

test.for(Object.entries(SCENES))("%s", ([, play]) => play(w));

test("story 5: removal ends when the pods and their Leases are gone", () => removal(w));
