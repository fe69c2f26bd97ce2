import { Deadline } from "../../base/deadline.ts";
import { invalidOption } from "../../base/finding.ts";
import { sanitize } from "../../base/redact.ts";
import { attemptAsync, unwrap } from "../../base/result.ts";
import { nameSome } from "../../base/text.ts";
import { type Action, ActionFailure, type Results } from "../../framework/index.ts";
import { isLive } from "../../health/nodes.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { kindNamed } from "../../kube/kinds.ts";
import { namesOf, reference } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { NEUTRON } from "../../openstack/catalog.ts";
import { Service } from "../../openstack/service.ts";
import { failure } from "../../workloads/wait.ts";
import type { Storage } from "../components/component.ts";
import { isPodOf } from "../components/footprint.ts";
import { COMPONENTS } from "../components/list.ts";
import { findWorkload } from "../components/workloads.ts";
import { isSelfTestParams } from "../generated/actions.ts";
import type { Observation } from "../reconcile/gather/cluster.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { RECONCILE_MS } from "../reconcile/reconcile.ts";
import { chooseChecks, NEEDS, skippedChecks } from "../self-test/checks.ts";
import { type Setup, Steps } from "../self-test/steps.ts";
import { Trial, testFailure } from "../self-test/trial.ts";
import { someLines } from "./numbered.ts";
import { reconcileAndShow, requireAssessed, requireMayWrite, requireWriter } from "./run.ts";

/** For clearing up, beyond the test's own timeout. */
const CLEARING_MS = 180_000;

/** Makes, uses and deletes a real volume and load balancer. */
export async function selfTest(hook: Hook, action: Action): Promise<Results> {
  const { checks, timeout, "storage-class": className } = action.params(isSelfTestParams);
  requireMayWrite(hook);
  // This also prunes what an earlier test has left.
  const result = requireAssessed(await reconcileAndShow(hook, { intent: "write", login: "when-due" }));
  const trial = new Trial(requireWriter(hook, result), hook.footprint);
  const setup = await setUp(hook, trial.client, result.observation, checks, className.trim());
  const steps = new Steps(trial, {
    ...setup,
    deadline: new Deadline(timeout * 1000),
    isFloating: (address) => isFloating(hook, result, address),
  });

  const results: Record<string, string> = {};
  const failures = new Map<string, ActionFailure>();
  const timed = async (step: string, work: () => Promise<string>): Promise<void> => {
    const began = Date.now();
    const { value, finding } = await attemptAsync(work);
    results[step] =
      `${finding ? "failed" : "passed"} in ${((Date.now() - began) / 1000).toFixed(1)} s: ${value ?? finding?.message}`;
    action.log(`${step}: ${results[step]}`);
    if (finding) failures.set(step, failure(finding, { step }, `${step}: `));
  };
  const skipped = [...setup.skipped];
  try {
    for (const check of setup.checks) {
      const needed = NEEDS[check];
      if (needed && failures.has(needed)) skipped.push(`${check}: ${needed} has failed`);
      else await timed(check, () => steps[check]());
    }
  } finally {
    await timed("clean-up", () => clear(trial));
  }
  const [failed] = failures.values();
  const done = { steps: results, skipped: someLines(skipped) };
  if (failed) throw new ActionFailure(failed.message, { ...failed.results, ...done });
  return { result: "passed", ...done };
}

/** Undefined where the charm does not ask the cloud. */
async function isFloating(
  { logins, inputs }: Hook,
  { login }: Reconciled,
  address: string,
): Promise<boolean | undefined> {
  if (!login || !inputs.controls.verifiesCredentials) return undefined;
  const deadline = new Deadline(RECONCILE_MS);
  const neutron = new Service(NEUTRON, unwrap(await logins.confirm(login.credentials, deadline)), deadline);
  return (await neutron.list("floatingips", { floating_ip_address: address })).length > 0;
}

async function clear(trial: Trial): Promise<string> {
  const left = await trial.clear(new Deadline(CLEARING_MS));
  if (left.length > 0) throw testFailure(`Kubernetes is still deleting ${nameSome(left)}`);
  return "nothing is left";
}

async function setUp(
  { footprint, inputs }: Hook,
  client: KubeClient,
  { objects, snapshot }: Observation,
  given: string,
  chosenClass: string,
): Promise<Omit<Setup, "deadline" | "isFloating"> & { readonly skipped: readonly string[] }> {
  const drivers = footprint.components.filter((it) => it.storage);
  const className = chosenClass || usualClass(drivers[0]?.storage, objects);
  const storageClass = className ? await client.get(reference("StorageClass", className)) : undefined;
  const { storage, title } = drivers.find((it) => it.storage?.driver === storageClass?.provisioner) ?? drivers[0] ?? {};
  const [nodePlugin, controller] = [storage?.nodePlugin, storage?.controller].map(
    (it) => it && findWorkload(objects, it),
  );
  const hasBalancers = footprint.components.some((it) => it.servesBalancers?.(inputs.spec?.settings ?? []));
  const snapshots = await client.request(`/apis/${kindNamed("VolumeSnapshot").apiVersion}`).catch(ignoring(404));
  const obstacles = {
    volume: !storage && `${COMPONENTS.find((it) => it.storage)?.title} is not enabled`,
    expand: !storageClass?.allowVolumeExpansion && "the class does not allow expansion",
    snapshot: !snapshots && "the cluster does not serve the snapshot API",
    "load-balancer": !hasBalancers && "the cloud controller serves no load balancers",
  };
  const checks = chooseChecks(given, obstacles);
  if (checks.length === 0)
    throw new ActionFailure("there is nothing to test, as no component serves volumes or load balancers");
  if (storage && checks.includes("volume")) {
    if (!nodePlugin || !controller) throw new ActionFailure(`${title} does not run; see the status`);
    requireOurDriver(storageClass, className ?? "", storage.driver);
  }
  const live = new Set(snapshot.nodes.filter(isLive).map(({ metadata }) => metadata.name));
  const node = snapshot.pods.find(
    (pod) => storage && isPodOf(storage.nodePlugin, pod) && live.has(pod.spec.nodeName ?? ""),
  )?.spec.nodeName;
  const causes = footprint.components.flatMap((it) => (!it.storage || it.storage === storage ? (it.causes ?? []) : []));
  return {
    checks,
    skipped: skippedChecks(checks, obstacles),
    causes,
    storage,
    storageClass,
    nodePlugin,
    controller,
    node,
  };
}

/** The options may have put other classes in the place of the main one. */
function usualClass(storage: Storage | undefined, objects: readonly KubeObject[]): string | undefined {
  const names = namesOf(objects.filter(({ provisioner }) => storage && provisioner === storage.driver));
  return names.find((name) => name === storage?.mainClass) ?? names[0] ?? storage?.mainClass;
}

function requireOurDriver(storageClass: KubeObject | undefined, name: string, driver: string): void {
  const fault = storageClass ? "is another driver's" : "is not in the cluster";
  if (storageClass?.provisioner !== driver)
    throw invalidOption("storage-class", `${sanitize(name, 60)} ${fault}`, `name one of ${driver}`);
}
