import { shellWord } from "../../../src/base/text.ts";

/** Holds each character that a shell, YAML or cloud.conf treats specially. */
export const AWKWARD_PASSWORD = `ab$c#1;x "q" 'y' \\n %s: é`;

export const FACTS = {
  url: "https://127.0.0.1:1/v3",
  username: "k8s",
  password: AWKWARD_PASSWORD,
  userId: "00420042004200420042004200420042",
  projectId: "01234567890123456789012345678901",
  credential: { id: "12345678901234567890123456789e10", name: "cluster", secret: "Zx-9_application-secret" },
};

export const wrapped = (text: string) => `${Buffer.from(text).toString("base64").replace(/.{76}/g, "$&\n")}\n`;

interface Form {
  /** The value of `credentials`. */
  file: string;
  /** What the file lacks. */
  options?: Record<string, string>;
  /** The [Global] section that must come of it. */
  global: Record<string, string>;
}

/** One login in each form that operators hold. The project is `kubernetes`, in the domain `Default`. */
export function forms({ url, username, password, userId, projectId, credential } = FACTS): Record<string, Form> {
  const quoted = JSON.stringify(password);
  const place = { "auth-url": url, region: "RegionOne" };
  const user = { ...place, username, password, "user-domain-name": "Default" };
  const byName = { ...user, "tenant-name": "kubernetes", "tenant-domain-name": "Default" };
  const byId = { ...user, "tenant-id": projectId, "tenant-name": "kubernetes" };
  const secret = { "application-credential-secret": credential.secret };
  const application = { ...place, "application-credential-id": credential.id, ...secret };
  const attributes = { username, password, "tenant-name": "kubernetes", "tenant-id": "", "domain-name": "Default" };
  const flat = { ...user, "project-name": "kubernetes", "project-domain-name": "Default", version: 3 };
  return {
    "Horizon's clouds.yaml": {
      file: `# Downloaded from the dashboard, so it has no password.
clouds:
  openstack:
    auth:
      auth_url: ${url}
      username: "${username}"
      project_id: ${projectId}
      project_name: "kubernetes"
      user_domain_name: "Default"
    regions:
    - RegionOne
    interface: "public"
    identity_api_version: 3
`,
      options: { password },
      global: { ...byId, "os-endpoint-type": "public" },
    },
    "a hand-kept clouds.yaml": {
      file: `clouds:
  staging: &staging
    region_name: RegionOne
    auth: {auth_url: "https://127.0.0.1:2", username: other, password: 0123}
  production:
    <<: *staging
    interface: internal
    verify: false
    cacert: /home/me/ca.pem
    auth:
      auth_url: ${url}
      username: ${username}
      password: ${quoted}
      project_name: kubernetes
      user_domain_name: Default
      project_domain_id: default
      project_domain_name: Default
`,
      options: { cloud: "production" },
      global: {
        ...user,
        "tenant-name": "kubernetes",
        "tenant-domain-id": "default",
        "os-endpoint-type": "internal",
        "tls-insecure": "true",
      },
    },
    "Horizon's openrc": {
      file: `#!/usr/bin/env bash
# The cloud's "Identity" API; it's version 3.
export OS_AUTH_URL=${url}
export OS_PROJECT_ID=${projectId}
export OS_PROJECT_NAME="kubernetes"
export OS_USER_DOMAIN_NAME="Default"
if [ -z "$OS_USER_DOMAIN_NAME" ]; then unset OS_USER_DOMAIN_NAME; fi
export OS_PROJECT_DOMAIN_ID="default"
if [ -z "$OS_PROJECT_DOMAIN_ID" ]; then unset OS_PROJECT_DOMAIN_ID; fi
unset OS_TENANT_ID
export OS_USERNAME="${username}"
echo "Password of $OS_USERNAME for $OS_PROJECT_NAME: "
read -sr OS_PASSWORD_INPUT
export OS_PASSWORD=$OS_PASSWORD_INPUT
export OS_REGION_NAME="RegionOne"
if [ -z "$OS_REGION_NAME" ]; then unset OS_REGION_NAME; fi
export OS_INTERFACE=public
export OS_IDENTITY_API_VERSION=3
`,
      options: { password },
      global: { ...byId, "tenant-domain-id": "default", "os-endpoint-type": "public" },
    },
    "a hand-kept openrc": {
      file: `for key in $(set | awk -F= '/^OS_/ {print $1}'); do unset "$key"; done
DOMAIN=Default
export OS_AUTH_URL=${url} OS_REGION_NAME=RegionOne
export OS_USERNAME=${username}
export OS_PASSWORD=${shellWord(password)}
export OS_TENANT_NAME=kubernetes
export OS_USER_DOMAIN_NAME=$DOMAIN
export OS_PROJECT_DOMAIN_NAME="\${DOMAIN}"
`,
      global: byName,
    },
    "an application credential's clouds.yaml": {
      file: `clouds:
  openstack:
    auth:
      auth_url: ${url}
      application_credential_id: "${credential.id}"
      application_credential_secret: "${credential.secret}"
    region_name: "RegionOne"
    auth_type: "v3applicationcredential"
`,
      global: application,
    },
    "an application credential's openrc": {
      file: `export OS_AUTH_TYPE=v3applicationcredential
export OS_AUTH_URL=${url}
export OS_REGION_NAME="RegionOne"
export OS_APPLICATION_CREDENTIAL_ID=${credential.id}
export OS_APPLICATION_CREDENTIAL_SECRET=${credential.secret}
`,
      global: application,
    },
    "an application credential by name": {
      file: `clouds:
  openstack:
    auth_type: v3applicationcredential
    region_name: RegionOne
    auth:
      auth_url: ${url}
      user_id: ${userId}
      project_name: kubernetes
      application_credential_name: ${credential.name}
      application_credential_secret: ${credential.secret}
`,
      global: { ...place, "user-id": userId, "application-credential-name": credential.name, ...secret },
    },
    "Juju's credentials.yaml": {
      file: `credentials:
  aws:
    me: {auth-type: access-key, access-key: AK, secret-key: SK}
  mystack:
    default-region: RegionOne
    me:
      auth-type: userpass
      username: ${username}
      password: ${quoted}
      tenant-name: kubernetes
      tenant-id: ""
      domain-name: ""
      user-domain-name: Default
      project-domain-name: Default
      version: "3"
`,
      options: { "auth-url": url },
      global: byName,
    },
    "credential-get's JSON": {
      file: `${JSON.stringify({ type: "openstack", endpoint: url, region: "RegionOne", credential: { "auth-type": "userpass", attrs: attributes } }, null, 2)}\n`,
      global: byName,
    },
    "credential-get's YAML": {
      file: `type: openstack
endpoint: ${url}
region: RegionOne
credential:
  auth-type: userpass
  attributes: ${JSON.stringify(attributes)}
`,
      global: byName,
    },
    "the old JSON": { file: `${JSON.stringify(flat, null, 2)}\n`, global: byName },
    "a cloud.conf": {
      file: `; Copied from a node.
[Global]
auth-url = ${url}
region = RegionOne
username = ${username}
password = ${quoted}
tenant-name = kubernetes
domain-name = Default
os-endpoint-type = internalURL
`,
      global: { ...byName, "os-endpoint-type": "internal" },
    },
  };
}
