// The migrations, as a part of the server's build.

import path from "node:path";
import type { Migration } from "./apply.ts";

const files = import.meta.glob<string>("../../migrations/*.sql", { query: "?raw", import: "default", eager: true });

export const migrations: Migration[] = Object.entries(files).map(([file, sql]) => ({ name: path.basename(file), sql }));
