// Names that are stored in clusters. None of them may ever change.

export const NAMESPACE = "kube-system";
export const CLOUD_CONFIG = "cloud-config";

/** Names the component that an object belongs to. Objects that the components share have none. */
export const COMPONENT_LABEL = "openstack-integrator.juju.io/part";
export const CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane";

export const FORMAT_ANNOTATION = "openstack-integrator.juju.io/format";
export const DIGEST_KEY_ANNOTATION = "openstack-integrator.juju.io/digest-key";

// Juju drops all that a killed action wrote, so `adopt` leaves the next two on the objects that it takes over.

/** The ids of the `clients` relations to the former owners. Juju never uses an id twice. */
export const FROZEN_CLIENTS_ANNOTATION = "openstack-integrator.juju.io/frozen-clients";
/** The cluster name that the adopted cloud controller ran with. */
export const ADOPTED_NAME_ANNOTATION = "openstack-integrator.juju.io/adopted-cluster-name";
