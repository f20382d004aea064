import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react(), tailwindcss()],
  resolve: { tsconfigPaths: true },
  // `vite preview` serves only the build, so it may answer under any name.
  preview: {
    host: process.env.HOST || "0.0.0.0",
    port: Number(process.env.PORT || 3000),
    allowedHosts: true,
    strictPort: true,
  },
});
