// Files that users upload. Each is kept in DATA_DIR/uploads under a random name, and described in the `uploads` table.

import { randomUUID } from "node:crypto";
import { open, rm } from "node:fs/promises";
import path from "node:path";
import { Readable } from "node:stream";
import { eq, sum } from "drizzle-orm";
import type { Context } from "hono";
import { db } from "./database.ts";
import { DATA_DIR } from "./env.ts";
import { refuse } from "./errors.ts";
import { writeDurably } from "./files.ts";
import { type Upload, type User, uploads } from "./tables.ts";

export const MAX_UPLOAD_MEGABYTES = 10;
/** Anyone can sign up, and one account must not be able to fill the disk. Admins have no such limit. */
const MAX_MEGABYTES_PER_USER = 200;
const MEGABYTE = 2 ** 20;
/** These can hold no script. Any other file, an SVG too, is served as a download. */
const SHOWN_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/avif"];
const MISSING = "There is no such file.";

const fileOf = (id: string) => path.join(DATA_DIR, "uploads", id);
const find = (id: string) => db.select().from(uploads).where(eq(uploads.id, id)).get();

export async function saveUpload(owner: User, file: File): Promise<Upload> {
  const { name, type, size } = file;
  if (size > MAX_UPLOAD_MEGABYTES * MEGABYTE) refuse(413, `A file can be at most ${MAX_UPLOAD_MEGABYTES} MB.`);
  const upload = {
    id: randomUUID(),
    ownerId: owner.id,
    name: name.slice(-200).toWellFormed(),
    type,
    size,
    createdAt: new Date(),
  };
  // The file comes first, so that a crash leaves no row without one.
  await writeDurably(fileOf(upload.id), await file.bytes());
  try {
    await db.transaction(async (tx) => {
      const used = await tx
        .select({ bytes: sum(uploads.size) })
        .from(uploads)
        .where(eq(uploads.ownerId, owner.id))
        .get();
      if (owner.role !== "admin" && Number(used?.bytes) + size > MAX_MEGABYTES_PER_USER * MEGABYTE) {
        refuse(413, `Your files can take up ${MAX_MEGABYTES_PER_USER} MB in all. Delete some to make room.`);
      }
      await tx.insert(uploads).values(upload);
    });
  } catch (error) {
    await rm(fileOf(upload.id), { force: true });
    throw error;
  }
  return upload;
}

/** Refuses unless the upload is this user's. Call it on any id that a request names. */
export async function ownUpload(owner: User, id: string): Promise<Upload> {
  const upload = await find(id);
  if (upload?.ownerId !== owner.id) refuse(404, MISSING);
  return upload;
}

/** Answers with the file, whoever owns it. The route decides who may have it. */
export async function sendUpload(c: Context, id: string): Promise<Response> {
  const upload = (await find(id)) ?? refuse(404, MISSING);
  // A database that was restored may name a file that has since been deleted.
  const file = await open(fileOf(upload.id)).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") refuse(404, MISSING);
    throw error;
  });
  const isShown = SHOWN_TYPES.includes(upload.type);
  const name = encodeURIComponent(upload.name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  const headers = {
    "content-type": isShown ? upload.type : "application/octet-stream",
    "content-length": String(upload.size),
    "content-disposition": `${isShown ? "inline" : "attachment"}; filename*=UTF-8''${name}`,
    "content-security-policy": "sandbox",
  };
  // Nothing would read the body of an answer to HEAD, so the file would stay open.
  if (c.req.method === "HEAD") {
    await file.close();
    return c.body(null, 200, headers);
  }
  return c.body(Readable.toWeb(file.createReadStream()) as ReadableStream, 200, headers);
}

/** Deletes the upload, whoever owns it. A file cannot be brought back, so call this outside a transaction. */
export async function deleteUpload(id: string): Promise<void> {
  const [deleted] = await db.delete(uploads).where(eq(uploads.id, id)).returning();
  if (deleted) await rm(fileOf(deleted.id), { force: true });
}
