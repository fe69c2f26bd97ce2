/** Upstream's chart gives the driver this name too, so its volumes can be ours. */
export const DRIVER = "nfs.manila.csi.openstack.org";

export const PLUGIN = "manila-csi-plugin";
export const MAIN_CLASS = "csi-manila-default";
export const SNAPSHOT_CLASS = "csi-manila-snapshots";
export const CLASSES_OPTION = "share-classes";

/** The first release that admits several CIDRs to a share. Older ones cannot mount the volumes that it makes. */
export const SEVERAL_CLIENTS = "v1.35.0";
