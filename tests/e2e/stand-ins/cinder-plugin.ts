import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { DRIVER } from "../../support/programs/lease.ts";
import { serve } from "./grpc.ts";
import { logIn, readCloudConf } from "./openstack.ts";
import { exit, log, readFlags } from "./program.ts";

export async function cinderPlugin() {
  const flags = readFlags(
    "endpoint cloud-config cluster pvc-annotations with-topology provide-controller-service node-service-no-os-client",
  );
  const conf = readCloudConf(flags["cloud-config"]);
  if (flags["provide-controller-service"] !== "false") {
    // The real plugin too takes this for a warning, and exits 0.
    await logIn(conf)
      .then((cloud) => ["compute", "volumev3"].map(cloud.endpoint))
      .catch(({ message }) => exit(0, "W", `Failed to GetOpenStackProvider : ${message}`));
  }
  const socket = flags.endpoint.replace("unix:/", "");
  await serve(socket, {
    Identity: { GetPluginInfo: () => ({ name: DRIVER }), Probe: () => {} },
    Node: {
      NodeGetInfo: nodeInfo,
      NodeGetCapabilities: () => {},
      // A folder stands in for the disk.
      NodePublishVolume: ({ targetPath }) => void mkdirSync(targetPath, { recursive: true }),
      NodeUnpublishVolume: ({ targetPath }) => rmSync(targetPath, { recursive: true, force: true }),
    },
  });
  log("I", `Listening for connections on address: &net.UnixAddr{Name:"${socket}", Net:"unix"}`);
}

function nodeInfo() {
  const { uuid, availability_zone: zone } = JSON.parse(
    readFileSync("/config-drive/openstack/latest/meta_data.json", "utf8"),
  );
  return { nodeId: uuid, accessibleTopology: { segments: { [`topology.${DRIVER}/zone`]: zone } } };
}
