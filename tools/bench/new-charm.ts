import { folderWith } from "../../tests/support/packaging/folders.ts";
import { newProject, packProject } from "../../tests/support/packaging/new-project.ts";
import { PLAIN_NODES } from "../../tests/support/packaging/shop.ts";
import type { Bench } from "./bench.ts";
import { METER } from "./meter.ts";
import { printTitle } from "./table.ts";

/** The charm that `charm-pack init` writes, packed as its author would pack it. */
export async function newCharm(bench: Bench, runs: number): Promise<void> {
  printTitle("2 nodes, the charm that `charm-pack init` writes");
  const { w } = bench;
  const project = folderWith();
  await newProject(project, "an npm pack tarball");
  const charm = await packProject(project);
  await w.reset({ deploy: false, kubelet: { nodes: PLAIN_NODES }, juju: { wrapper: METER } });
  w.app = await w.juju.deploy({ charm, config: { kubeconfig: w.proxy.kubeconfig }, settle: false });
  await bench.rest();
  await bench.compare([bench.idleHook("update-status", "Idle `update-status`")], runs);
}
