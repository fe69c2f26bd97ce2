import { holdsSecret } from "../../base/redact.ts";
import { shellWord } from "../../base/text.ts";
import type { Field } from "../../openstack/fields.ts";
import type { Component } from "../components/component.ts";
import type { Config } from "../generated/config.ts";
import type { Revision } from "../render/revision.ts";
import { podsDigest } from "../render/revision.ts";
import { FREE_TEXT_OPTIONS } from "../tuning/free-text.ts";

const SECRET_FIELDS: readonly Field[] = ["password", "application-credential-secret"];
const LONGEST_VALUE = 2000;

export interface ChangedInputs {
  /** Their names, never their values. */
  readonly inputs: readonly string[];
  /** The arguments of `juju config` that return to the proven values, as shell words. */
  readonly undo: readonly string[];
}

/** What the operator, the cluster or a refresh changed for the pods between two revisions. */
export function changedInputs(component: Component, proven: Revision, failed: Revision): ChangedInputs {
  const { releaseOption, classOptions = [] } = component;
  const [before, after] = [proven.origin, failed.origin];
  const options = Object.entries(before.options ?? {}).filter(
    ([name, value]) =>
      after.options?.[name] !== undefined &&
      after.options[name] !== value &&
      !classOptions.includes(name as keyof Config),
  );
  const settings = new Map(options);
  const inputs = [...settings.keys()];
  const differs = (key: keyof typeof before): boolean => before[key] !== undefined && before[key] !== after[key];
  if (differs("release") && !settings.has(releaseOption)) {
    inputs.push(`release ${after.release}`);
    settings.set(releaseOption, before.release ?? null);
  }
  if (differs("registry") && !settings.has("image-registry")) {
    inputs.push("kube-control's registry-location");
    settings.set("image-registry", before.registry ?? null);
  }
  // An empty cluster-name keeps the name last asked for, so only the former name itself leads back.
  if (settings.has("cluster-name")) settings.set("cluster-name", before.clusterName ?? null);
  if (differs("taints")) inputs.push("kube-control's taints");
  if (
    before.options &&
    !settings.has("web-proxy-enable") &&
    JSON.stringify(proven.proxy) !== JSON.stringify(failed.proxy)
  )
    inputs.push("the model's proxy");
  if (before.isLost) inputs.push("a change whose record is lost");
  else if (before.templates !== after.templates || inputs.length === 0) inputs.push("the refresh");
  const isOfLoginAlone = podsDigest(proven) === podsDigest(failed);
  return {
    inputs: [...(isOfLoginAlone ? [] : inputs), ...changedLogin(proven, failed)],
    undo: isOfLoginAlone ? [] : configArguments(settings),
  };
}

function changedLogin({ access: before }: Revision, { access: after }: Revision): string[] {
  const fields = Object.keys({ ...before.login, ...after.login }) as Field[];
  const changed = fields.filter((field) => before.login[field] !== after.login[field]);
  return [...new Set(changed.map((field) => (SECRET_FIELDS.includes(field) ? after.secretOption : field)))];
}

/** It leaves out the values that may hold a secret. */
export function configArguments(settings: ReadonlyMap<string, string | number | boolean | null>): string[] {
  const set = [...settings].flatMap(([name, value]) =>
    value !== null && mayShow(name, `${value}`) ? shellWord(`${name}=${value}`) : [],
  );
  const reset = [...settings].flatMap(([name, value]) => (value === null ? name : []));
  return [...set, ...(reset.length > 0 ? ["--reset", reset.join(",")] : [])];
}

function mayShow(option: string, value: string): boolean {
  return value === "" || (value.length <= LONGEST_VALUE && !FREE_TEXT_OPTIONS.includes(option) && !holdsSecret(value));
}
