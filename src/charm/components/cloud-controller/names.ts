/** The name of its workload, and of its container. */
export const PROGRAM = "openstack-cloud-controller-manager";

export const PROVIDER_PREFIX = "openstack://";

/** The annotations by which a Service overrules cloud.conf start with this. */
export const SERVICE_PREFIX = "loadbalancer.openstack.org/";

export const BALANCER_ID = `${SERVICE_PREFIX}load-balancer-id`;
