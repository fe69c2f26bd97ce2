import { invalidOption } from "../../base/finding.ts";
import { plainKey, truthOf } from "../../base/input.ts";
import { isMapping, type Mapping } from "../../base/json.ts";
import { namesSecret, sanitize } from "../../base/redact.ts";
import { nameSome } from "../../base/text.ts";
import { type Fields, fieldOf, fieldsFrom, type Source } from "../fields.ts";
import { refuseUnsupported } from "./unsupported.ts";

/** Levels that Juju's commands print around a credential, and that name nothing. */
const JUJU_WRAPPERS = ["cloud-credentials", "content"];
const JUJU_ROOTS = ["credentials", "client-credentials", "controller-credentials"];

/** The YAML and JSON forms. `cloud` picks among several entries. */
export function readDocument(option: string, document: unknown, cloud: string): Source {
  const top = keysOf(document);
  const jujuRoot = JUJU_ROOTS.find((key) => isMapping(top[key]));
  if (isMapping(top.clouds)) return fromCloud(option, pick(option, Object.entries(top.clouds), cloud));
  if (jujuRoot) return fromJujuCredentials(option, top[jujuRoot], cloud);
  return "endpoint" in top || "credential" in top ? fromCloudSpec(option, top) : fromCloud(option, top);
}

/** What `credential-get` prints, in its JSON or its YAML spelling. */
export function fromCloudSpec(origin: string, spec: Mapping): Source {
  const credential = keysOf(spec.credential);
  const insecure = spec["skip-tls-verify"];
  const entries = Object.entries({
    "auth-url": spec.endpoint,
    region: spec.region,
    "auth-type": credential["auth-type"],
    "tls-insecure": typeof insecure === "boolean" ? `${insecure}` : insecure,
    "endpoint-tls-ca": authoritiesOf(spec) ?? spec["endpoint-tls-ca"],
    ...keysOf(credential.attrs ?? credential.attributes),
  });
  return { origin, fields: fieldsFrom(origin, entries) };
}

/** Juju's list of CAs as one chain. A list of anything but text is left for `fieldsFrom` to refuse. */
function authoritiesOf(cloud: Mapping): unknown {
  const list = [cloud.cacertificates ?? cloud["ca-certificates"] ?? []].flat();
  return list.every((item) => typeof item === "string") ? list.join("\n") || undefined : list;
}

/** OpenStack's clouds.yaml lists names or entries with a name; Juju's has a key for each. */
function regionsOf({ regions }: Mapping): string[] {
  if (isMapping(regions)) return Object.keys(regions);
  const names = [regions].flat().map((region) => (isMapping(region) ? region.name : region));
  return names.filter((name) => typeof name === "string");
}

/** One entry of a clouds.yaml. The old flat JSON is the same without `auth`. */
function fromCloud(option: string, entry: unknown): Source {
  const cloud = keysOf(entry);
  const regions = regionsOf(cloud);
  const named = [cloud["region-name"], cloud.region].find((name) => typeof name === "string");
  // The SDK takes the first of several regions. A cluster is in one of them, so here that is left to the operator.
  const own = named ?? (regions.length === 1 ? regions[0] : undefined);
  const inRegion = (region: string | undefined): Source =>
    fromSettings(option, withRegionValues(cloud, region), region);
  return Object.keys(cloud).length > 0 ? { ...inRegion(own), inRegion } : inRegion(own);
}

/** A region's own `values` win over the cloud's. */
function withRegionValues(cloud: Mapping, name: string | undefined): Mapping {
  const region = [cloud.regions].flat().find((it) => name !== undefined && keysOf(it).name === name);
  const values = keysOf(keysOf(region).values);
  return { ...cloud, ...values, auth: { ...keysOf(cloud.auth), ...keysOf(values.auth) } };
}

/** The SDK fills `{key}` in auth_url from the cloud's other keys. A region that is missing is reported by itself. */
function filledUrl(option: string, url: string, cloud: Mapping, region = "region"): string {
  return url.replace(/\{(\w+)\}/g, (_, key: string) => {
    const value = key === "region_name" ? region : cloud[plainKey(key)];
    if (typeof value === "string" && !namesSecret(key)) return value;
    throw invalidOption(
      option,
      "its auth_url holds a {placeholder} that the file does not fill",
      "write the value out",
    );
  });
}

