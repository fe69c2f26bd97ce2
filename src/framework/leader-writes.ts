/**
 * The writes that only the leader may make. Juju fails an action, and replaces its message, if it made such a write
 * and leadership has moved by its end. An action can outlast the leader's lease, so its writes are made last.
 */
export class LeaderWrites {
  readonly #isLeader: () => boolean;
  readonly #isDeferred: boolean;
  readonly #pending: (() => void)[] = [];

  constructor(isLeader: () => boolean, isDeferred: boolean) {
    this.#isLeader = isLeader;
    this.#isDeferred = isDeferred;
  }

  /** A follower's write is a bug in the charm. Left to Juju, it would fail the hook on every retry. */
  make(what: string, write: () => void): void {
    if (!this.#isLeader()) throw new Error(`only the leader may ${what}, so test model.isLeader first`);
    if (this.#isDeferred) this.#pending.push(write);
    else write();
  }

  /** Makes the deferred writes, or drops them if this unit no longer leads. */
  flush(isStillLeader: () => boolean): void {
    const writes = this.#pending.splice(0);
    if (writes.length > 0 && isStillLeader()) for (const write of writes) write();
  }
}
