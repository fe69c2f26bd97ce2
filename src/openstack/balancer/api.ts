import type { Deadline } from "../../base/deadline.ts";
import { blocked } from "../../base/finding.ts";
import type { Api } from "../catalog.ts";
import { NEUTRON, OCTAVIA } from "../catalog.ts";
import type { Session } from "../keystone.ts";
import type { WriteOptions } from "../service.ts";
import { CloudError, type CloudObject, Service } from "../service.ts";

/** The services of one login, for one hook. */
export interface Cloud {
  readonly octavia: Service;
  readonly neutron: Service;
  /** An administrator's lists hold every project's objects unless they are told otherwise. */
  readonly project: { readonly project_id?: string };
  readonly deadline: Deadline;
}

export function cloudOf(session: Session, deadline: Deadline, writes: WriteOptions = {}): Cloud {
  return {
    octavia: new Service(mending(OCTAVIA, "/v2/lbaas"), session, deadline, writes),
    neutron: new Service(mending(NEUTRON, "/v2.0"), session, deadline, writes),
    project: { project_id: session.projectId },
    deadline,
  };
}

/** Objects are found by name, so two of one name are a fault that only a person can settle. */
export function theOnly<T extends CloudObject>(objects: readonly T[], what: string): T | undefined {
  if (objects.length <= 1) return objects[0];
  throw new CloudError(blocked("BalancerFailed", `there are ${objects.length} ${what}; delete or rename all but one`));
}

/** The `openstack` command takes a catalog URL that ends in a version, and the API server's balancer must work wherever that does. */
function mending(api: Api, path: string): Api {
  return { ...api, root: (url) => url.replace(/(\/v2(\.0)?)?$/, path) };
}
