import { configDefaults, defineConfig } from "vitest/config";

export default defineConfig({
  resolve: { tsconfigPaths: true },
  test: {
    environment: "happy-dom",
    exclude: [...configDefaults.exclude, "e2e/**"],
    setupFiles: "./src/test-setup.ts",
    // These are hints on speed, printed after every run.
    experimental: { diagnostics: false },
  },
});
