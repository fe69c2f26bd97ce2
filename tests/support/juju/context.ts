import type { Json } from "../cluster/api.ts";
import type { Bag, Relation } from "./relation.ts";
import type { Secret } from "./secret.ts";
import type { Unit } from "./unit.ts";

export interface Hook {
  name: string;
  relation?: Relation;
  remoteUnit?: string;
  departingUnit?: string;
  broken?: boolean;
  secret?: Secret;
  revision?: number;
  /** The agent's own bookkeeping, before the hook and after its success. */
  before?: () => void;
  after?: () => void;
}

export interface Action {
  name: string;
  id: number;
  params: Json;
  results: Json;
  logs: string[];
  failure?: string;
  onLog?: (line: string) => void;
}

/** What one hook, action or juju-exec sees, and the writes that it has not yet committed. */
export class Context {
  readonly unit: Unit;
  readonly hook?: Hook;
  readonly action?: Action;
  readonly id: string;
  readonly name: string;
  readonly state: Bag;
  /** Secrets that this context has added, or given new content. */
  readonly secretDrafts = new Map<Secret, Bag>();
  changedState = false;
  #commits: (() => void)[] = [];
  #seen = new Map<string, Json>();
  #deposed = false;

  constructor(unit: Unit, { hook, action }: { hook?: Hook; action?: Action }) {
    this.unit = unit;
    this.hook = hook;
    this.action = action;
    this.name = hook?.name ?? action?.name ?? "juju-exec";
    this.id = `${unit.name}-${this.name}-${unit.app.juju.nextId("context")}`;
    this.state = { ...unit.state };
  }

  get app() {
    return this.unit.app;
  }

  get juju() {
    return this.unit.app.juju;
  }

  /** Once false, false for good. */
  get isLeader() {
    this.#deposed ||= !this.unit.isLeader;
    return !this.#deposed;
  }

  /** Juju reads some things once per context, however long it runs. */
  once<T>(key: string, read: () => T): T {
    if (!this.#seen.has(key)) this.#seen.set(key, read());
    return this.#seen.get(key);
  }

  onCommit(write: () => void, needsLeader = false) {
    if (needsLeader) this.#commits.unshift(() => this.#checkLeader());
    this.#commits.push(write);
  }

  commit() {
    const size = Buffer.byteLength(JSON.stringify(this.state));
    if (size > 2 ** 21) throw new Error(`max allowed size (${2 ** 21}) exceeded`);
    if (this.juju.isJuju4 && this.changedState && Object.keys(this.state).length === 0)
      throw new Error("setting unit state: cannot insert an empty slice");
    for (const write of this.#commits) write();
  }

  get environment(): Bag {
    const { unit, juju, hook, action } = this;
    const { relation, secret } = hook ?? {};
    return {
      PATH: juju.tools.path,
      LANG: "C.UTF-8",
      TERM: "tmux-256color",
      DEBIAN_FRONTEND: "noninteractive",
      APT_LISTCHANGES_FRONTEND: "none",
      CHARM_DIR: unit.charmDir,
      JUJU_CHARM_DIR: unit.charmDir,
      JUJU_CONTEXT_ID: this.id,
      JUJU_UNIT_NAME: unit.name,
      JUJU_MODEL_NAME: juju.model,
      JUJU_MODEL_UUID: juju.uuid,
      JUJU_VERSION: juju.version,
      JUJU_AGENT_SOCKET_ADDRESS: `127.0.0.1:${juju.tools.port}`,
      JUJU_AGENT_SOCKET_NETWORK: "tcp",
      JUJU_API_ADDRESSES: "127.0.0.1:17070",
      JUJU_MACHINE_ID: unit.machine,
      JUJU_HOOK_NAME: hook?.name ?? "",
      JUJU_PRINCIPAL_UNIT: "",
      JUJU_AVAILABILITY_ZONE: "",
      CLOUD_API_VERSION: "",
      JUJU_CHARM_HTTP_PROXY: juju.proxy.http ?? "",
      JUJU_CHARM_HTTPS_PROXY: juju.proxy.https ?? "",
      JUJU_CHARM_FTP_PROXY: "",
      JUJU_CHARM_NO_PROXY: juju.proxy.no ?? "",
      ...(hook && { JUJU_DISPATCH_PATH: `hooks/${hook.name}` }),
      ...(relation && {
        JUJU_RELATION: relation.endpoint,
        JUJU_RELATION_ID: relation.key,
        JUJU_REMOTE_APP: hook?.broken ? "" : relation.remoteApp,
        JUJU_REMOTE_UNIT: hook?.remoteUnit ?? "",
      }),
      ...(hook?.departingUnit && { JUJU_DEPARTING_UNIT: hook.departingUnit }),
      ...(secret && {
        JUJU_SECRET_ID: juju.uriOf(secret),
        JUJU_SECRET_LABEL: secret.readers.get(unit.name)?.label ?? "",
      }),
      ...(hook?.revision && { JUJU_SECRET_REVISION: `${hook.revision}` }),
      ...(action && {
        JUJU_DISPATCH_PATH: `actions/${action.name}`,
        JUJU_ACTION_NAME: action.name,
        JUJU_ACTION_UUID: String(action.id),
        JUJU_ACTION_TAG: `action-${action.id}`,
      }),
      ...juju.env,
    };
  }

  #checkLeader() {
    if (!this.unit.isLeader) throw new Error(`"${this.unit.name}" is not leader of "${this.app.name}"`);
  }
}
