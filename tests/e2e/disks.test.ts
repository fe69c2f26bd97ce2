// The test cloud's disks, by its APIs alone. volumes.test.ts rests on them, and needs the real programs.
import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, globSync, openSync, readFileSync, readSync, realpathSync, writeSync } from "node:fs";
import { basename } from "node:path";
import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { PASSWORD } from "../support/index.ts";
import { client } from "../support/openstack/http.ts";
import { createTenant, startCloud } from "../support/openstack/index.ts";

const POLL = { timeout: 120_000, interval: 250 };

test("a disk is there before Cinder says in-use, grows, is backed up with its data, and is freed", async () => {
  const cloud = await startCloud({ volumeZones: ["nova"], disks: true });
  onTestFinished(cloud.close);
  onTestFailed(() => console.log(cloud.nova.output().slice(-5000), cloud.cinder.output().slice(-5000)));
  const tenant = await createTenant(cloud.address, PASSWORD);
  const server = { id: randomUUID(), name: "a", zone: "nova", address: "10.0.0.11" };
  await tenant.addServers([server]);
  const { cinder } = tenant.member;
  const nova = client(`${cloud.address.backends.nova}/v2.1/servers/${server.id}`, tenant.memberToken);
  const reaches = (kind: string, id: string, status: string) =>
    expect.poll(async () => (await cinder.get(`/${kind}s/${id}`))[kind].status, POLL).toBe(status);
  async function attach(volumeId: string) {
    await reaches("volume", volumeId, "available");
    await nova.post("/os-volume_attachments", { volumeAttachment: { volumeId } });
    await reaches("volume", volumeId, "in-use");
    return realpathSync(`/dev/disk/by-id/virtio-${volumeId.slice(0, 20)}`);
  }

  const { volume } = await cinder.post("/volumes", { volume: { size: 1 } });
  const device = await attach(volume.id);
  const gibibytes = () => Number(readFileSync(`/sys/block/${basename(device)}/size`, "utf8")) / 2 ** 21;
  const disk = openSync(device, "w");
  writeSync(disk, "kept");
  fsyncSync(disk);
  closeSync(disk);
  await cinder.post(`/volumes/${volume.id}/action`, { "os-extend": { new_size: 2 } });
  await expect.poll(gibibytes, POLL).toBe(2);
  await nova.delete(`/os-volume_attachments/${volume.id}`);
  await reaches("volume", volume.id, "available");
  expect(globSync(["/dev/disk/by-id/*", "/dev/loop[0-9]*"])).toEqual([]);

  const { backup } = await cinder.post("/backups", { backup: { volume_id: volume.id } });
  await reaches("backup", backup.id, "available");
  const { volume: restored } = await cinder.post("/volumes", { volume: { size: 2, backup_id: backup.id } });
  const [copy, start] = [openSync(await attach(restored.id), "r"), Buffer.alloc(4)];
  readSync(copy, start);
  closeSync(copy);
  expect(start.toString()).toBe("kept");
}, 600_000);
