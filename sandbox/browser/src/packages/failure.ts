// The ways in which an install ends, sorted by who can act.

/** Siesta's checks depend on these numbers. */
export const EXIT = { installed: 0, projectFailed: 1, staleLock: 3, ownFault: 70, registryDown: 75 } as const;

/** The project has to change. */
export class ProjectFailure extends Error {}

/** Nothing has to change, and a later try may work. */
export class RegistryDown extends Error {
  constructor(cause: string) {
    super(`The npm registry does not answer (${cause}).`);
  }
}

export function exitCodeOf(error: unknown): number {
  if (error instanceof ProjectFailure) return EXIT.projectFailed;
  return error instanceof RegistryDown ? EXIT.registryDown : EXIT.ownFault;
}
