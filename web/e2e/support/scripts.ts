import type { Part, Reply } from "./ScriptedModel";

export const writeApp = (heading: string): Part => ({
  tool: "write_file",
  input: {
    path: "src/App.tsx",
    content: `export default function App() {
  const heading: string = ${heading};
  return (
    <main className="p-8">
      <h1 className="text-2xl">{heading}</h1>
      <p>Route: {location.pathname}</p>
    </main>
  );
}
`,
  },
});

export const run = (command: string, hosts?: string[]): Part => ({ tool: "run_command", input: { command, hosts } });
export const writeFile = (path: string, content: string): Part => ({ tool: "write_file", input: { path, content } });

const CHECKS = ["typecheck", "lint", "build", "test"] as const;

/** The template's checks take seconds, so a job that is not about them empties their scripts in package.json. */
export function keepChecks(...kept: (typeof CHECKS)[number][]): Part {
  const dropped = CHECKS.filter((check) => !kept.includes(check)).join("|");
  return run(`sed -i -E 's/"(${dropped})": ".*"/"\\1": ""/' package.json`);
}

export const DROP_CHECKS = keepChecks();

/** Its heading is on line 4, and line 10 throws when "Count" is pressed. */
export const FRAGILE_APP = `export default function App() {
  return (
    <main className="flex flex-col items-start gap-4 p-8">
      <h1 className="text-2xl">Basket</h1>
      <button type="button" onClick={() => history.pushState(null, "", "/about?tab=2")}>About</button>
      <input aria-label="Note" className="border" />
      <button
        type="button"
        onClick={() => {
          document.title = JSON.parse("null").length;
        }}
      >
        Count
      </button>
    </main>
  );
}
`;

export const FRAGILE_JOB: Reply[] = [[writeFile("src/App.tsx", FRAGILE_APP), DROP_CHECKS], ["The page is written."]];

export const VERIFIED_JOB: Reply[] = [
  ["Writing the page.", writeApp('"Good afternoon"'), DROP_CHECKS],
  ["The page is written."],
];
