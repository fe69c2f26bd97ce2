import { isMapping } from "../base/json.ts";
import type { KubeClient } from "../kube/client.ts";
import { idOf, type KubeObject } from "../kube/objects.ts";
import type { Context } from "./context.ts";
import { partsOf } from "./render.ts";
import type { Part } from "./scope.ts";

const DRIVER = "cinder.csi.openstack.org";

interface Spec {
  readonly type?: string;
  readonly loadBalancerClass?: string;
  readonly csi?: { readonly driver?: string };
  readonly claimRef?: { readonly namespace?: string; readonly name?: string };
}

/** The users' Services and volumes that our controllers serve. We never delete them. */
export function dependentsOf(context: Context, client: KubeClient): Promise<string[]> {
  return dependents(
    client,
    partsOf(context).filter((part) => part !== "cloud-controller" || context.config["lb-enabled"]),
  );
}

export async function dependents(client: KubeClient, parts: readonly Part[]): Promise<string[]> {
  const specOf = ({ spec }: KubeObject): Spec => (isMapping(spec) ? spec : {});
  const service = (object: KubeObject): string | undefined =>
    specOf(object).type === "LoadBalancer" && !specOf(object).loadBalancerClass ? idOf(object) : undefined;
  const volume = (object: KubeObject): string | undefined => {
    const { csi, claimRef } = specOf(object);
    const claim = claimRef ? ` (PersistentVolumeClaim/${claimRef.namespace}/${claimRef.name})` : "";
    return csi?.driver === DRIVER || "cinder" in specOf(object) ? idOf(object) + claim : undefined;
  };
  const lists = await Promise.all(
    parts.map((part) =>
      part === "cloud-controller"
        ? client.list({ kind: "Service" }, service)
        : client.list({ kind: "PersistentVolume" }, volume),
    ),
  );
  return lists.flatMap(({ items }) => items);
}
