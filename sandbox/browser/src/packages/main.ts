// `install-packages`: installs the packages of the project in the current folder. `failure.ts` has its exit codes.

import { existsSync } from "node:fs";
import { messageOf } from "../text.ts";
import { EXIT, exitCodeOf } from "./failure.ts";
import { install } from "./install.ts";
import { Project } from "./project.ts";
import { recoverSwap } from "./swap.ts";

const USAGE =
  "Usage: install-packages\nInstalls the project's packages with its own tool, and changes none of its files.";

async function main(): Promise<number> {
  if (!existsSync("package.json")) {
    console.log("There is no package.json, so there is nothing to install.");
    return EXIT.installed;
  }
  recoverSwap(process.cwd());
  const { tool, stale } = await install(new Project(process.cwd()));
  if (!tool || !stale) {
    console.log(tool ? `Installed with ${tool.name} ${tool.version}.` : "package.json names no packages to install.");
    return EXIT.installed;
  }
  console.log(`${stale.file} does not match package.json. Run \`${tool.name} install\`, which brings it up to date.`);
  for (const mismatch of stale.mismatches) console.log(`error: ${mismatch}`);
  return EXIT.staleLock;
}

try {
  if (process.argv.length > 2) console.log(USAGE);
  else process.exitCode = await main();
} catch (error) {
  process.exitCode = exitCodeOf(error);
  console.log(process.exitCode === EXIT.ownFault ? error : messageOf(error));
}
