// Adds a line or two to files that the project may have changed, and says what to do where that is not possible.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

interface Edit {
  file: string;
  /** Finds the edit in a file that already has it. */
  done: RegExp;
  /** Finds the place for it, which is `$&` in the replacement. */
  place: RegExp;
  replacement: string;
  byHand: string;
}

const PLUGIN_IMPORT = 'import { server } from "./server/kit/vite-plugin.ts";';
const TEST_PROJECTS =
  'projects: [{ extends: true, test: { name: "client", exclude: ["**/node_modules/**", "e2e/**", "server/**"] } }, "server/vitest.config.ts"],';

const EDITS: Edit[] = [
  {
    file: "vite.config.ts",
    done: /kit\/vite-plugin/,
    place: /\n*export default[^]*?\bplugins: \[/,
    replacement: `\n${PLUGIN_IMPORT}$&server(), `,
    byHand: `add \`${PLUGIN_IMPORT}\`, and \`server()\` to its plugins`,
  },
  {
    file: "vitest.config.ts",
    done: /server\/vitest\.config/,
    place: /\btest: \{(?![^]*\bprojects:)/,
    replacement: `$&\n    ${TEST_PROJECTS}`,
    byHand: `add this under \`test\`: ${TEST_PROJECTS}`,
  },
  ...["e2e", "server"].map((folder) => ({
    file: "tsconfig.json",
    done: new RegExp(`"include":\\s*\\[[^\\]]*"${folder}"`),
    place: /"include":\s*\[[^\]]*"/,
    replacement: `$&, "${folder}"`,
    byHand: `include "${folder}"`,
  })),
];

export function editConfigs(kit: string): string[] {
  const notes = [];
  for (const { file, done, place, replacement, byHand } of EDITS) {
    const text = textOf(file);
    if (done.test(text)) continue;
    if (place.test(text)) writeFileSync(file, text.replace(place, replacement));
    else notes.push(`TO DO: in ${file}, ${byHand}`);
  }
  appendOnce(".gitignore", /^\/?data\/?$/m, "/data/\n");
  appendOnce("README.md", /admin-link/, readFileSync(path.join(kit, "readme-section.md"), "utf8"));
  return notes;
}

function appendOnce(file: string, done: RegExp, addition: string): void {
  const text = textOf(file);
  if (!done.test(text)) writeFileSync(file, text ? `${text.trimEnd()}\n\n${addition}` : addition);
}

export function textOf(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}
