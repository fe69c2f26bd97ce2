import { isMapping } from "../base/json.ts";
import type { KubeClient } from "../kube/client.ts";
import { idOf, type KubeObject } from "../kube/objects.ts";
import type { Context } from "./context.ts";

const DRIVER = "cinder.csi.openstack.org";

interface Spec {
  readonly type?: string;
  readonly loadBalancerClass?: string;
  readonly csi?: { readonly driver?: string };
  /** A volume of the former built-in plugin, which the CSI driver serves too. */
  readonly cinder?: unknown;
  readonly claimRef?: { readonly namespace?: string; readonly name?: string };
}

/** The users' Services and volumes that our controllers serve. We never delete them. */
export async function dependentsOf({ config }: Context, client: KubeClient): Promise<string[]> {
  const lists = await Promise.all([
    config["enable-cloud-controller"] && config["lb-enabled"] && client.list({ kind: "Service" }, servedService),
    config["enable-cinder-csi"] && client.list({ kind: "PersistentVolume" }, servedVolume),
  ]);
  return lists.flatMap((list) => (list ? list.items : []));
}

function servedService(service: KubeObject): string | undefined {
  const { type, loadBalancerClass } = specOf(service);
  return type === "LoadBalancer" && !loadBalancerClass ? idOf(service) : undefined;
}

function servedVolume(volume: KubeObject): string | undefined {
  const { csi, cinder, claimRef } = specOf(volume);
  const claim = claimRef ? ` (PersistentVolumeClaim/${claimRef.namespace}/${claimRef.name})` : "";
  return csi?.driver === DRIVER || cinder ? idOf(volume) + claim : undefined;
}

function specOf({ spec }: KubeObject): Spec {
  return isMapping(spec) ? spec : {};
}
