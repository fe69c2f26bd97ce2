import { join } from "node:path";
import { start, stop } from "../support/processes.ts";
import { defineSnapshots } from "../support/programs/controllers.ts";
import { REAL_PROGRAMS } from "./node/images.ts";
import type { RealWorld } from "./world.ts";

/** Gives the cluster the snapshot API and its real controller, as a distribution would. Returns what stops that. */
export async function serveSnapshots({ api, cluster }: RealWorld) {
  await defineSnapshots(api, { hasController: true });
  const args = [`--kubeconfig=${cluster.file("rig.kubeconfig")}`];
  const controller = start(join(REAL_PROGRAMS, "snapshot-controller"), args, { stdio: "ignore" });
  return () => stop(controller);
}
