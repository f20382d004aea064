import { expect, test } from "vitest";
import { describeTool } from "./tools";

const verbOf = (command: string) => describeTool("run_command", { command }).verb;

test.each([
  "browse",
  "browse 'goto /'",
  "browse<<'EOF'\ngoto /\nEOF",
  "npm run build && browse 'goto /'",
  "cd app\n  browse",
  "echo 'goto /' | timeout 20 browse",
  "DEBUG=1 browse",
])("%j uses the app in a browser", (command) => expect(verbOf(command)).toBe("Use the app in a browser"));

test.each(["grep browse src", "browserslist", "cat src/browse.ts", "mkdir src/browse", "browse-all"])(
  "%j is an ordinary command",
  (command) => expect(verbOf(command)).toBe("Run"),
);
