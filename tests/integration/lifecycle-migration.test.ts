import { afterAll, beforeAll, describe, expect, it } from "vitest";
import {
  listAll,
  OLD_CLUSTER_NAME,
  OLD_OPTIONS,
  OLD_PASSWORD,
  podsRunning,
  Subordinate,
  writeOldIntegrator,
} from "../support/former-owners.ts";
import { type Json, PASSWORD, relateCharmedKubernetes, scratch, type World, waitFor, world } from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { guideBlocks, Operator } from "../support/migration-guide.ts";

const CONTROLLER = "openstack-cloud-controller-manager";
const SUBORDINATES = ["openstack-cloud-controller", "cinder-csi"];
const REGISTRY = "registry.example.com:443/cdk";
const READY = "Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 3/3";
const FOREIGN = /^daemonset\/\S+ \(\+\d+ more\) has another owner; take it over with the adopt action/;
const OURS = { userAgent: "openstack-integrator" };
const [REFRESH] = guideBlocks("From the integrator alone");

let w: World;
const oldCharm = scratch("old-charm");
beforeAll(async () => {
  writeOldIntegrator(oldCharm.path);
  w = await world({ deploy: false });
});
afterAll(async () => {
  await w?.stop();
  oldCharm.remove();
});

async function oldIntegrator(units = 1) {
  await w.reset({ deploy: false });
  const config = Object.fromEntries(Object.entries(w.tenant.options).filter(([name]) => OLD_OPTIONS.includes(name)));
  w.app = await w.juju.deploy({ charm: oldCharm.path, config, units });
  return new Operator(w, oldCharm.path);
}

const template = async (kind: string, name: string) => (await w.api.get(kind, name)).spec.template;
const variables = ({ spec }: Json) =>
  Object.fromEntries(spec.containers.at(-1).env.map((it: Json) => [it.name, it.value]));
const clusterName = async () => variables(await template("DaemonSet", CONTROLLER)).CLUSTER_NAME;
const uids = (objects: Json[]) => objects.map(({ metadata }) => metadata.uid).sort();
const revision = ({ metadata }: Json) =>
  Number(metadata.annotations["deployment.kubernetes.io/revision"] ?? metadata.generation);
const workloads = async () => [...(await w.api.list("DaemonSet")), ...(await w.api.list("Deployment"))];

