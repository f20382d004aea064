// The app's tables. After a change, run `npm run migration -- NAME`.

export * from "./kit/tables.ts";
