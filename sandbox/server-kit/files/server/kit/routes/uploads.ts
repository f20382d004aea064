// /api/uploads: a user's own files.

import { Hono } from "hono";
import * as z from "zod";
import { currentUser } from "../access.ts";
import { valid } from "../errors.ts";
import { deleteUpload, ownUpload, saveUpload, sendUpload } from "../uploads.ts";

export const uploadRoutes = new Hono()
  .post("/", valid("form", z.object({ file: z.instanceof(File, { error: "Choose a file." }) })), async (c) => {
    const { id, name, type, size } = await saveUpload(currentUser(c), c.req.valid("form").file);
    return c.json({ id, name, type, size }, 201);
  })
  .get("/:id", async (c) => {
    const { id } = await ownUpload(currentUser(c), c.req.param("id"));
    return sendUpload(c, id);
  })
  .delete("/:id", async (c) => {
    const { id } = await ownUpload(currentUser(c), c.req.param("id"));
    await deleteUpload(id);
    return c.json({});
  });
