import type { Deadline } from "../base/deadline.ts";
import { advising, blocked, compareText, type Finding, FindingError, waiting } from "../base/finding.ts";
import { type Reply, transportFault } from "../base/http.ts";
import { isMapping, type Mapping, parseJson } from "../base/json.ts";
import type { ProxySettings } from "../base/proxy.ts";
import { registerSecret, sanitize } from "../base/redact.ts";
import { cut } from "../base/text.ts";
import { DAY_MS, HOUR_MS, timeOf } from "../base/time.ts";
import type { Credentials } from "./credentials.ts";
import type { Fields } from "./fields.ts";
import { isTokenReply, type TokenReply } from "./generated/schemas.ts";
import { isPlainHttp, Transport } from "./transport.ts";

const LOGIN_MS = 10_000;
const EXPIRY_MS = 2000;

/** What a login shows of the cloud. It holds nothing secret. */
export interface Account {
  /** Those with an endpoint of our interface. */
  readonly regions: string[];
  /** The types of service in our region. */
  readonly services: string[];
  /** Their URLs, in the catalog's order. */
  readonly endpoints?: Record<string, string>;
  /** The names behind a login that used ids. */
  readonly names: Record<string, string>;
  readonly projectId?: string;
  /** The login's roles in the project. */
  readonly roles?: string[];
  /** The hosts, Keystone's included, that get the login or its token without TLS. */
  readonly plainHosts?: string[];
  /** The other interfaces on which our region has a service that ours lacks, by that service's type. */
  readonly elsewhere?: Record<string, string>;
  /** When the password or the application credential expires. */
  readonly expiresAt?: number;
  /** When the first of the CAs expires by which we trust Keystone. */
  readonly caExpiresAt?: number;
}

export interface Session {
  readonly account: Account;
  readonly token: string;
  readonly projectId?: string;
  readonly endpoints: ReadonlyMap<string, string>;
  readonly transport: Transport;
}

export function tokensUrl(authUrl: string): URL {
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
  const session = { token, transport, ...readToken(body, login) };
  const caExpiresAt = login["endpoint-tls-ca"] ? transport.caExpiresAt : undefined;
  return {
    ...session,
    account: { ...session.account, caExpiresAt, expiresAt: await expiryOf(body, url, session, deadline) },
  };
}

/** A token tells when a password expires. An application credential must be asked for, and a cloud may refuse that. */
async function expiryOf(
  { token }: TokenReply,
  url: URL,
  session: Session,
  deadline: Deadline,
): Promise<number | undefined> {
  // Keystone gives these times in UTC, without saying so.
  const inUtc = (time: unknown): number | undefined =>
    typeof time === "string" ? timeOf(time.replace(/Z?$/, "Z")) : undefined;
  if (!token.application_credential) return inUtc(token.user?.password_expires_at);
  const [user, id] = [token.user?.id, token.application_credential.id].map((it = "") => encodeURIComponent(it));
  const own = new URL(`../users/${user}/application_credentials/${id}`, url);
  const reply = await session.transport
    .send("GET", own, deadline.within(EXPIRY_MS), undefined, { "x-auth-token": session.token })
    .catch(() => undefined);
  const answer = parseJson(reply?.body);
  return isMapping(answer) && isMapping(answer.application_credential)
    ? inUtc(answer.application_credential.expires_at)
    : undefined;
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
  const all = (token.catalog ?? []).flatMap(({ type, endpoints }) =>
    endpoints.map((it) => ({ ...it, type: type ?? "", region: it.region_id ?? it.region ?? "" })),
  );
  const offered = all.filter((endpoint) => endpoint.interface === (login.interface ?? "public"));
  const endpoints = new Map<string, string>();
  // gophercloud takes the first of several.
  for (const { type, url, region } of offered)
    if (region === login.region && !endpoints.has(type)) endpoints.set(type, url);
  const names = {
    username: token.user?.name ?? "",
    "user-domain-name": token.user?.domain?.name ?? "",
    "project-name": token.project?.name ?? "",
    "project-domain-name": token.project?.domain?.name ?? "",
  };
  const regions = [...new Set(offered.map(({ region }) => region))].filter(Boolean).sort();
  const plainUrls = [login["auth-url"] ?? "", ...endpoints.values()].filter(isPlainHttp);
  const plainHosts = [...new Set(plainUrls.map((url) => new URL(url).host))].sort();
  const roles = token.roles?.map(({ name }) => name).sort();
  const others = all.filter(({ region, type }) => region === login.region && !endpoints.has(type));
  const elsewhere =
    others.length > 0
      ? Object.fromEntries(
          others.toSorted((a, b) => compareText(a.interface, b.interface)).map((it) => [it.type, it.interface]),
        )
      : undefined;
  return {
    endpoints,
    projectId: token.project?.id,
    account: {
      regions,
      services: [...endpoints.keys()].sort(),
      endpoints: Object.fromEntries([...endpoints].filter(([, url]) => URL.parse(url)?.password === "")),
      names,
      projectId: token.project?.id,
      roles,
      plainHosts,
      elsewhere,
    },
  };
}

