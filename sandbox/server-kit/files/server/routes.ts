// The app's own routes, under /api. They have to be one chain, for their types to reach the pages.

import { Hono } from "hono";

export const routes = new Hono();
