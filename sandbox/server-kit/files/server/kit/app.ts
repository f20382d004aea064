// Everything under /api: the guards, the kit's routes, and then the app's own.

import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { routes } from "../routes.ts";
import { optionalUser, privateByDefault } from "./access.ts";
import { answerError, refuse } from "./errors.ts";
import { accountRoutes } from "./routes/account.ts";
import { peopleRoutes } from "./routes/people.ts";
import { uploadRoutes } from "./routes/uploads.ts";
import { MAX_UPLOAD_MEGABYTES } from "./uploads.ts";
import { sameOriginOnly } from "./visitor.ts";

const limitBody: MiddlewareHandler = (c, next) => {
  // A body is held in memory, so a crowd of strangers must not be able to send large ones.
  const isUpload = optionalUser(c) && c.req.header("content-type")?.startsWith("multipart/");
  const megabytes = isUpload ? MAX_UPLOAD_MEGABYTES : 1;
  // A form is a little larger than the file in it.
  const maxSize = megabytes * 2 ** 20 + 2 ** 16;
  return bodyLimit({ maxSize, onError: () => refuse(413, `That is larger than ${megabytes} MB.`) })(c, next);
};

const setHeaders: MiddlewareHandler = (c, next) => {
  c.header("cache-control", "no-store");
  c.header("x-content-type-options", "nosniff");
  return next();
};

const api = new Hono()
  .route("/account", accountRoutes)
  .route("/admin/people", peopleRoutes)
  .route("/uploads", uploadRoutes)
  .route("/", routes);

export type Api = typeof api;

export const app = new Hono();
app.use("/api/*", setHeaders, sameOriginOnly, privateByDefault, limitBody);
app.route("/api", api);
app.notFound((c) => c.json({ error: "There is nothing here." }, 404));
app.onError(answerError);
