import type { MessageRule } from "../base/explanation.ts";

const ROUTE = "check the route or web-proxy-enable";

/** What any program on gophercloud may end with. The first match wins, so a specific cause stands before a general one. */
export const LOG_LINES: readonly MessageRule[] = [
  [
    /but got 401 instead|Authentication failed/,
    "Keystone refused the credential (401)",
    true,
    "check password and project",
  ],
  [
    /listen tcp \S*:(\d+): bind: address already in use/,
    "port $1 is taken",
    true,
    "stop what listens on it, often another CSI driver",
  ],
  [/(?:unknown flag: -|flag provided but not defined: )(-[\w-]+)/, "it has no flag -$1", true, "check extra-args"],
  [/but got 404 instead.*Application Credential/i, "unknown credential (404)", true, "check application-credential-id"],
  [/but got 403 instead|Request forbidden/, "OpenStack forbids it (403)", true, "give the user a role in the project"],
  [
    /but got 404 instead|Resource not found|no supported version available from endpoint/i,
    "no Keystone v3 at that URL",
    true,
    "check auth-url",
  ],
  [/but got (5\d\d|429) instead/, "OpenStack answers $1", false, "wait for the cloud", "Outage"],
  [
    /service is currently unable to handle the request|Internal Server Error|Bad Gateway|Gateway Timeout/i,
    "OpenStack is unavailable",
    false,
    "wait for the cloud",
    "Outage",
  ],
  [/leaderelection lost|stopped leading/i, "it could not renew its Lease", false, "check the API server", "Outage"],
  // A refusal by RBAC has no URL, and is no outage.
  [
    /"https:\/\/[^/"]+\/api(s|\/v1)\/[^"]*": (?!tls|x509)/,
    "the API server does not answer it",
    false,
    "check the API server",
    "Outage",
  ],
  [
    /exactly one of DomainID or DomainName in a Scope/,
    "project domain missing or doubled",
    true,
    "set project-domain-name",
  ],
  [/exactly one of DomainID or DomainName/, "user domain missing or doubled", true, "set user-domain-name"],
  [/You must provide a password/, "the password is missing", true, "set password"],
  [/certificate signed by unknown authority/, "certificate signed by unknown authority", true, "set endpoint-tls-ca"],
  [
    /x509: certificate is (?:valid for .*, not|not valid for any names, but wanted to match) ([\w.:-]+)/,
    "the certificate is not valid for $1",
    true,
    "check auth-url",
  ],
  [/x509: cannot validate certificate for (\S+)/, "the certificate is not valid for $1", true, "check auth-url"],
  [
    /x509: certificate has expired or is not yet valid/,
    "certificate expired or not yet valid",
    true,
    "renew it or set the clock",
  ],
  [/x509: ([^"]+)/, "bad certificate: $1", true, "check endpoint-tls-ca"],
  [/failed to read and parse \S+ certificate/, "the CA cannot be read", true, "check endpoint-tls-ca"],
  [/server gave HTTP response to HTTPS client/, "Keystone speaks plain HTTP", true, "check auth-url"],
  [
    /"http:\/\/[^"]*": (EOF|.*connection reset|.*malformed HTTP response)/,
    "the server hangs up on plain HTTP",
    false,
    "try https in auth-url",
    "NoRoute",
  ],
  [/lookup ([^\s:]+)(?: on \S+)?: no such host/, "no such host $1", true, "check auth-url and DNS"],
  [/dial tcp: lookup ([^\s:]+)/, "DNS does not answer for $1", false, "check the nodes' DNS", "NoRoute"],
  [
    /dial tcp (\S+): (?:connect: )?(connection refused|no route to host|network is unreachable|i\/o timeout)/,
    "$1: $2",
    false,
    ROUTE,
    "NoRoute",
  ],
  [
    /failed to find (\S+) v\d {2}endpoint for region ([^\s:]+)/,
    "the catalog has no $1 endpoint in $2",
    true,
    "check region",
  ],
  [
    /failed to find (\S+) v\d (\S+) endpoint for region ([^\s:]+)/,
    "the catalog has no $2 $1 endpoint in $3",
    true,
    "check region",
  ],
  [
    /(?:failed to read config|Failed to read OpenStack configuration file|Failed to GetConfigFromFiles): (.*)/,
    "cloud.conf is not valid: $1",
    true,
    "check extra-cloud-conf",
  ],
  [
    /\d:\d{1,6}: (expected section header|string not terminated|unknown escape sequence)/,
    "cloud.conf is not valid: $1",
    true,
    "check extra-cloud-conf",
  ],
];
