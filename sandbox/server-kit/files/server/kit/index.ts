// What the app's routes use.

export { anyone, currentUser, hasRole, optionalUser, role, task } from "./access.ts";
export { db } from "./database.ts";
export { refuse, valid } from "./errors.ts";
export { canSendMail, linkTo, sendMail } from "./mail.ts";
export { rateLimit } from "./rate-limit.ts";
export { deleteUpload, ownUpload, saveUpload, sendUpload } from "./uploads.ts";
