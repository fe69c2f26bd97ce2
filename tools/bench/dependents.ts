// The section on a small cluster with many claims and Services.
import { inParallel, type Json, type World } from "../../tests/support/index.ts";
import { postEvent } from "../../tests/support/programs/controllers.ts";
import { DRIVER } from "../../tests/support/programs/lease.ts";
import { RECORDED_EVENTS } from "../../tests/support/recorded/index.ts";
import type { Bench } from "./bench.ts";
import { type Cost, interleave, type Subject } from "./meter.ts";
import { counted, printRow, printTitle } from "./table.ts";
import { watcherUsage } from "./usage.ts";

const CLAIMS = 5000;
const SERVICES = 500;

export async function dependents(bench: Bench, runs: number): Promise<void> {
  printTitle(`3 nodes, ${counted(CLAIMS)} claims and ${SERVICES} Services`);
  const { w } = bench;
  const measure = async (subject: Subject): Promise<Cost> => (await interleave([subject], runs)).get(subject) as Cost;
  const hook = bench.idleHook("update-status", "`update-status`");
  await bench.deployAfresh({ watch: true });
  await bench.rest();
  const none = await measure(hook);
  printRow({ name: "Idle `update-status`, with none", ...none });

  const objects = await createAll(w);
  const healthy = await measure(hook);
  const ratio = (healthy.cpuMs / none.cpuMs).toFixed(2);
  printRow({ name: "With all, and no warning", ...healthy, note: `${ratio} × the CPU with none` });
  printRow({ name: "The watcher", peakMb: watcherUsage(w.app.leader).peakMb });

  await inParallel(objects, (object) => {
    const { reason, message } = RECORDED_EVENTS[object.kind === "Service" ? "octavia-quota" : "cinder-quota"];
    return postEvent(w.api, object, reason, message);
  });
  await bench.rest("active", `${SERVICES} Services failing`);
  const failing = await measure(hook);
  printRow({ name: "With all failing", ...failing, note: `a status of ${w.app.status.message.length} characters` });
  const { results } = await w.app.run("diagnose");
  const note = `${counted(JSON.stringify(results).length)} characters of JSON`;
  printRow({ name: "`diagnose`", ...(await measure(bench.diagnose())), note });
  printRow({ name: "The watcher", peakMb: watcherUsage(w.app.leader).peakMb });
  await w.app.config({ watch: false });
}

/** The charm reads no object without a warning, so whether one is bound makes no difference to it. */
async function createAll({ api }: World): Promise<Json[]> {
  const annotations = { "volume.kubernetes.io/storage-provisioner": DRIVER };
  const resources = { requests: { storage: "1Gi" } };
  const claim = { storageClassName: "csi-cinder-default", accessModes: ["ReadWriteOnce"], resources };
  const service = { type: "LoadBalancer", allocateLoadBalancerNodePorts: false, ports: [{ port: 80 }] };
  const objects: Json[] = [];
  await inParallel(Array(CLAIMS + SERVICES).keys(), async (index) => {
    const [kind, spec] = index < CLAIMS ? ["PersistentVolumeClaim", claim] : ["Service", service];
    objects.push(
      await api.create({ kind, metadata: { name: `user-${index}`, namespace: "default", annotations }, spec }),
    );
  });
  return objects;
}
