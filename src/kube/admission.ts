import { type Explanation, explainBy, type MessageRule } from "../base/explanation.ts";

const REFUSALS: readonly MessageRule[] = [
  [/exceeded quota: ([^,\s]+)/, "quota $1 is exceeded", true],
  [/failed quota: ([^:\s]+): (.*)/s, "quota $1 refuses it: $2", true],
  [/violates PodSecurity "([^"]+)"/, "PodSecurity $1 forbids it", true],
  [/admission webhook "([^"]+)" denied the request:? ?(.*)/s, "webhook $1 denied it: $2", true],
  [/ValidatingAdmissionPolicy '([^']+)'.*denied request: (.*)/s, "policy $1 denied it: $2", true],
  [/failed calling webhook "([^"]+)".*x509: /s, "webhook $1 has a bad certificate", false, undefined, "Outage"],
  [/failed calling webhook "([^"]+)"/, "webhook $1 is unreachable", false, undefined, "Outage"],
  [/serviceaccount "([^"]+)" not found/, "service account $1 is missing", false],
  [
    /privileged: Forbidden: disallowed by cluster policy/,
    "the cluster forbids privileged pods (allow-privileged)",
    true,
  ],
  [
    /is forbidden: User "[^"]*" cannot (\w+) resource "([^"]+)"/,
    "RBAC does not let us $1 $2",
    true,
    undefined,
    "RbacDenied",
  ],
  [
    /attempting to grant RBAC permissions not currently held/,
    "RBAC does not let us grant these rights",
    true,
    undefined,
    "RbacDenied",
  ],
];

/** Why the API server turned an object down, in few words. Undefined for a message of no known kind. */
export function admissionRefusal(message: string): Explanation | undefined {
  return explainBy(REFUSALS, message);
}