/** Nothing of the former owner is left on any object, and each workload is the same one, rolled once. */
async function expectAdopted(before: Json[]) {
  const after = await workloads();
  expect(uids(after)).toEqual(uids(before));
  expect(after.map(revision)).toEqual(before.map((workload) => revision(workload) + 1));
  const text = JSON.stringify(await listAll(w, `juju.io/model-uuid=${w.juju.uuid}`));
  expect(text.match(/cdk-\w+|juju\.i[os]\/manifest|last-applied|nodeSelector"|https_proxy|kubectl-\w+/g)).toBeNull();
  expect(await clusterName()).toBe(OLD_CLUSTER_NAME);
}

describe("the migration guide", () => {
  it("leads from the integrator alone, and back", async () => {
    const operator = await oldIntegrator(2);
    w.juju.usesThreads = false;
    const client = await w.app.relate("clients", { name: "consumer" });
    await operator.run(REFRESH);
    for (const unit of w.app.units) {
      expect(unit.status).toMatchObject({
        name: "active",
        message: "Ready: no cluster access, so only serving relations; 1 client",
      });
      expect(client.bag(unit.name)).toMatchObject({ password: `"${PASSWORD}"`, region: '"RegionOne"' });
    }
    await operator.run(
      guideBlocks("The way back")
        .at(-1)
        ?.filter((line) => !line.includes("remove-relation")) ?? [],
    );
    expect(w.app.leader.status).toMatchObject({ name: "active", message: "Ready" });
  });

  it("leads from the two subordinates, and back", async () => {
    const operator = await oldIntegrator();
    for (const name of SUBORDINATES) operator.subordinates.set(name, await new Subordinate(w, name).relate());
    await w.api.patch("ServiceAccount", "csi-cinder-node-sa", { imagePullSecrets: [{ name: "mirror" }] });
    await w.api.patch("DaemonSet", CONTROLLER, { metadata: { labels: { team: "platform" } } });
    const [relate, [dryRun, ...takeOver]] = guideBlocks("From the integrator with its two subordinates");
    const audit = w.cluster.audit();
    await operator.run([...REFRESH, ...relate]);
    await podsRunning(w);
    expect(w.app.status).toMatchObject({ name: "blocked", message: expect.stringMatching(FOREIGN) });

    const [preview]: Json[] = await operator.run([dryRun]);
    expect(await audit.writes(OURS)).toEqual([]);
    expect(preview).toMatchObject({
      result: "nothing was changed (dry run)",
      "cluster-name": OLD_CLUSTER_NAME,
      warning: expect.stringMatching(
        /^rocks.canonical.com:443\/cdk may lack cinder-csi-plugin:v1.*; if the nodes .* set image-registry=/,
      ),
      "deleted-when-unused": [
        "Secret/kube-system/cloud-controller-config",
        "ClusterRole/system:cloud-node-controller",
        "ClusterRoleBinding/system:cloud-node-controller",
        "Secret/kube-system/csi-cinder-cloud-config",
        "ClusterRole/csi-nodeplugin-role",
        "ClusterRoleBinding/csi-nodeplugin-binding",
      ].join("\n"),
    });
    expect(preview.objects.split("\n")).toHaveLength(18);
    expect(preview.differences.split("\n")).toEqual(
      expect.arrayContaining([
        `DaemonSet/kube-system/${CONTROLLER}`,
        '  spec.template.spec.nodeSelector: {"node-role.kubernetes.io/control-plane":""} -> (none)',
        expect.stringMatching(
          /secret.secretName: "cloud-controller-config" -> "openstack-cloud-controller-manager-config-/,
        ),
        "  allowVolumeExpansion: (none) -> true",
      ]),
    );
    expect(preview.differences).not.toMatch(
      /imagePullSecrets|labels\.team| {2}labels\.juju\.io\/application|rendered-hash|\/revision/,
    );

    const before = await workloads();
    await operator.run(takeOver);
    await w.until("active", READY);
    expect(operator.deleted).toEqual([]);
    await expectAdopted(before);
    const patches = (await audit.writes(OURS)).filter(({ uri, status }) => uri.includes("-adopt") && status === 200);
    expect(patches).toHaveLength(24);
    const secrets = (await w.api.list("Secret")).map(({ metadata }) => metadata.name);
    expect(secrets.filter((name) => !/-revisions$|-config-\w{10}$/.test(name))).toEqual([
      "cloud-config",
      "openstack-integrator-removal",
    ]);
    expect((await w.api.get("ServiceAccount", "csi-cinder-node-sa")).imagePullSecrets).toEqual([{ name: "mirror" }]);
    expect((await w.api.get("DaemonSet", CONTROLLER)).metadata.labels.team).toBe("platform");

    const [handBack, tidy, leave] = guideBlocks("The way back");
    await expect(operator.run(leave.slice(-1))).rejects.toThrow("would break relation");
    await operator.run(handBack);
    const mountsOurs = (pod: Json) => /-config-[\da-f]{10}"/.test(JSON.stringify(pod.spec.volumes));
    await waitFor(async () => !(await podsRunning(w)).some(mountsOurs));
    await operator.run([...tidy, ...leave]);
    expect(w.app.leader.status).toMatchObject({ name: "active", message: "Ready" });
    expect(w.app.leader.watcherPid).toBeUndefined();
    expect(uids(await workloads())).toEqual(uids(before));
    await expect.poll(() => listAll(w, "juju.io/application=openstack-integrator"), { timeout: 60_000 }).toEqual([]);
  });

  it("leads from cdk-addons", async () => {
    const operator = await oldIntegrator();
    operator.relations.set("clients", await w.app.relate("clients", { name: "kubernetes-control-plane" }));
    await operator.addons.apply();
    await podsRunning(w);
    const [prepare, upgrade, takeOver] = guideBlocks("From cdk-addons");
    const audit = w.cluster.audit();
    await operator.run([...REFRESH, ...prepare]);
    await expect(operator.run([takeOver[1]])).rejects.toThrow(
      /^adopt failed: (daemonset|deployment)\/\S+ still says cdk-addons=true, so the control plane applies it again in every hook; upgrade until it says cdk-addons-retired; first run: juju config kubernetes-control-plane allow-privileged=true channel=1\.\d+\/stable$/,
    );
    expect(await audit.writes(OURS)).toEqual([]);

    const [, listed] = await operator.run(upgrade);
    expect(String(listed).match(/^(daemonset|deployment)\.apps\//gm)).toHaveLength(3);
    const before = await workloads();
    const [preview, adopted]: Json[] = await operator.run(takeOver);
    expect(preview.differences).toContain("  [Global] password: (hidden) -> (hidden)");
    expect(adopted).toMatchObject({ result: "adopted 17 objects", released: "StorageClass/cdk-cinder" });
    await w.until("active", READY);
    expect(operator.deleted).toEqual([]);
    await expectAdopted(before);
    for (const password of [OLD_PASSWORD, PASSWORD]) expect(w.juju.visibleText).not.toContain(password);

    await w.app.remove();
    await expect.poll(() => remains(w), { timeout: 60_000 }).toEqual([]);
    const { metadata } = await w.api.get("StorageClass", "cdk-cinder");
    expect(metadata.labels).toBeUndefined();
    expect(metadata.annotations["juju.io/workload-storage"]).toBe("true");
  });
});

describe("adopt", () => {
  async function besideSubordinates(settings: Json, config: Json = {}, units = 1) {
    await w.reset({ deploy: { config: { kubeconfig: null, ...config }, units } });
    const subordinates = [];
    for (const name of SUBORDINATES) subordinates.push(await new Subordinate(w, name, settings).relate());
    await podsRunning(w);
    return subordinates;
  }

  it("refuses with the commands to run first, and goes ahead after them", async () => {
    const settings = { registry: "mirror.example.com/k8s", reclaimPolicy: "Retain", zone: "nova" };
    await besideSubordinates(settings, {
      "cluster-name": "new-name",
      "storage-classes": "[{name: fast, volume-type: ssd}]",
    });
    const handMade = {
      provisioner: "cinder.csi.openstack.org",
      reclaimPolicy: "Retain",
      parameters: { type: "__DEFAULT__" },
    };
    await w.api.create({ kind: "StorageClass", metadata: { name: "fast" }, ...handMade });
    const audit = w.cluster.audit();
    await relateCharmedKubernetes(w.app, w.cluster);
    expect((await w.app.run("adopt")).message).toContain("storage-classes: the cloud has no volume type ssd");
    await w.app.config({ "storage-classes": "[{name: fast, volume-type: __DEFAULT__}]" });
    const { status, message, results } = await w.app.run("adopt");
    expect(status).toBe("failed");
    expect(message.split("\n")).toEqual([
      "external-cloud-provider is not related, so the cluster would leave the external provider when the old charm goes; " +
        "first run: juju integrate openstack-integrator:external-cloud-provider kubernetes-control-plane",
      "the cluster runs with another reclaim-policy and availability-zone and image-registry and cluster-name than ours; " +
        "first run: juju config openstack-integrator reclaim-policy=Retain availability-zone=nova " +
        `image-registry=mirror.example.com/k8s cluster-name=${OLD_CLUSTER_NAME}`,
      "storageclass/fast differs from ours in reclaimPolicy, volumeBindingMode; match it in storage-classes or delete it, " +
        "which changes no existing volume; first run: kubectl delete storageclass/fast",
    ]);
    expect(await audit.writes(OURS)).toEqual([]);

    const storageClass = await w.api.get("StorageClass", "csi-cinder-default");
    await new Operator(w, oldCharm.path).run(results["run-first"].split("\n"));
    expect((await w.app.run("adopt")).results.result).toBe("adopted 18 objects");
    expect(await w.api.get("StorageClass", "csi-cinder-default")).toMatchObject({
      metadata: { uid: storageClass.metadata.uid },
      reclaimPolicy: "Retain",
    });
  });

  it("freezes the subordinates' data and keeps the cluster name, wherever it is killed", async () => {
    const subordinates = await besideSubordinates({ registry: REGISTRY }, { "image-registry": REGISTRY }, 2);
    const other = await w.app.relate("clients", { name: "consumer" });
    await w.app.config({ kubeconfig: w.proxy.kubeconfig });
    const follower = w.app.units[1];
    expect((await follower.run("adopt")).message).toBe(
      "only the leader writes; run this on openstack-integrator/leader",
    );
    const release = w.kubelet.holdDeletions({ workload: "csi-cinder-nodeplugin" });

    const killedAfter = async (write: RegExp) => {
      const killer = new AbortController();
      const lift = w.proxy.nth(1, { after: () => killer.abort() }, (seen) => seen.write && write.test(seen.path));
      expect((await w.app.run("adopt", {}, { signal: killer.signal })).message).toBe("signal: killed");
      lift();
    };
    await killedAfter(/clusterroles\/.*-adopt/);
    await killedAfter(new RegExp(`daemonsets/${CONTROLLER}.*-adopt`));
    await killedAfter(new RegExp(`daemonsets/${CONTROLLER}.*force=true`));
    await w.changePassword("a-rotated-password");
    expect((await w.app.run("adopt")).results.result).toBe("nothing to adopt");
    expect(await clusterName()).toBe(OLD_CLUSTER_NAME);

    // The freeze needs neither the cluster nor the leader that saw the adoption.
    await w.app.elect(follower);
    w.proxy.refuse();
    await w.app.config({ "lb-method": "SOURCE_IP" });
    await w.proxy.heal();
    for (const { name } of w.app.units) {
      expect(other.bag(name)).toMatchObject({ password: '"a-rotated-password"', lb_method: '"SOURCE_IP"' });
      for (const { remote } of subordinates)
        expect(remote?.bag(name)).toMatchObject({ password: `"${PASSWORD}"`, lb_method: '"ROUND_ROBIN"' });
    }
    expect(subordinates.map(({ applies }) => applies)).toEqual([1, 1]);

    await w.app.updateStatus();
    expect(await w.api.get("Secret", "csi-cinder-cloud-config")).toBeDefined();
    release();
    await w.until("active", READY);
    expect(await w.api.get("Secret", "csi-cinder-cloud-config")).toBeUndefined();
    for (const subordinate of subordinates) expect(await subordinate.remove()).toEqual([]);
    expect(JSON.parse(w.app.peers.bag(w.app.name).outcomes).frozenClients).toBeUndefined();
  });

  it("keeps the controller's name over one that we had stored, though it is killed before it can store that", async () => {
    await w.reset({
      deploy: { config: { kubeconfig: null, "enable-cloud-controller": false, "image-registry": REGISTRY } },
    });
    await new Subordinate(w, SUBORDINATES[0]).apply();
    await w.app.config({ kubeconfig: w.proxy.kubeconfig });
    await w.app.config({ "enable-cloud-controller": true });
    const killer = new AbortController();
    w.proxy.nth(
      1,
      { after: () => killer.abort() },
      ({ write, path }) => write && /daemonsets\/openstack.*force=true/.test(path),
    );
    expect((await w.app.run("adopt", {}, { signal: killer.signal })).message).toBe("signal: killed");
    await w.until("active", READY);
    expect(await clusterName()).toBe(OLD_CLUSTER_NAME);
  });

  it("is never implied: a removal leaves another owner's objects and pods alone", async () => {
    await besideSubordinates({});
    const audit = w.cluster.audit();
    await w.app.config({ kubeconfig: w.cluster.kubeconfig });
    await w.app.remove();
    expect(await audit.writes(OURS)).toEqual([]);
    await podsRunning(w);
  });
});
