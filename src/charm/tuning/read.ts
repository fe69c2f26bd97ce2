import { invalidOption } from "../../base/finding.ts";
import { cleanText } from "../../base/input.ts";
import { isMapping, type Mapping } from "../../base/json.ts";
import { DNS_NAME, shaped } from "../../base/option-values.ts";
import { shownName } from "../../base/redact.ts";
import { parseYaml } from "../../base/yaml.ts";
import type { Toleration } from "../../kube/types.ts";
import type { Config } from "../generated/config.ts";
import { maskFreeText } from "./free-text.ts";
import { readTolerations } from "./tolerations.ts";

const MOST_KIB = 16;
const MOST_PATCHES_KIB = 64;
const MOST_PULL_SECRETS = 20;
const IMAGE =
  /^(([a-zA-Z0-9.-]+|\[[\da-f:]+\])(:\d{1,5})?\/)?[a-z0-9]+([._/-]+[a-z0-9]+)*(?=[:@])(:\w[\w.-]{0,127})?(@sha256:[\da-f]{64})?$/;
const FLAG = /^--?[A-Za-z][\w.-]*(=[^\p{Cc}]*)?$/u;

/** The options that adjust the objects of any component. A container is named alone, or as `csi-node/liveness-probe`. */
export interface Tuning {
  readonly images: ReadonlyMap<string, string>;
  readonly extraArgs: ReadonlyMap<string, readonly string[]>;
  readonly pullSecrets: readonly string[];
  readonly verbosity: number;
  readonly tolerations: readonly Toleration[];
  readonly patches: readonly Patch[];
}

export interface Patch {
  readonly kind: string;
  readonly name: string;
  /** All of it but what names the object. */
  readonly fields: Mapping;
}

export function readTuning(config: Config): Tuning {
  const verbosity = config["log-verbosity"];
  if (verbosity < 0 || verbosity > 10)
    throw invalidOption("log-verbosity", `${verbosity} is out of range`, "use 0 to 10");
  const tuning = {
    images: byContainer("images", config.images, "{csi-attacher: example.com/attacher:v1}", imageOf),
    extraArgs: byContainer("extra-args", config["extra-args"], "{csi-attacher: [--worker-threads=20]}", argumentsOf),
    pullSecrets: pullSecretsOf(config["image-pull-secrets"]),
    verbosity,
    tolerations: readTolerations(cleanText("tolerations", config.tolerations, MOST_KIB)),
    patches: patchesOf(cleanText("patches", config.patches, MOST_PATCHES_KIB)),
  };
  maskFreeText([{ args: [...tuning.extraArgs.values()].flat() }, tuning.patches]);
  return tuning;
}

function byContainer<T>(
  option: string,
  raw: string,
  example: string,
  read: (where: string, value: unknown) => T,
): Map<string, T> {
  const text = cleanText(option, raw, MOST_KIB);
  const given = text.trim() === "" ? {} : (parseYaml(option, text) ?? {});
  if (!isMapping(given)) throw invalidOption(option, "is not a YAML map", `write it like ${example}`);
  const entries = Object.entries(given).map(
    ([name, value]) => [name.trim().toLowerCase(), read(`${option} (${shownName(name.trim())})`, value)] as const,
  );
  const map = new Map(entries);
  if (map.size < entries.length) throw invalidOption(option, "names a container twice", "keep one");
  return map;
}

function imageOf(where: string, value: unknown): string {
  const image = typeof value === "string" ? value.trim() : "";
  if (image.length <= 400 && IMAGE.test(image)) return image;
  throw invalidOption(where, "is not a whole image reference", "write host/path:tag or host/path@sha256:digest");
}

function argumentsOf(where: string, value: unknown): string[] {
  const words = typeof value === "string" ? value.trim().split(/\s+/) : [value ?? []].flat();
  return words.map((word, index) => {
    if (typeof word === "string" && FLAG.test(word.trim())) return word.trim();
    throw invalidOption(where, `argument ${index + 1} is not a flag`, "write each as --name or --name=value");
  });
}

function pullSecretsOf(raw: string): string[] {
  const option = "image-pull-secrets";
  const names = [
    ...new Set(
      cleanText(option, raw, MOST_KIB)
        .toLowerCase()
        .split(/[\s,]+/)
        .filter(Boolean),
    ),
  ];
  if (names.length > MOST_PULL_SECRETS)
    throw invalidOption(option, `has over ${MOST_PULL_SECRETS} names`, "list fewer");
  return names.map((name) => shaped(option, name, DNS_NAME, "give the bare names of Secrets in kube-system"));
}

function patchesOf(text: string): Patch[] {
  const given = text.trim() === "" ? [] : (parseYaml("patches", text, { typed: true }) ?? []);
  return [given].flat().map((entry, index) => {
    const { kind, apiVersion: _version, metadata, ...fields } = isMapping(entry) ? entry : ({} as Mapping);
    const { name, ...rest } = isMapping(metadata) ? metadata : ({} as Mapping);
    if (typeof kind !== "string" || typeof name !== "string")
      throw invalidOption(
        `patches (entry ${index + 1})`,
        "lacks kind or metadata.name",
        "write it like [{kind: DaemonSet, metadata: {name: x}, spec: {}}]",
      );
    return { kind: kind.trim().toLowerCase(), name: name.trim().toLowerCase(), fields: { ...fields, metadata: rest } };
  });
}
