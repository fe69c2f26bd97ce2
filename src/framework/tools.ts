import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { complaint, isMapping, type Mapping, parseJson, type Validator } from "../base/json.ts";
import { maskValues, spellingsOf } from "../base/redact.ts";
import { argument, inBatches } from "./arguments.ts";
import {
  type CloudSpec,
  type GoalState,
  isCloudSpec,
  isDatabag,
  isGoalState,
  isNetwork,
  type Network,
} from "./generated/schemas.ts";
import { HookToolError, type Runner } from "./runner.ts";
import type { Status } from "./status.ts";

export type Databag = Readonly<Record<string, string>>;
export type LogLevel = "DEBUG" | "INFO" | "WARNING" | "ERROR";
export type SecretRef = { readonly uri: string } | { readonly label: string };

const isBoolean = (value: unknown): value is boolean => typeof value === "boolean";
const isString = (value: unknown): value is string => typeof value === "string";
const isStrings = (value: unknown): value is string[] => Array.isArray(value) && value.every(isString);
const flag = (name: string, on: boolean): string[] => (on ? [name] : []);

/** One thin, typed method per hook tool. Data goes by stdin or a private file, and free text after `--`. */
export class HookTools {
  readonly #run: Runner;
  readonly #masked: string[] = [];

  constructor(run: Runner) {
    this.#run = run;
  }

  /** From now on, no status, log line or action's output shows this value. */
  mask(secret: string): void {
    this.#masked.push(...spellingsOf(secret));
  }

  /** Any tool, for those that have no method here. */
  call(tool: string, args: readonly string[], input?: string): string {
    return this.#run(tool, args, input);
  }

  configGet(): Mapping {
    return this.#read("config-get", [], isMapping, {});
  }

  isLeader(): boolean {
    return this.#read("is-leader", [], isBoolean);
  }

  goalState(): GoalState {
    return this.#read("goal-state", [], isGoalState);
  }

  credentialGet(): CloudSpec {
    return this.#read("credential-get", [], isCloudSpec);
  }

  networkGet(endpoint: string): Network {
    return this.#read("network-get", [endpoint], isNetwork);
  }

  openedPorts(): string[] {
    return this.#read("opened-ports", [], isStrings, []);
  }

  openPort(port: string): void {
    this.#run("open-port", [port]);
  }

  closePort(port: string): void {
    this.#run("close-port", [port]);
  }

  relationIds(endpoint: string): string[] {
    return this.#read("relation-ids", [endpoint], isStrings, []);
  }

  relationList(id: string): string[] {
    return this.#read("relation-list", ["-r", id], isStrings, []);
  }

  relationApplication(id: string): string {
    return this.#read("relation-list", ["-r", id, "--app"], isString);
  }

  /** `owner` is a unit (`db/0`) or an application (`db`). */
  relationGet(id: string, owner: string): Databag {
    return this.#read("relation-get", ["-r", id, ...flag("--app", !owner.includes("/")), "-", owner], isDatabag, {});
  }

  /** An empty value deletes its key. */
  relationSet(id: string, scope: "unit" | "application", changes: Databag): void {
    this.#run("relation-set", ["-r", id, ...flag("--app", scope === "application"), "--file", "-"], toYaml(changes));
  }

  stateGet(): Databag {
    return this.#read("state-get", [], isDatabag, {});
  }

  stateSet(changes: Databag): void {
    this.#run("state-set", ["--file", "-"], toYaml(changes));
  }

  stateDelete(key: string): void {
    this.#run("state-delete", ["--", key]);
  }

  /** Reads a secret. Without `peek` or `refresh`, Juju keeps returning the revision that this unit first read. */
  secretGet(secret: SecretRef, mode: "peek" | "refresh"): Databag {
    const which = "uri" in secret ? [secret.uri] : ["--label", secret.label];
    return this.#read("secret-get", [...which, `--${mode}`], isDatabag);
  }

  secretId(label: string): string | undefined {
    return Object.keys(this.#read("secret-info-get", ["--label", label], isMapping))[0];
  }

  secretInfo(uri: string): Mapping {
    return this.#read("secret-info-get", [uri], isMapping);
  }

  secretAdd(label: string, content: Databag): void {
    this.#withSecretFiles("secret-add", ["--owner", "application", "--label", label], content);
  }

  secretSet(id: string, content: Databag): void {
    this.#withSecretFiles("secret-set", [id], content);
  }

  secretGrant(uri: string, relationId: string): void {
    this.#run("secret-grant", [uri, "-r", relationId]);
  }

  secretRemove(uri: string, revision: number): void {
    this.#run("secret-remove", [uri, "--revision", `${revision}`]);
  }

  statusSet({ name, message }: Status, scope: "unit" | "application"): void {
    this.#run("status-set", [...flag("--application", scope === "application"), name, "--", this.#shown(message)]);
  }

  applicationVersionSet(version: string): void {
    this.#run("application-version-set", ["--", this.#shown(version)]);
  }

  jujuLog(level: LogLevel, text: string): void {
    this.#run("juju-log", ["-l", level, "--", this.#shown(text)]);
  }

  actionGet(): Mapping {
    return this.#read("action-get", [], isMapping, {});
  }

  actionSet(results: Databag): void {
    const pairs = Object.entries(results).map(([key, value]) => argument(`${key}=${maskValues(value, this.#masked)}`));
    for (const batch of inBatches(pairs)) this.#run("action-set", batch);
  }

  actionLog(text: string): void {
    this.#run("action-log", ["--", this.#shown(text)]);
  }

  actionFail(message: string): void {
    this.#run("action-fail", ["--", this.#shown(message)]);
  }

  #shown(text: string): string {
    return argument(maskValues(text, this.#masked));
  }

  /** `empty` stands in for the `null` that several tools print when they have nothing. */
  #read<T>(tool: string, args: readonly string[], isValid: Validator<T>, empty?: T): T {
    const output = parseJson(this.#run(tool, ["--format=json", ...args]));
    const value = output === null ? empty : output;
    if (isValid(value)) return value;
    throw new HookToolError(tool, `unexpected output: ${complaint(isValid)}`);
  }

  #withSecretFiles(tool: string, args: readonly string[], content: Databag): void {
    // The secret tools read no stdin, and argv is public.
    const folder = mkdtempSync(join(tmpdir(), "charm-secret-"));
    try {
      const file = join(folder, "content.json");
      writeFileSync(file, JSON.stringify(content), { mode: 0o600 });
      this.#run(tool, [...args, "--file", file]);
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}

/** Juju reads this input as YAML, which refuses half a surrogate pair and refuses or folds a few characters that JSON leaves bare. */
function toYaml(bag: Databag): string {
  const json = JSON.stringify(bag, (_, value: unknown) => (isString(value) ? value.toWellFormed() : value));
  return json.replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
