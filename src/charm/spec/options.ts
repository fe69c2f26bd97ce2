import { cidrsOf } from "../../base/cidrs.ts";
import { invalidOption } from "../../base/finding.ts";
import { cloudName, isPort, shaped } from "../../base/option-values.ts";
import type { ProxySettings } from "../../base/proxy.ts";
import { isProxyUrl } from "../../kube/access.ts";
import type { Requirement } from "../../kube/types.ts";
import type { BalancerOptions } from "../components/balancer-options.ts";
import { readBalancerOptions } from "../components/balancer-options.ts";
import type { Config } from "../generated/config.ts";
import { readTuning, type Tuning } from "../tuning/read.ts";
import { requirementsOf, selectedNodes } from "./label-selector.ts";

const REGISTRY = /^([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[\da-f:]+\])(:\d{1,5})?(\/[a-z0-9]([\w.-]*[a-z0-9])?)*$/;

/** The options that belong to no component, checked and in their one proper spelling. */
export interface Options {
  readonly cloud: BalancerOptions;
  readonly registry: string;
  readonly clusterName: string;
  readonly controllerNodes: readonly Requirement[];
  readonly nodes: readonly Requirement[];
  readonly tuning: Tuning;
  readonly balancer: {
    readonly subnet: string;
    readonly floatingNetwork: string;
    readonly port: number;
    readonly allowedSources?: readonly string[];
  };
  /** Options that are only passed on to `clients`. Null means unset. */
  readonly forClients: {
    readonly blockStorageVersion: string | null;
    readonly trustDevicePath: boolean | null;
    readonly ignoreVolumeAz: boolean | null;
  };
}

export function readOptions(config: Config): Options {
  const port = config["lb-port"];
  if (!isPort(port)) throw invalidOption("lb-port", `${port} is not a port`, "use 1 to 65535");
  const allowedSources = cidrsOf("lb-allowed-sources", config["lb-allowed-sources"]);
  return {
    cloud: readBalancerOptions(config),
    registry: registryOf("image-registry", config["image-registry"] ?? ""),
    clusterName: shaped("cluster-name", config["cluster-name"], /^\w[\w.-]*$/, "use letters, digits, -, _ and ."),
    controllerNodes: requirementsOf("controller-node-selector", config["controller-node-selector"]),
    nodes: selectedNodes(config["node-selector"]),
    tuning: readTuning(config),
    balancer: {
      subnet: cloudName("lb-subnet", config["lb-subnet"]),
      floatingNetwork: cloudName("lb-floating-network", config["lb-floating-network"]),
      port,
      allowedSources: allowedSources.length > 0 ? allowedSources : undefined,
    },
    forClients: {
      // The earlier charm read the word "null" as unset too.
      blockStorageVersion: config["bs-version"]?.replace(/^null$/, "") || null,
      trustDevicePath: config["trust-device-path"] ?? null,
      ignoreVolumeAz: config["ignore-volume-az"] ?? null,
    },
  };
}

export function registryOf(option: string, value: string): string {
  const text = value
    .trim()
    .replace(/(?<!\/)\/+$/, "")
    .replace(/^[^/]+/, (host) => host.toLowerCase());
  return shaped(option, text, REGISTRY, "write host[:port][/path], without a scheme");
}

/** Undefined unless the option is on and the model has a proxy. */
export function proxyOf(config: Config, model: ProxySettings): ProxySettings | undefined {
  if (!config["web-proxy-enable"] || !(model.http || model.https)) return undefined;
  return { ...model, http: proxyUrl("http", model.http), https: proxyUrl("https", model.https) };
}

function proxyUrl(scheme: string, text: string): string {
  // Go, and so the pods, take a bare host:port for an http proxy.
  const url = text === "" || text.includes("://") ? text : `http://${text}`;
  if (url === "" || isProxyUrl(url, ["http:", "https:"])) return url;
  const fault = `the model's juju-${scheme}-proxy is not an http(s) URL`;
  throw invalidOption("web-proxy-enable", fault, "correct it with juju model-config");
}
