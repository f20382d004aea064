import type { Branch, SessionId } from "@/api/generated";

/** Sessions are listed oldest first and never removed one by one, so a name lasts. */
export function branchName(sessions: readonly Branch[], id: SessionId): string {
  const index = sessions.findIndex(({ sessionId }) => sessionId === id);
  if (index < 0) return "another session";
  return index === 0 ? "Main" : `Branch ${index}`;
}
