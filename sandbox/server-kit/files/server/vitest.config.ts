import { defineProject } from "vitest/config";

export default defineProject({
  resolve: { tsconfigPaths: true },
  // Hashing a password is slow on purpose, and more so on a busy machine.
  test: { name: "server", environment: "node", setupFiles: "./kit/test-setup.ts", testTimeout: 30_000 },
});
