import type { Deadline } from "../base/deadline.ts";
import { blocked, type Finding, FindingError, waiting } from "../base/finding.ts";
import { type Reply, transportFault } from "../base/http.ts";
import { isMapping, type Mapping, parseJson } from "../base/json.ts";
import type { ProxySettings } from "../base/proxy.ts";
import { registerSecret, sanitize } from "../base/redact.ts";
import { cut } from "../base/text.ts";
import type { Credentials } from "./credentials.ts";
import type { Fields } from "./fields.ts";
import { isTokenReply, type TokenReply } from "./generated/schemas.ts";
import { Transport } from "./transport.ts";

const LOGIN_MS = 7000;

/** What a login shows of the cloud. It holds nothing secret. */
export interface Account {
  /** Those with an endpoint of our interface. */
  readonly regions: string[];
  /** The types of service in our region. */
  readonly services: string[];
  /** The names behind a login that used ids. */
  readonly names: Record<string, string>;
  readonly projectId?: string;
}

export interface Session {
  readonly account: Account;
  readonly token: string;
  readonly projectId?: string;
  readonly endpoints: ReadonlyMap<string, string>;
  readonly transport: Transport;
}

function tokensUrl(authUrl: string): URL {
  return new URL(`${authUrl.replace(/\/+$/, "").replace(/\/v3(\/auth\/tokens)?$/, "")}/v3/auth/tokens`);
}

/** Logs in once and never retries, because Keystone counts each `LoginRefused` towards locking the account. */
export async function logIn(
  credentials: Credentials,
  proxy: ProxySettings | undefined,
  deadline: Deadline,
): Promise<Session> {
  const { login } = credentials;
  const url = tokensUrl(login["auth-url"]);
  const transport = new Transport(login, proxy);
  const reply = await transport
    .send("POST", url, deadline.within(LOGIN_MS), { auth: authOf(login) })
    .catch((error: unknown) => Promise.reject(new FindingError(noAnswer(url, error, transport.isProxied(url)))));
  const body = parseJson(reply.body);
  const token = reply.headers["x-subject-token"];
  if (typeof token !== "string" || !isTokenReply(body)) throw new FindingError(rejection(credentials, url, reply));
  registerSecret(token);
  return { token, transport, ...readToken(body, login) };
}

function authOf(login: Fields): Mapping {
  const domain = (of: "user" | "project"): Mapping => ({
    id: login[`${of}-domain-id`],
    name: login[`${of}-domain-name`],
  });
  const user = login["user-id"] ? { id: login["user-id"] } : { name: login.username, domain: domain("user") };
  const {
    "application-credential-id": id,
    "application-credential-name": name,
    "application-credential-secret": secret,
  } = login;
  if (secret)
    return {
      identity: {
        methods: ["application_credential"],
        application_credential: id ? { id, secret } : { name, user, secret },
      },
    };
  const project = login["project-id"]
    ? { id: login["project-id"] }
    : { name: login["project-name"], domain: domain("project") };
  return {
    identity: { methods: ["password"], password: { user: { ...user, password: login.password } } },
    scope: login["trust-id"] ? { "OS-TRUST:trust": { id: login["trust-id"] } } : { project },
  };
}

function readToken({ token }: TokenReply, login: Fields): Pick<Session, "account" | "endpoints" | "projectId"> {
  const offered = (token.catalog ?? [])
    .flatMap(({ type, endpoints }) =>
      endpoints.map((it) => ({ ...it, type: type ?? "", region: it.region_id ?? it.region ?? "" })),
    )
    .filter((endpoint) => endpoint.interface === (login.interface ?? "public"));
  const endpoints = new Map(
    offered.filter(({ region }) => region === login.region).map(({ type, url }) => [type, url]),
  );
  const names = {
    username: token.user?.name ?? "",
    "user-domain-name": token.user?.domain?.name ?? "",
    "project-name": token.project?.name ?? "",
    "project-domain-name": token.project?.domain?.name ?? "",
  };
  const regions = [...new Set(offered.map(({ region }) => region))].filter(Boolean).sort();
  return {
    endpoints,
    projectId: token.project?.id,
    account: { regions, services: [...endpoints.keys()].sort(), names, projectId: token.project?.id },
  };
}

function noAnswer(url: URL, error: unknown, isProxied: boolean): Finding {
  const { cause, code, certificate } = transportFault(error);
  if (certificate) {
    const option = code === "ERR_TLS_CERT_ALTNAME_INVALID" ? "auth-url" : "endpoint-tls-ca";
    return blocked(
      "CloudCertificate",
      `${option}: Keystone ${url.host}: ${cause}; correct that option or the certificate`,
    );
  }
  const { statusCode } = error as { statusCode?: number };
  if (code === "ERR_PROXY_TUNNEL" && statusCode) return unreachable(url, `the proxy answers ${statusCode}`);
  return unreachable(url, `${sanitize(cause, 40)}${isProxied ? " (by proxy)" : ""}`);
}

function unreachable(url: URL, cause: string): Finding {
  const cure = "if only the cluster can reach it, set verify-credentials=false";
  return waiting("CloudUnreachable", `Keystone ${url.host} is unreachable: ${cause}; ${cure}`);
}

/** An answer without a token, from Keystone or from whatever stands in its place. */
function rejection(credentials: Credentials, url: URL, { status, body }: Reply): Finding {
  if (status === 407) return unreachable(url, "the proxy answers 407");
  if (status >= 500 || status === 408 || status === 429) return unreachable(url, `it answers ${status}`);
  const document = parseJson(body);
  const isKeystone = isMapping(document) && isMapping(document.error);
  // Keystone answers 404 for an application credential that has been deleted.
  const isRefusal = status === 400 || status === 403 || (status === 404 && /application.credential/i.test(body));
  if (status === 401 || (isKeystone && isRefusal)) return refusal(credentials, status, body);
  return blocked(
    "InvalidOption",
    `auth-url: no Keystone v3 API at ${url.host} (it answers ${status}); correct the URL`,
  );
}

function refusal({ login, secretOption }: Credentials, status: number, body: string): Finding {
  const secret = login.password ?? login["application-credential-secret"] ?? "";
  const application = login["application-credential-id"] ?? login["application-credential-name"];
  const who = cut(
    application ? `application credential ${application}` : (login.username ?? login["user-id"] ?? ""),
    64,
  );
  const hint = secret === secret.trim() ? "" : ", which begins or ends with a blank";
  const userCure = /password is expired/i.test(body)
    ? "the password has expired"
    : "also check the username, project, domains and role";
  const detail = `Keystone refused the login for ${who} (${status})`;
  return blocked("LoginRefused", `${secretOption}${hint}: ${detail}`, {
    detail,
    cure: application ? "it may have expired or been deleted" : userCure,
  });
}
