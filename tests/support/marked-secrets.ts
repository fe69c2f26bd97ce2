import { options } from "../unit/project/declared.ts";
import { CONTROLLER } from "./objects.ts";

/** In small letters, so that it is also valid wherever a name is, and survives a change of case. */
export const marked = (serial: number) => `zq${serial}xv7markk`;
export const MARK = /xv7mark/i;

export const TEXT_OPTIONS = Object.keys(options).filter((name) => ["string", "secret"].includes(options[name].type));

/** A secret as people type or paste it, into whichever option. */
export const FORMS: ((secret: string) => string)[] = [
  (it) => `password=${it}`,
  (it) => `password: ${it}`,
  (it) => `token: ${it}`,
  (it) => `--token ${it}`,
  (it) => `--token=${it}`,
  (it) => `bot:${it}@host/a`,
  (it) => `https://bot:${it}@host/a:1`,
  (it) => `export OS_PASSWORD='${it}'`,
  (it) => `{"password":"${it}"}`,
  (it) => `{password:${it}}`,
  (it) => `clouds:\n  a:\n    auth:\n      application_credential_secret: ${it}\n`,
  (it) => `[Global]\npassword = ${it}`,
];

const patch = (spec: string) => `[{kind: DaemonSet, metadata: {name: ${CONTROLLER}}, spec: {template: ${spec}}}]`;
const container = (fields: string) => patch(`{spec: {containers: [{name: ${CONTROLLER}, ${fields}}]}}`);

/** A secret inside an option's own syntax. */
export const NESTED: ((secret: string) => Record<string, string>)[] = [
  (it) => ({ "extra-args": `${CONTROLLER}: [--token ${it}]` }),
  (it) => ({ "extra-args": `${CONTROLLER}: [--token, ${it}]` }),
  (it) => ({ "extra-args": `${CONTROLLER}: --token ${it}` }),
  (it) => ({ "extra-args": `${CONTROLLER}: [--anything=${it}]` }),
  (it) => ({ images: `csi-attacher: bot:${it}@host/a:1` }),
  (it) => ({ patches: container(`env: [{name: OS_PASSWORD, value: ${it}}]`) }),
  (it) => ({ patches: container(`env: [{name: ANYTHING, value: ${it}}]`) }),
  (it) => ({ patches: container(`env: [{name: OS_PASSWORD, value: ${it}, valueFrom: {fieldRef: {fieldPath: x}}}]`) }),
  (it) => ({ patches: container(`env: [OS_PASSWORD=${it}]`) }),
  (it) => ({ patches: container(`env: {OS_PASSWORD: ${it}}`) }),
  (it) => ({ patches: patch(`{spec: {containers: [{name: more, image: "a:1", args: [--key, ${it}]}]}}`) }),
  (it) => ({ patches: patch(`{metadata: {annotations: {example.com/token: ${it}}}}`) }),
  (it) => ({ "storage-classes": `[{name: a, parameters: {password: ${it}}}]` }),
  (it) => ({ "storage-classes": `[{name: a, mount-options: [password=${it}]}]` }),
  (it) => ({ "storage-classes": `[{name: a, volume-type: "bot:${it}@host"}]` }),
  (it) => ({ "extra-cloud-conf": `[LoadBalancer]\nsubnet-id = "password=${it}"` }),
  (it) => ({ "extra-cloud-conf": `[LoadBalancer]\ndefault-tls-container-ref = https://bot:${it}@host/` }),
];

/** Each form in each option, each with a secret of its own, since one that has been seen stays masked. */
export const CASES = [
  ...TEXT_OPTIONS.flatMap((name) => FORMS.map((form) => (it: string) => ({ [name]: form(it) }))),
  ...NESTED,
].map((make, index) => make(marked(index)));
