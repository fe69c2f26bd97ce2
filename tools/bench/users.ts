// The section on what users have: a change that is held, and the inventory.
import { randomUUID } from "node:crypto";
import { startGateway } from "../../tests/support/gateway.ts";
import { inParallel, type Json } from "../../tests/support/index.ts";
import { DRIVER } from "../../tests/support/programs/lease.ts";
import { BALANCER_ID, createAll, service, volume } from "../../tests/support/users.ts";
import type { Bench } from "./bench.ts";
import { type Cost, costOf, interleave, type Subject } from "./meter.ts";
import { counted, printRow, printTitle } from "./table.ts";

const [VOLUMES, SERVICES, PAGE] = [5000, 500, 1000];

export async function users(bench: Bench, runs: number): Promise<void> {
  printTitle(`3 nodes, ${counted(VOLUMES)} volumes and ${SERVICES} Services`);
  const { w } = bench;
  const measure = async (subject: Subject): Promise<Cost> => (await interleave([subject], runs)).get(subject) as Cost;
  await bench.deployAfresh({ watch: false });
  const gateway = await startGateway(w);
  await w.app.config(gateway.options, { settle: false });
  await bench.rest();
  const [volumes, balancers] = [VOLUMES, SERVICES].map((length) => Array.from({ length }, () => randomUUID()));
  await inParallel(volumes, (id) => createAll(w.api, volume(id)));
  await inParallel(balancers, (id) => createAll(w.api, service(`s${id}`, { [BALANCER_ID]: id })));

  async function action(name: string): Promise<void> {
    let results: Json;
    const run = async () => {
      const { status, message, ...ended } = await w.app.run(name);
      if (status !== "completed") throw new Error(`${name} failed: ${message}`);
      ({ results } = ended);
      return ended;
    };
    const cost = await measure({ name, measure: () => w.juju.changed({ settle: false }).then(() => costOf(w, run)) });
    if (results.unread || results.missing)
      throw new Error(`${name} was not complete: ${results.unread ?? results.summary}`);
    printRow({ name: `\`${name}\``, ...cost, note: `${counted(JSON.stringify(results).length)} characters of JSON` });
    await w.juju.settle();
  }

  const lists = { volumes: await sampleVolume(bench), loadbalancers: await sampleBalancer(bench) };
  // The real services would take hours to make so many, so one real item of each list is repeated, in pages.
  gateway.edit.body = (_, url, body) => {
    const [, key, marker] =
      /(volumes(?=\/detail)|loadbalancers(?=\?project))[^?]*\??(?:.*marker=(.*))?/.exec(url) ?? [];
    if (!key) return body;
    const ids: string[] = key === "volumes" ? volumes : balancers;
    const from = ids.indexOf(marker) + 1;
    const items = ids.slice(from, from + PAGE).map((id) => ({ ...lists[key as keyof typeof lists], id }));
    return JSON.stringify({ [key]: items, [`${key}_links`]: from + PAGE < ids.length ? [{ rel: "next" }] : [] });
  };
  gateway.edit.request = (url) => url.replace(/[?&]marker=.*/, "");
  await action("inventory");

  await w.app.config({ "internal-lb": true, "enable-cinder-csi": false });
  const held = await measure(bench.idleHook("update-status", "", "blocked"));
  printRow({
    name: "A hook that holds a change to all of them",
    ...held,
    note: `a status of ${w.app.status.message.length} characters`,
  });
  await action("plan");
  await gateway.close();
}

async function sampleVolume({ w }: Bench): Promise<Json> {
  const metadata = { [`${DRIVER}/cluster`]: "bench", "csi.storage.k8s.io/pvc/name": "data" };
  const { id } = (await w.tenant.member.cinder.post("/volumes", { volume: { size: 1, metadata } })).volume;
  return (await w.tenant.member.cinder.get(`/volumes/${id}`)).volume;
}

async function sampleBalancer({ w }: Bench): Promise<Json> {
  const { subnet } = await w.tenant.createNetwork();
  return (await w.tenant.member.octavia.post("/loadbalancers", { loadbalancer: { vip_subnet_id: subnet.id } }))
    .loadbalancer;
}
