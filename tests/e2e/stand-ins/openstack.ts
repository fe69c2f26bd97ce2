import { readFileSync } from "node:fs";
import { request as http, type IncomingMessage } from "node:http";
import { request as https } from "node:https";
import { text } from "node:stream/consumers";
import type { Json } from "../../support/cluster/api.ts";
import { parseCloudConf } from "../../support/credentials/gcfg.ts";

export type Session = Awaited<ReturnType<typeof logIn>>;

export const readCloudConf = (path: string): Json => parseCloudConf(readFileSync(path, "utf8"));

/** Failures are worded as gophercloud and Go word them. */
async function send(global: Json, method: string, url: string, body?: Json, token?: string) {
  const ca = global["ca-file"] && readFileSync(global["ca-file"]);
  const headers = {
    "content-type": "application/json",
    accept: "application/json",
    ...(token && { "x-auth-token": token }),
  };
  const options = { method, headers, ca, rejectUnauthorized: global["tls-insecure"] !== "true" };
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    (url.startsWith("https:") ? https : http)(url, options, resolve)
      .on("error", reject)
      .end(body && JSON.stringify(body));
  }).catch(({ code, message }) => {
    const untrusted =
      /CERT|VERIFY/.test(code) && "tls: failed to verify certificate: x509: certificate signed by unknown authority";
    const refused = code === "ECONNREFUSED" && `dial tcp ${new URL(url).host}: connect: connection refused`;
    throw new Error(
      `${method[0]}${method.slice(1).toLowerCase()} "${url}": ${untrusted || refused || (code === "ECONNRESET" ? "EOF" : message)}`,
    );
  });
  const content = await text(answer);
  if (Number(answer.statusCode) >= 400)
    throw new Error(
      `Expected HTTP response code [201 202] when accessing [${method} ${url}], but got ${answer.statusCode} instead: ${content.trim()}`,
    );
  return { headers: answer.headers, body: content && JSON.parse(content) };
}

/** With an application credential's id, or a password and names, which is all that the tests give. */
function authOf(global: Json) {
  const { "application-credential-id": id, "application-credential-secret": secret } = global;
  if (id) return { identity: { methods: ["application_credential"], application_credential: { id, secret } } };
  const user = { name: global.username, password: global.password, domain: { name: global["user-domain-name"] } };
  const project = { name: global["tenant-name"], domain: { name: global["tenant-domain-name"] } };
  return { identity: { methods: ["password"], password: { user } }, scope: { project } };
}

export async function logIn({ Global: global }: Json) {
  const auth = authOf(global);
  const { headers, body } = await send(global, "POST", `${global["auth-url"]}/auth/tokens`, { auth });
  const endpoint = (type: string): string => {
    const endpoints = body.token.catalog.find((service: Json) => service.type === type)?.endpoints ?? [];
    const found = endpoints.find((it: Json) => it.region_id === global.region && it.interface === "public");
    if (!found) throw new Error("No suitable endpoint could be found in the service catalog.");
    return found.url;
  };
  const call = async (type: string, method: string, path: string, content?: Json) =>
    (await send(global, method, endpoint(type) + path, content, String(headers["x-subject-token"]))).body;
  return { endpoint, call };
}