function fromSettings(option: string, cloud: Mapping, region: string | undefined): Source {
  // As in the SDK, a key beside `auth` wins over the same key inside it.
  const settings = [...Object.entries(keysOf(cloud.auth)), ...Object.entries(cloud)].map(
    ([key, value]): [string, unknown] => [
      key,
      key === "auth-url" && typeof value === "string" ? filledUrl(option, value, cloud, region) : value,
    ],
  );
  refuseUnsupported(option, settings);
  const formatted = settings.find(
    ([key, value]) => fieldOf(key) && !namesSecret(key) && typeof value === "string" && /\{\w+\}/.test(value),
  );
  if (formatted) throw invalidOption(option, `its ${formatted[0]} holds a {placeholder}`, "write the value out");
  const regions = regionsOf(cloud);
  const verifies = typeof cloud.verify === "string" ? truthOf(cloud.verify) : undefined;
  const entries = Object.entries({
    "auth-url": cloud.endpoint,
    region: regions.length === 1 ? regions[0] : undefined,
    "tls-insecure": verifies === undefined ? undefined : `${!verifies}`,
    "endpoint-tls-ca": authoritiesOf(cloud),
  });
  const gaps: Fields = {
    ...(regions.length > 1 && { region: `the file lists ${sanitize(nameSome(regions), 60)}` }),
    ...(typeof cloud.profile === "string" && { "auth-url": "the file names only a profile" }),
  };
  return {
    origin: option,
    gaps,
    fields: fieldsFrom(option, [...entries, ...settings]),
  };
}

function fromJujuCredentials(option: string, clouds: unknown, choice: string): Source {
  const all = credentialsUnder(clouds, [], {});
  // The same file holds the credentials of other kinds of cloud.
  const usable = all.filter(({ fields }) => fields["auth-type"] === "userpass");
  const candidates = usable.length > 0 ? usable : all;
  const named = choice
    ? candidates.filter(({ path }) => [...path, path.join("/")].some((name) => sameName(name, choice)))
    : candidates;
  const oneCloud = new Set(named.map(({ path }) => path[0])).size === 1;
  const preferred = oneCloud ? named.filter(({ isDefault }) => isDefault) : [];
  const [only, ...others] = preferred.length > 0 ? preferred : named;
  const names = (list: readonly JujuCredential[]): string[] => list.map(({ path }) => path.join("/"));
  if (!only) throw notChosen(option, names(candidates), choice);
  if (others.length > 0) throw notChosen(option, names(named), "");
  const gaps = { "auth-url": "Juju keeps it with the cloud, not with the credential" };
  return { origin: option, gaps, fields: fieldsFrom(option, Object.entries(only.fields)) };
}

interface JujuCredential {
  readonly path: readonly string[];
  readonly fields: Mapping;
  readonly isDefault: boolean;
}

function credentialsUnder(value: unknown, path: readonly string[], inherited: Mapping): JujuCredential[] {
  if (!isMapping(value) || path.length > 2) return [];
  const keys = keysOf(value);
  if ("auth-type" in keys) {
    return [
      {
        path,
        fields: { region: inherited["default-region"], ...keys },
        isDefault: inherited["default-credential"] === path.at(-1),
      },
    ];
  }
  const defaults = { "default-region": keys["default-region"], "default-credential": keys["default-credential"] };
  return Object.entries(value).flatMap(([key, child]) =>
    credentialsUnder(
      child,
      JUJU_WRAPPERS.includes(key) ? path : [...path, key],
      path.length === 1 ? { ...defaults, ...inherited } : inherited,
    ),
  );
}

function pick(option: string, entries: readonly [string, unknown][], choice: string): unknown {
  const exact = entries.filter(([name]) => name === choice);
  const [only, ...others] = exact.length > 0 ? exact : entries.filter(([name]) => !choice || sameName(name, choice));
  if (only && others.length === 0) return only[1];
  throw notChosen(
    option,
    entries.map(([name]) => name),
    choice,
  );
}

function notChosen(option: string, names: readonly string[], choice: string): Error {
  if (names.length === 0) return invalidOption(option, "holds no cloud", "give a file with at least one");
  const fault = choice ? `${option} has no entry ${sanitize(choice, 30)}` : `${option} holds several entries`;
  return invalidOption("cloud", fault, `set it to one of ${sanitize(nameSome(names, 4), 80)}`);
}

function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

function keysOf(value: unknown): Mapping {
  return isMapping(value)
    ? Object.fromEntries(Object.entries(value).map(([key, child]) => [plainKey(key), child]))
    : {};
}
