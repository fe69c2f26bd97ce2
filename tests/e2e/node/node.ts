import type { ChildProcess } from "node:child_process";
import { execFile } from "node:child_process";
import { mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Cluster } from "../../support/cluster/cluster.ts";
import { SERVICE_ADDRESS } from "../../support/cluster/cluster.ts";
import { CONTROL_PLANE } from "../../support/kubelet/nodes.ts";
import { binary, ROOT } from "../../support/paths.ts";
import { scratch, start, stop } from "../../support/processes.ts";
import { waitFor } from "../../support/wait.ts";

// sandbox.sh sets these two.
export const NODE_NAME = "control-0";
export const NODE_ADDRESS = "10.0.0.11";
export const PAUSE_IMAGE = "registry.example.com/pause:1";
export const RUNTIME = join(ROOT, ".tools/runtime/bin");
const SOCKET = "/run/containerd/containerd.sock";

/** With no cgroups, which the sandbox cannot make. So no container can be killed for its memory. */
const containerdConfig = (folder: string) => `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.monitor.v1.cgroups"]
no_prometheus = true
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = { bin_dir = "${RUNTIME}", conf_dir = "${folder}/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "${folder}/runc" }
`;

const POD_NETWORK = {
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [
    {
      type: "ptp",
      // No default route: a pod reaches the node and the API server, and nothing else.
      ipam: {
        type: "host-local",
        subnet: "10.244.0.0/24",
        routes: [NODE_ADDRESS, SERVICE_ADDRESS].map((it) => ({ dst: `${it}/32` })),
      },
    },
  ],
};

const kubeletConfig = (cluster: Cluster) => ({
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  authentication: { webhook: { enabled: false }, x509: { clientCAFile: cluster.file("ca.crt") } },
  authorization: { mode: "AlwaysAllow" },
  containerRuntimeEndpoint: `unix://${SOCKET}`,
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  failCgroupV1: false,
  oomScoreAdj: 0,
  makeIPTablesUtilChains: false,
  localStorageCapacityIsolation: false,
  evictionHard: { "memory.available": "1Mi" },
  imageGCHighThresholdPercent: 100,
  volumePluginDir: "/var/lib/kubelet/volume-plugins",
});

/**
 * A real kubelet over containerd and runc, with these image archives loaded.
 * With `joinedEarly` it registers without --cloud-provider=external, and is then restarted with it.
 */
export async function startNode(cluster: Cluster, archives: string[], joinedEarly = false) {
  if (!process.env.E2E_SANDBOX) throw new Error("A real kubelet runs only in the namespaces of `make e2e`");
  const { path: folder } = scratch("node");
  const env = { PATH: `${RUNTIME}:/usr/sbin:/usr/bin:/sbin:/bin` };
  const daemons: ChildProcess[] = [];
  const launch = (name: string, program: string, args: string[]) => {
    const log = openSync(join(folder, `${name}.log`), "a");
    daemons.push(start(program, args, { env, cwd: folder, stdio: ["ignore", log, log] }));
  };
  const logs = () =>
    ["containerd", "kubelet"].map((name) =>
      readFileSync(join(folder, `${name}.log`), { encoding: "utf8", flag: "a+" }).slice(-3000),
    );
  const ctr = (...args: string[]) => promisify(execFile)(join(RUNTIME, "ctr"), ["--namespace", "k8s.io", ...args]);

  mkdirSync(join(folder, "cni"));
  writeFileSync(join(folder, "cni/pods.conflist"), JSON.stringify(POD_NETWORK));
  writeFileSync(join(folder, "containerd.toml"), containerdConfig(folder));
  writeFileSync(join(folder, "kubelet.json"), JSON.stringify(kubeletConfig(cluster)));
  writeFileSync(join(folder, "runc"), `#!/bin/sh\nexec "${RUNTIME}/runc" --rootless=true "$@"\n`, { mode: 0o755 });

  launch("containerd", join(RUNTIME, "containerd"), ["--config", "containerd.toml"]);
  await waitFor(() => ctr("version"), { explain: logs });
  for (const archive of archives) await ctr("images", "import", archive);
  const flags = {
    config: "kubelet.json",
    kubeconfig: cluster.file("rig.kubeconfig"),
    "node-ip": NODE_ADDRESS,
  };
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const isReady = async () =>
    (await cluster.api.get("Node", NODE_NAME)).status.conditions.some(
      ({ type, status }) => type === "Ready" && status === "True",
    );
  if (joinedEarly) {
    launch("kubelet", binary("kubelet"), args);
    await waitFor(isReady, { explain: logs, everyMs: 250 });
    await stop(daemons.pop() as ChildProcess);
  }
  launch("kubelet", binary("kubelet"), [...args, "--cloud-provider=external"]);
  await waitFor(isReady, { explain: logs, everyMs: 250 });
  await cluster.api.patch("Node", NODE_NAME, { metadata: { labels: { [CONTROL_PLANE]: "" } } });
  return { logs, stop: () => Promise.all(daemons.map(stop)) };
}
