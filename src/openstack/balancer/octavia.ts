import { blocked } from "../../base/finding.ts";
import { type Cloud, CloudError, type CloudObject, pending, theOnly, tolerating } from "./api.ts";

const POLL_MS = 500;
/** A balancer that takes longer takes minutes, and is left to a later hook. */
const PATIENCE_MS = 4000;

export interface Provisioned extends CloudObject {
  readonly provisioning_status: string;
}

export interface Balancer extends Provisioned {
  readonly vip_address: string;
  readonly vip_port_id: string;
  readonly vip_subnet_id: string;
}

export async function findBalancer({ octavia, project }: Cloud, name: string): Promise<Balancer | undefined> {
  const found = await octavia.list<Balancer>("loadbalancers", { ...project, name });
  return theOnly(
    found.filter((it) => it.name === name && it.provisioning_status !== "DELETED"),
    "load balancers of that name",
  );
}

/** The balancer once it has no change under way. Undefined if it has gone. */
export async function whenIdle({ octavia, deadline }: Cloud, id: string): Promise<Balancer | undefined> {
  const patience = deadline.within(PATIENCE_MS);
  for (;;) {
    const balancer = await octavia.get<Balancer>("loadbalancers", id).catch(tolerating(404));
    const status = balancer?.provisioning_status ?? "DELETED";
    if (!status.startsWith("PENDING_")) return status === "DELETED" ? undefined : balancer;
    if (!(await patience.pause(POLL_MS))) throw pending(`Octavia has it in ${status}`);
  }
}

export function requireSound(what: string, { id, provisioning_status: status }: Provisioned): void {
  if (status !== "ERROR") return;
  const command = `openstack loadbalancer ${what === "load balancer" ? "" : `${what} `}show ${id}`;
  const cure = "the cloud's operator can fail it over; we never recreate it";
  throw new CloudError(blocked("BalancerFailed", `Octavia has its ${what} in ERROR`, { cure, next: command }));
}

/** Makes one change and waits for it. Octavia takes one at a time, and answers 409 while another is under way. */
export async function change<T>(cloud: Cloud, { id }: Balancer, write: () => Promise<T>): Promise<T> {
  const settle = async (): Promise<void> => {
    const balancer = await whenIdle(cloud, id);
    if (!balancer) throw pending("it vanished during a change");
    requireSound("load balancer", balancer);
  };
  for (let tries = 1; ; tries++) {
    try {
      const result = await write();
      await settle();
      return result;
    } catch (error) {
      if (!(error instanceof CloudError && error.status === 409) || tries === 3) throw error;
      await settle();
    }
  }
}
