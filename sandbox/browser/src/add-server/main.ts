// `add-server`: gives a project that was made from the template a server, a database and accounts.
// Its first argument is the folder of the server kit.

import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../text.ts";
import { editConfigs } from "./configs.ts";
import { addComponents, addFiles, conflicts, LAST_FILE } from "./files.ts";
import { addPackages, addScripts, ownStartScript } from "./manifest.ts";

const USAGE =
  "Usage: add-server\nAdds a server, a database and accounts, and prints a guide. A second run only prints it.";
const TEMPLATE_FILES = ["package.json", "vite.config.ts", "tsconfig.json", "src/App.tsx"];

function obstacle(kit: string): string | undefined {
  const missing = TEMPLATE_FILES.filter((file) => !existsSync(file));
  if (missing.length > 0) {
    return `There is no ${missing.join(" or ")} here. Run this in the root of a React project made from the template.`;
  }
  const start = ownStartScript();
  if (start)
    return `The project has a \`start\` script of its own (${start}). Extend that server, or remove the script.`;
  const taken = conflicts(kit);
  if (taken.length > 0) return `The kit needs these names. Move your files, and run this again: ${taken.join(", ")}`;
  return undefined;
}

/** Gives what the model has to know or do. Each step can be repeated, so a run that failed can be too. */
async function addServer(kit: string): Promise<string[]> {
  if (existsSync(LAST_FILE)) return ["The project already has the server, so nothing was changed."];
  const reason = obstacle(kit);
  if (reason) throw new Error(`Nothing was changed. ${reason}`);
  const notes = [
    ...(await addPackages(kit)),
    ...addScripts(),
    ...editConfigs(kit),
    ...addComponents(kit),
    ...addFiles(kit),
  ];
  return ["Added the server.", ...notes];
}

try {
  const [kit, ...others] = process.argv.slice(2);
  if (!kit || others.length > 0) {
    console.log(USAGE);
  } else {
    console.log(`${(await addServer(kit)).join("\n")}\n\n${readFileSync(path.join(kit, "guide.md"), "utf8").trim()}`);
  }
} catch (error) {
  console.log(messageOf(error));
  process.exitCode = 1;
}
