import { isDeepStrictEqual } from "node:util";
import type { Mapping } from "../../base/json.ts";
import { isMapping } from "../../base/json.ts";
import type { KubeObject, PolicyRule } from "../../kube/types.ts";

/** The first thing that our role or binding grants and the patched one does not, in words. */
export function lostRight(ours: KubeObject, patched: KubeObject): string | undefined {
  if (ours.kind === "ClusterRoleBinding") {
    const lost = mappingsIn(ours.subjects).find(
      (it) =>
        !mappingsIn(patched.subjects).some((other) =>
          ["kind", "name", "namespace"].every((key) => it[key] === other[key]),
        ),
    );
    if (!isDeepStrictEqual(ours.roleRef, patched.roleRef)) return "the role that it binds";
    return lost && `the role from ${lost.name}`;
  }
  // The rules of an aggregated role are written by Kubernetes.
  const granted = patched.aggregationRule ? [] : mappingsIn(patched.rules);
  for (const { apiGroups = [], resources = [], verbs, resourceNames = [undefined] } of (ours.rules ??
    []) as PolicyRule[])
    for (const resource of resources)
      for (const verb of verbs) {
        const grants = (rule: Mapping, name: string | undefined): boolean =>
          apiGroups.every((it) => has(rule.apiGroups, it)) &&
          has(rule.resources, resource) &&
          has(rule.verbs, verb) &&
          ([rule.resourceNames ?? []].flat().length === 0 || [rule.resourceNames].flat().includes(name));
        if (!resourceNames.every((name) => granted.some((rule) => grants(rule, name)))) return `${verb} on ${resource}`;
      }
  return undefined;
}

function mappingsIn(list: unknown): Mapping[] {
  return [list].flat().filter(isMapping);
}

function has(list: unknown, word: string): boolean {
  return [list].flat().some((it) => it === word || it === "*");
}
