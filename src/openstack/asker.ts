import type { Deadline } from "../base/deadline.ts";
import type { Api } from "./catalog.ts";
import { NEUTRON, OCTAVIA } from "./catalog.ts";
import type { Session } from "./keystone.ts";
import type { Asker } from "./needs.ts";
import type { CloudObject } from "./service.ts";
import { Service } from "./service.ts";

export function askerOf(session: Session, deadline: Deadline, users: Asker["users"]): Asker {
  const lists = new Map<string, Promise<CloudObject[]>>();
  const open = (api: Api): Service => new Service(api, session, deadline);
  return {
    open,
    users,
    account: session.account,
    async owned<T extends CloudObject>(api: Api, path: string, key?: string): Promise<T[]> {
      // To an administrator, Neutron and Octavia list every project's things unless they are told otherwise.
      const filters = [NEUTRON.name, OCTAVIA.name].includes(api.name) ? { project_id: session.projectId } : {};
      const list = lists.get(`${api.name} ${path}`) ?? open(api).list<CloudObject>(path, filters, key);
      lists.set(`${api.name} ${path}`, list);
      return (await list) as T[];
    },
  };
}
