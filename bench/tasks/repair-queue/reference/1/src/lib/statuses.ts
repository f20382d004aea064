export const STATUSES = ["Waiting", "On the bench", "Mended"];