function noAnswer(url: URL, error: unknown, isProxied: boolean): Finding {
  const { cause, code, certificate, wasSent } = transportFault(error);
  if (certificate) {
    const option = code === "ERR_TLS_CERT_ALTNAME_INVALID" ? "auth-url" : "endpoint-tls-ca";
    return advising(
      blocked("CloudCertificate", `${option}: Keystone ${url.host}: ${cause}`),
      "correct that option or the certificate",
    );
  }
  const { statusCode } = error as { statusCode?: number };
  if (code === "ERR_PROXY_TUNNEL" && statusCode) return unreachable(url, `the proxy answers ${statusCode}`);
  const why = `${sanitize(cause, 40)}${isProxied ? " (by proxy)" : ""}`;
  return wasSent ? notToBeRepeated(url, why, HOUR_MS) : unreachable(url, why);
}

/** Keystone may have counted a login that it did not answer, or has asked us to stay away. */
function notToBeRepeated(url: URL, cause: string, pauseMs: number): Finding {
  const advice = `the next try is in ${Math.ceil(pauseMs / 60_000)} min, or run refresh-credentials`;
  return { ...unreachable(url, cause, advice), retryAt: Date.now() + pauseMs };
}

function retryAfterMs(header: string | undefined): number {
  const ms = /^\d+$/.test(header ?? "") ? Number(header) * 1000 : (timeOf(header) ?? 0) - Date.now();
  return Math.min(ms, DAY_MS);
}

function unreachable(
  url: URL,
  cause: string,
  advice = "if only the cluster can reach it, set verify-credentials=false",
): Finding {
  return advising(
    waiting("CloudUnreachable", `Keystone ${url.host} is unreachable: ${cause}`, { detail: cause }),
    advice,
  );
}

/** An answer without a token, from Keystone or from whatever stands in its place. */
function rejection(credentials: Credentials, url: URL, { status, body, headers }: Reply): Finding {
  if (status === 407) return unreachable(url, "the proxy answers 407");
  if (status >= 500 || status === 408 || status === 429) {
    // A front end answers 502 and 504 also when Keystone got the request.
    const pauseMs = Math.max(retryAfterMs(headers["retry-after"]), [500, 502, 504].includes(status) ? HOUR_MS : 0);
    return pauseMs > 0
      ? notToBeRepeated(url, `it answers ${status}`, pauseMs)
      : unreachable(url, `it answers ${status}`);
  }
  // The password goes only where the operator has sent it.
  const target = status >= 300 && status < 400 && headers.location && URL.parse(headers.location, url.href);
  if (target) {
    const there = sanitize(target.origin + target.pathname.replace(/\/auth\/tokens\/?$/, ""), 80);
    return advising(
      blocked("InvalidOption", `auth-url: ${url.host} redirects to ${there} (${status})`),
      "set auth-url to that",
    );
  }
  const document = parseJson(body);
  const isKeystone = isMapping(document) && isMapping(document.error);
  // Keystone answers 404 for an application credential that has been deleted.
  const isRefusal = status === 400 || status === 403 || (status === 404 && /application.credential/i.test(body));
  if (status === 401 || (isKeystone && isRefusal)) return refusal(credentials, status, body);
  return advising(
    blocked("InvalidOption", `auth-url: no Keystone v3 API at ${url.host} (it answers ${status})`),
    "correct the URL",
  );
}

function refusal({ login, secretOption }: Credentials, status: number, body: string): Finding {
  const secret = login.password ?? login["application-credential-secret"] ?? "";
  const id = login["application-credential-id"];
  // People swap an application credential's id and its secret, and only the id is hexadecimal.
  const application =
    id && !/^[\da-f]{1,32}$/.test(id) ? "(its id is malformed)" : (id ?? login["application-credential-name"]);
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
    cure: application ? "make a new application credential, as this one may have expired or been deleted" : userCure,
  });
}
