import { shellWord } from "../../base/text.ts";
import { kubectl } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import { APPLICATION_LABEL } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import { writeGcfg } from "../../openstack/gcfg.ts";
import type { Component } from "../components/component.ts";
import { isDeployed } from "../components/footprint.ts";
import { COMPONENTS } from "../components/list.ts";
import { OPTIONS } from "../generated/config.ts";
import type { Spec } from "../spec/read.ts";
import { configArguments } from "./changed-inputs.ts";
import { settingsInPods } from "./from-cluster.ts";
import { optionsInRecord, recordReference } from "./record.ts";

/** The options that running pods were given, and that the spec leaves at their defaults. */
export interface Dropped {
  readonly names: readonly string[];
  /** The command that sets them again. */
  readonly command: string;
}

/** `objects` are those of an earlier deployment, whoever made it. Undefined if the spec drops nothing. */
export function droppedOptions(objects: readonly KubeObject[], spec: Spec, { labels }: Owner): Dropped | undefined {
  const deployed = COMPONENTS.filter((it) => isDeployed(it, objects));
  const isUnset = (name: string): boolean => (spec.typed[name] ?? null) === defaultOf(name);
  const options = new Map<string, string | number | boolean | null>();
  const further: Setting[] = [];
  const commands: string[] = [];
  for (const component of deployed) {
    if (!spec.components.has(component) && defaultOf(component.enabledBy) === false)
      options.set(component.enabledBy, true);
    for (const [name, value] of Object.entries(optionsInRecord(objects, component) ?? {})) {
      // The cluster's name is kept anyway, and cloud.conf itself tells what extra-cloud-conf held.
      if (!isUnset(name) || value === defaultOf(name) || ["cluster-name", "extra-cloud-conf"].includes(name)) continue;
      if (!options.has(name) && configArguments(new Map([[name, value]])).length === 0)
        commands.push(`${name}="$(${readingCommand(component, name)})"`);
      options.set(name, value);
    }
    for (const setting of settingsInPods(objects, component) ?? []) {
      const name = optionFor(setting, component);
      if (name && isUnset(name) && !options.has(name) && setting.value !== `${defaultOf(name)}`)
        options.set(name, setting.value);
      if (!name && !spec.settings.some((it) => isSameKey(it, setting)) && !isUsual(setting, component))
        further.push(setting);
    }
  }
  const givenByHand = deployed.flatMap((component) => spec.extraSettings.map((it) => optionFor(it, component)));
  const own = [...options].filter(([name]) => !givenByHand.includes(name));
  const unique = [...new Map(further.map((it) => [JSON.stringify(it), it])).values()];
  const conf =
    unique.length > 0 ? [shellWord(`extra-cloud-conf=${writeGcfg([...spec.extraSettings, ...unique])}`)] : [];
  const names = [...own.map(([name]) => name), ...new Set(unique.map(({ key }) => key))];
  const words = [...configArguments(new Map(own)), ...commands, ...conf];
  return names.length > 0
    ? { names, command: `juju config ${labels[APPLICATION_LABEL]} ${words.join(" ")}` }
    : undefined;
}

function defaultOf(option: string): unknown {
  return OPTIONS[option]?.default ?? null;
}

function optionFor({ key, subsection }: Setting, { options = [], optionsByKey = {} }: Component): string | undefined {
  return subsection === undefined ? (optionsByKey[key] ?? options.find((it) => it === key)) : undefined;
}

function isSameKey(a: Setting, b: Setting): boolean {
  return a.section === b.section && a.subsection === b.subsection && a.key === b.key;
}

/** Every switch is off unless it is set, but for this one. */
function isUsual({ key, value }: Setting, { freshDefault }: Component): boolean {
  return value === "" || key === freshDefault?.setting.key || value === `${key === "cascade-delete"}`;
}

/** Free text may hold a secret, so the command takes it from the cluster without showing it. */
function readingCommand(component: Component, option: string): string {
  const get = kubectl(recordReference(component), `get secret ${recordReference(component).metadata.name} -o json`);
  return `${get} | jq -r '.data["revisions.json.gz"]' | base64 -d | gunzip | jq -r '.current.origin.options["${option}"]'`;
}
