/** Like `Promise.all`, but it leaves nothing running, and fails with the first in order, not the first in time. */
export async function settleAll<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
