import { isMapping } from "../../base/json.ts";
import { earliest, latest, timeOf } from "../../base/time.ts";
import type { Observed } from "../../health/read.ts";
import { rolloutOf } from "../../health/rollout.ts";
import { findObject, isWorkload, reference, secretValue, withMetadata } from "../../kube/objects.ts";
import { FIELD_MANAGER } from "../../kube/owner.ts";
import type { KubeObject, Labels, Pod } from "../../kube/types.ts";
import { CLOUD_CONFIG, NAMESPACE } from "../names.ts";

const MARK = "openstack-integrator.juju.io/read-edited-config";

interface Templated {
  readonly template: { readonly metadata?: { readonly annotations?: Labels } };
}

/**
 * A pod that started from an edited cloud-config keeps running on it after the Secret is restored, so its workload
 * gets a new mark and rolls. The Secret, which is written first, carries the marks too: restoring it erases all
 * other trace of the edit, and the hook may be killed right then.
 */
export function withEditMarks(rendered: readonly KubeObject[], { objects, snapshot }: Observed): KubeObject[] {
  const secret = findObject(rendered, reference("Secret", CLOUD_CONFIG, NAMESPACE));
  const liveSecret = secret && findObject(objects, secret);
  const editedAt = secret && liveSecret && editTime(secret, liveSecret);
  const markOf = (workload: KubeObject): string | undefined => {
    const live = findObject(snapshot.workloads, workload);
    const lastStart = live && editedAt && latest(rolloutOf(live, snapshot).all.map(startTime));
    if (lastStart && editedAt && lastStart > editedAt) return new Date(lastStart).toISOString();
    const carried = (live?.spec as Templated | undefined)?.template.metadata?.annotations?.[MARK];
    return liveSecret?.metadata.annotations?.[keyFor(workload)] ?? carried;
  };
  const marks = new Map(rendered.filter(isWorkload).map((workload) => [workload, markOf(workload)]));
  const annotations = Object.fromEntries([...marks].flatMap(([it, mark]) => (mark ? [[keyFor(it), mark]] : [])));
  return rendered.map((object) => {
    const mark = marks.get(object);
    if (mark) return withPodMark(object, mark);
    return object === secret ? withMetadata(object, { annotations }) : object;
  });
}

function keyFor({ metadata }: KubeObject): string {
  return `${MARK}.${metadata.name}`;
}

/** When someone else wrote a file that now differs from ours. */
function editTime(wanted: KubeObject, live: KubeObject): number | undefined {
  const files = Object.keys(isMapping(wanted.data) ? wanted.data : {});
  const differing = files.filter((file) => secretValue(wanted, file) !== secretValue(live, file));
  const edits = (live.metadata.managedFields ?? []).filter(({ manager, fieldsV1 }) => {
    const written = fieldsV1?.["f:data"];
    return manager !== FIELD_MANAGER && isMapping(written) && differing.some((file) => `f:${file}` in written);
  });
  return earliest(edits.map(({ time }) => timeOf(time)));
}

function startTime({ metadata, status }: Pod): number | undefined {
  const starts = (status?.containerStatuses ?? []).map(({ state }) => state?.running?.startedAt);
  return latest([metadata.creationTimestamp, ...starts].map(timeOf));
}

function withPodMark(workload: KubeObject, mark: string): KubeObject {
  const spec = workload.spec as Templated;
  const { metadata } = spec.template;
  const annotations = { ...metadata?.annotations, [MARK]: mark };
  return { ...workload, spec: { ...spec, template: { ...spec.template, metadata: { ...metadata, annotations } } } };
}
