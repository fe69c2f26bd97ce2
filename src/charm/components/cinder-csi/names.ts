export const DRIVER = "cinder.csi.openstack.org";

export const ZONE_LABEL = `topology.${DRIVER}/zone`;

export const PLUGIN = "cinder-csi-plugin";
export const NODE_WORKLOAD = "csi-cinder-nodeplugin";
