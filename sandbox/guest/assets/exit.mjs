/**
 * The guest shows what was printed as the reason, and starts the launcher again.
 * @param {unknown} error
 * @returns {never}
 */
export function exitWith(error) {
  console.error(error instanceof Error ? (error.stack ?? error.message) : error);
  process.exit(1);
}

/** The guest takes this for no crash, and starts the launcher again at once. */
const CODE_CHANGED = 75;

/**
 * @param {string} reason
 * @returns {never}
 */
export function restartBecause(reason) {
  console.log(`${reason} Starting again.`);
  process.exit(CODE_CHANGED);
}
