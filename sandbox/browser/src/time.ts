// Waiting with a limit.

export const TIMED_OUT = Symbol("timed out");

/** The work itself goes on after the limit, and a later rejection of it is dropped. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T | typeof TIMED_OUT> {
  const limit = Promise.withResolvers<typeof TIMED_OUT>();
  const timer = setTimeout(limit.resolve, ms, TIMED_OUT);
  try {
    return await Promise.race([work, limit.promise]);
  } finally {
    clearTimeout(timer);
  }
}
