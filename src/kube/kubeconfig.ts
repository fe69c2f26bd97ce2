import { createPrivateKey, X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { invalidOption } from "../base/finding.ts";
import { textOrBase64, truthOf } from "../base/input.ts";
import { complaint } from "../base/json.ts";
import { certificatesIn } from "../base/pem.ts";
import { registerSecret, sanitize } from "../base/redact.ts";
import { fromBase64, nameSome } from "../base/text.ts";
import { parseYaml } from "../base/yaml.ts";
import { type ClusterAccess, isProxyUrl, isServerUrl, isTokenText } from "./access.ts";
import { isKubeconfig, type Kubeconfig } from "./generated/schemas.ts";

type Cluster = Kubeconfig["clusters"][number]["cluster"];
type User = NonNullable<NonNullable<Kubeconfig["users"]>[number]["user"]>;

const FLATTEN = "use the output of kubectl config view --minify --flatten";
const PLAIN_LOGIN = "use a token or a client certificate";

/** A kubeconfig is data: one that needs a program or a local file is refused. */
export function readKubeconfig(option: string, raw: string): ClusterAccess {
  return readKubeconfigContext(option, raw).access;
}

/** The same, with the namespace that its context names. */
export function readKubeconfigContext(option: string, raw: string): { access: ClusterAccess; namespace?: string } {
  const file = parseYaml(option, textOrBase64(option, raw));
  if (!isKubeconfig(file)) throw invalidOption(option, `is not a kubeconfig (${complaint(isKubeconfig)})`, FLATTEN);
  const context = chosenContext(option, file);
  const cluster = named(file.clusters, context.cluster)?.cluster;
  if (!cluster) throw invalidOption(option, "lacks the cluster that its context names", FLATTEN);
  const user = named(file.users ?? [], context.user)?.user;
  if (!user) throw invalidOption(option, "lacks the user that its context names", FLATTEN);
  const access = { source: option, ...serverOf(option, cluster), ...loginOf(option, user) };
  return { access, namespace: context.namespace?.trim() };
}

function named<T extends { name: string }>(entries: readonly T[], name: string | null | undefined): T | undefined {
  if (name) return entries.find((entry) => entry.name === name);
  return entries.length === 1 ? entries[0] : undefined;
}

function chosenContext(
  option: string,
  file: Kubeconfig,
): Partial<Record<"cluster" | "user" | "namespace", string | null>> {
  const contexts = file.contexts ?? [];
  const chosen = named(contexts, file["current-context"]);
  if (chosen || contexts.length === 0) return chosen?.context ?? {};
  const names = sanitize(nameSome(contexts.map(({ name }) => name)), 60);
  const fault = file["current-context"] ? "its current-context is none of its contexts" : "has several contexts";
  throw invalidOption(option, fault, `set current-context to one of ${names}`);
}

function serverOf(option: string, cluster: Cluster): Omit<ClusterAccess, "source"> {
  const server = cluster.server?.trim() ?? "";
  if (!isServerUrl(server)) throw invalidOption(option, "its server is not a plain https:// URL", "correct it");
  const insecure = truthOf(cluster["insecure-skip-tls-verify"] ?? "") ?? false;
  const data = cluster["certificate-authority-data"];
  if (!data && cluster["certificate-authority"] && !insecure) throw isPath(option, "certificate-authority");
  const proxyUrl = cluster["proxy-url"]?.trim() || undefined;
  if (proxyUrl && !isProxyUrl(proxyUrl, ["http:", "https:", "socks5:", "socks5h:"])) {
    throw invalidOption(option, "its proxy-url is not valid", "use an http, https or socks5 URL");
  }
  const ca = data ? certificates(option, "certificate-authority-data", data) : undefined;
  return { servers: [server], ca, insecure, proxyUrl, serverName: cluster["tls-server-name"]?.trim() || undefined };
}

function loginOf(option: string, user: User): Pick<ClusterAccess, "token" | "certificate" | "key"> {
  refuseIndirectLogin(option, user);
  const token = user.token?.trim() || undefined;
  if (token === "REDACTED") throw invalidOption(option, "kubectl left its token out", FLATTEN);
  registerSecret(token);
  if (token && !isTokenText(token))
    throw invalidOption(option, "its token holds a blank or a line break", "put it on one line");
  const { "client-certificate-data": certificateData, "client-key-data": keyData } = user;
  if (!certificateData && !keyData) {
    if (token) return { token };
    const fault = user.username ? "Kubernetes takes no user name and password" : "its user has no login";
    throw invalidOption(option, fault, PLAIN_LOGIN);
  }
  const certificate = certificates(option, "client-certificate-data", certificateData ?? "");
  const key = fromBase64(keyData ?? "");
  if (!belongTogether(certificate, key))
    throw invalidOption(option, "client-key-data is not the key of its certificate", FLATTEN);
  if (!isStrongEnough(certificate, key))
    throw invalidOption(option, "its client certificate's key or signature is too weak for TLS", "issue a new one");
  // The API server would answer only 401.
  const end = new X509Certificate(certificate).validToDate;
  if (!token && end.getTime() < Date.now())
    throw invalidOption(option, `its client certificate expired on ${end.toISOString().slice(0, 10)}`, "get a new one");
  return { token, certificate, key };
}

function refuseIndirectLogin(option: string, user: User): void {
  if (user.exec) {
    const command = sanitize(user.exec.command ?? "a command", 40);
    throw invalidOption(option, `its user runs ${command} (exec), which the charm never does`, PLAIN_LOGIN);
  }
  if (user["auth-provider"]) throw invalidOption(option, "its user needs an auth-provider", PLAIN_LOGIN);
  if (user.as)
    throw invalidOption(option, "its user impersonates another (as)", "use that user's own token or certificate");
  if (user.tokenFile && !user.token)
    throw invalidOption(option, "tokenFile is a path on another machine", "give the token itself");
  for (const field of ["client-certificate", "client-key"] as const) {
    if (user[field] && !user[`${field}-data`]) throw isPath(option, field);
  }
}

function certificates(option: string, field: string, data: string): string {
  if (data === "DATA+OMITTED") throw invalidOption(option, `kubectl left ${field} out`, FLATTEN);
  const chain = certificatesIn(fromBase64(data));
  if (!chain) throw invalidOption(option, `${field} holds no valid certificate`, FLATTEN);
  return chain;
}

function belongTogether(certificate: string, key: string): boolean {
  try {
    return new X509Certificate(certificate).checkPrivateKey(createPrivateKey({ key, passphrase: "" }));
  } catch {
    return false;
  }
}

function isStrongEnough(cert: string, key: string): boolean {
  try {
    return Boolean(createSecureContext({ cert, key }));
  } catch {
    return false;
  }
}

function isPath(option: string, field: string): Error {
  return invalidOption(option, `${field} is a path on another machine`, FLATTEN);
}
