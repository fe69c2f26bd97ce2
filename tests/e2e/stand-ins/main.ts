// Stand-ins for the programs in our pods. They log in, lead, register and die as the real ones were recorded doing.
import { cinderPlugin } from "./cinder-plugin.ts";
import { cloudController } from "./cloud-controller.ts";
import * as sidecars from "./sidecars.ts";

const PROGRAMS: Record<string, () => Promise<void>> = {
  "openstack-cloud-controller-manager": cloudController,
  "cinder-csi-plugin": cinderPlugin,
  "csi-attacher": sidecars.attacher,
  "csi-provisioner": sidecars.provisioner,
  "csi-resizer": sidecars.resizer,
  "csi-snapshotter": sidecars.snapshotter,
  livenessprobe: sidecars.livenessProbe,
  "csi-node-driver-registrar": sidecars.registrar,
};

// A container's first process has no default action for signals. This is Go's.
process.on("SIGTERM", () => process.exit(2));
void PROGRAMS[process.argv[2]]();
