import { dirname, join } from "node:path";

export function siestaBinary(): string {
  const binary = process.env.SIESTA_BIN;
  if (!binary) throw new Error("Set SIESTA_BIN to the path of the siesta binary.");
  return binary;
}

/** Cargo builds it with the rest of the workspace. */
export const scriptedModelBinary = () => join(dirname(siestaBinary()), "siesta-scripted-model");
