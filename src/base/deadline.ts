import { setTimeout as sleep } from "node:timers/promises";

/** A point in time by which work must end. */
export class Deadline {
  readonly #end: number;

  constructor(afterMs: number) {
    this.#end = Date.now() + afterMs;
  }

  get remainingMs(): number {
    return Math.max(0, this.#end - Date.now());
  }

  get passed(): boolean {
    return this.remainingMs === 0;
  }

  /** A deadline for one step, which cannot outlast this one. */
  within(ms: number): Deadline {
    return new Deadline(Math.min(ms, this.remainingMs));
  }

  /** An earlier deadline that leaves time for what follows. */
  sparing(ms: number): Deadline {
    return new Deadline(this.remainingMs - ms);
  }

  /** Pauses before another try. Returns false at once if there would be no time for one. */
  async pause(ms: number): Promise<boolean> {
    if (this.remainingMs <= ms) return false;
    await sleep(ms);
    return true;
  }
}
