import { blocked, type Finding, FindingError, waiting } from "../base/finding.ts";
import { type Reply, transportFault } from "../base/http.ts";
import { isMapping, parseJson } from "../base/json.ts";
import { sanitize } from "../base/redact.ts";
import { admissionRefusal } from "./admission.ts";

/** The server answers 500 to an apply that does not fit its schema, and when a webhook's answer is of no use. */
const REFUSED_WITH_500 = /failed to create typed (patch|live) object|quantities must match|webhook/;

/** The body of an API error. */
interface ApiStatus {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: { readonly causes?: readonly { readonly message?: string; readonly field?: string }[] };
}

export class KubeError extends FindingError {
  /** Without a code, no answer came. */
  readonly status: ApiStatus;
  /** How long the server asked us to stay away. */
  readonly retryAfterMs: number;

  constructor(finding: Finding, status: ApiStatus = {}, retryAfterMs = 0) {
    super(finding);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

/** The server is there and turned this one request down. */
export function isRefusal(error: unknown): error is KubeError {
  return error instanceof KubeError && error.finding.reason === "ApiRefused";
}

export function isTimeout(error: unknown): error is KubeError {
  return error instanceof KubeError && (error.finding.cause === "Timeout" || error.status.code === 504);
}

/** A webhook or a policy may choose any code, so theirs says nothing about the object or our login. */
export function hasCode(error: unknown, ...codes: number[]): boolean {
  if (!(error instanceof KubeError)) return false;
  const { code = 0, message = "" } = error.status;
  return codes.includes(code) && (code === 403 || !admissionRefusal(message));
}

export function transportError(error: unknown, host: string, source: string): KubeError {
  const { cause, code, certificate } = transportFault(error);
  return new KubeError(
    certificate
      ? blocked("ApiCertificate", `API server ${host}: ${cause}; check the CA and address in ${source}`)
      : waiting("ApiUnreachable", `API server ${host} is unreachable: ${sanitize(cause)}`, {
          cause: code === "ETIMEDOUT" ? "Timeout" : undefined,
        }),
  );
}

export function replyError(
  { status: code, body, headers }: Pick<Reply, "status" | "body"> & Partial<Reply>,
  host: string,
  source: string,
): KubeError {
  const parsed = parseJson(body);
  const fields = isMapping(parsed) ? parsed : {};
  const message = typeof fields.message === "string" ? fields.message : "";
  const retryAfterMs = 1000 * (Number(headers?.["retry-after"]) || 0);
  return new KubeError(findingOf(code, message, host, source), { ...fields, code, message }, retryAfterMs);
}

function findingOf(code: number, message: string, host: string, source: string): Finding {
  const refused = (lasting: boolean, cause: string, cure?: string): Finding =>
    (lasting ? blocked : waiting)("ApiRefused", `${cause} (${code})`, { cure, events: [sanitize(message, 500)] });
  const unavailable = (cause: string): Finding =>
    waiting("ApiUnreachable", `API server ${host} is unavailable: ${cause}`);

  const known = admissionRefusal(message);
  if (known) {
    const cure = known.code === "RbacDenied" ? `give the user of ${source} that right` : undefined;
    return refused(known.lasting, known.cause, cure);
  }
  if (code === 500 && REFUSED_WITH_500.test(message)) return refused(true, sanitize(message));
  if (code === 401) return blocked("ApiUnauthorized", `${source}: the API server refused our login (401); renew it`);
  if (code < 300) return unavailable("its answer is not Kubernetes JSON");
  if (code === 408 || code === 429 || code >= 500)
    return unavailable(`it answers ${code}${message && ` (${sanitize(message, 80)})`}`);
  if (!message) return refused(true, `${host} does not answer like Kubernetes`, `check the address in ${source}`);
  return refused(code !== 409 && code !== 410, sanitize(message));
}

/** Whether the finding comes from a request that failed. */
export function isApiFault({ reason }: Finding): boolean {
  return ["ApiUnauthorized", "ApiCertificate", "ApiRefused", "ApiUnreachable"].includes(reason);
}

/** For `catch`: turns these answers of the server into undefined. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}
