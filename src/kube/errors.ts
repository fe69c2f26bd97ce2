import { blocked, type Finding, Problem, waiting } from "../base/finding.ts";
import { type Reply, transportFault } from "../base/http.ts";
import { isMapping, parseJson } from "../base/json.ts";
import { cite } from "../base/redact.ts";
import { admissionRefusal } from "../health/admission.ts";

/** The body of an API error. */
export interface ApiStatus {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: { readonly causes?: readonly { readonly message?: string; readonly field?: string }[] };
}

export class KubeError extends Problem {
  /** Without a code, no answer came. */
  readonly status: ApiStatus;

  constructor(finding: Finding, status: ApiStatus = {}) {
    super(finding);
    this.status = status;
  }

  /** The server is there and turned this one request down. */
  get isRefusal(): boolean {
    return this.finding.reason === "ApiRefused";
  }
}

export function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof KubeError && codes.includes(error.status.code ?? 0);
}

export function transportError(error: unknown, host: string, source: string): KubeError {
  const { cause, certificate } = transportFault(error);
  if (certificate)
    return new KubeError(
      blocked("ApiCertificate", `API server ${host}: ${cause}; check the CA and address in ${source}`),
    );
  return new KubeError(waiting("ApiUnreachable", `API server ${host} is unreachable: ${cite(cause)}`));
}

export function replyError(
  { status: code, body }: Pick<Reply, "status" | "body">,
  host: string,
  source: string,
): KubeError {
  const parsed = parseJson(body);
  const status: ApiStatus = { ...(isMapping(parsed) ? parsed : {}), code };
  const message = String(status.message ?? "");
  const refusal = admissionRefusal(message);
  if (code === 401) {
    return new KubeError(
      blocked("ApiUnauthorized", `${source}: the API server refused our login (401); renew it`),
      status,
    );
  }
  // A webhook that cannot be called makes the server answer 500.
  if (!refusal && (code === 429 || code >= 500 || code < 300)) {
    const cause =
      code < 300 ? "its answer is not Kubernetes JSON" : `it answers ${code}${message && ` (${cite(message, 80)})`}`;
    return new KubeError(waiting("ApiUnreachable", `API server ${host} is unavailable: ${cause}`), status);
  }
  const passing = refusal ? !refusal.lasting : code === 409 || code === 410;
  const cause = refusal?.cause ?? (cite(message) || `status ${code}`);
  return new KubeError(
    (passing ? waiting : blocked)("ApiRefused", `${cause} (${code})`, { events: [cite(message, 500)] }),
    status,
  );
}
