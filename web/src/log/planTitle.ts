const OPENING_HEADING = /^(?:#{1,6}\s+(.+)|\*\*(.+)\*\*)$/;
const PLAN_LABEL = /^(?:(?:the|revised|updated|implementation|build) )*plan(?:$|\s*[:–—-]\s*| for )/i;
const SECTION_NAME = /^(?:overview|summary|goals?|steps|changes|milestones|\d.*)$/i;

/** The heading that a plan opens with, unless that says nothing of what is planned. */
export function headingOf(plan: string): string | null {
  const [firstLine = ""] = plan.trim().split("\n", 1);
  const [, marked, bold] = OPENING_HEADING.exec(firstLine.trim()) ?? [];
  const words = (marked ?? bold ?? "").replaceAll(/[*`]/g, "").trim().replace(PLAN_LABEL, "").replace(/:$/, "");
  return words === "" || SECTION_NAME.test(words) ? null : words;
}
