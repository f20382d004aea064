// /api/account: signing up, in and out, resetting a password, and becoming an admin.

import { isAPIError } from "better-auth/api";
import { Hono } from "hono";
import * as z from "zod";
import { anyone, currentUser, optionalUser } from "../access.ts";
import { becomeAdmin } from "../admin-link.ts";
import { authFor, passOnCookies } from "../auth.ts";
import { refuse, valid } from "../errors.ts";
import { canSendMail } from "../mail.ts";
import { mailResetLink } from "../password-reset.ts";
import { rateLimit } from "../rate-limit.ts";

const name = z.string().trim().min(1, "Enter your name.").max(100, "Use at most 100 characters.");
const email = z.string().trim().toLowerCase().max(254).pipe(z.email("Enter an email address."));
const anyPassword = z.string().max(128, "Use at most 128 characters.");
const newPassword = anyPassword.min(8, "Use at least 8 characters.");

const TAKEN = "There is already an account with this address.";

/** Turns Better Auth's refusal into one of ours. Any other error is a fault, and goes on. */
function onRefusal(code: string, answer: () => never) {
  return (error: unknown): never => {
    if (isAPIError(error) && error.body?.code?.startsWith(code)) answer();
    throw error;
  };
}

export const accountRoutes = new Hono()
  .get("/", anyone, (c) => c.json({ user: optionalUser(c) ?? null, canSendMail }))
  // The limits allow for a room full of people behind one address.
  .post(
    "/sign-up",
    anyone,
    rateLimit({ max: 60, minutes: 5 }),
    valid("json", z.object({ name, email, password: newPassword })),
    async (c) => {
      const { headers, response } = await authFor(c)
        .signUpEmail({ body: c.req.valid("json"), returnHeaders: true })
        .catch(onRefusal("USER_ALREADY_EXISTS", () => refuse(409, TAKEN, { email: TAKEN })));
      passOnCookies(c, headers);
      return c.json({ id: response.user.id }, 201);
    },
  )
  .post(
    "/sign-in",
    anyone,
    rateLimit({ max: 30, minutes: 5 }),
    valid("json", z.object({ email, password: anyPassword })),
    async (c) => {
      const { headers, response } = await authFor(c)
        .signInEmail({ body: c.req.valid("json"), returnHeaders: true })
        .catch(
          onRefusal("INVALID_EMAIL_OR_PASSWORD", () => refuse(401, "The email address or the password is wrong.")),
        );
      passOnCookies(c, headers);
      return c.json({ id: response.user.id });
    },
  )
  .post("/sign-out", anyone, async (c) => {
    const { headers } = await authFor(c).signOut({ headers: c.req.raw.headers, returnHeaders: true });
    passOnCookies(c, headers);
    return c.json({});
  })
  .post(
    "/forgot-password",
    anyone,
    rateLimit({ max: 5, minutes: 15 }),
    valid("json", z.object({ email })),
    async (c) => {
      await mailResetLink(c.req.valid("json").email);
      return c.json({});
    },
  )
  .post("/reset-password", anyone, valid("json", z.object({ token: z.string(), password: newPassword })), async (c) => {
    const { token, password } = c.req.valid("json");
    await authFor(c)
      .resetPassword({ body: { token, newPassword: password } })
      .catch(
        onRefusal("INVALID_TOKEN", () => refuse(400, "This link has been used or is too old. Ask for a new one.")),
      );
    return c.json({});
  })
  .post("/become-admin", valid("json", z.object({ code: z.string() })), async (c) => {
    await becomeAdmin(currentUser(c), c.req.valid("json").code);
    return c.json({});
  });
