import { FilePen, FilePlus, FileText, FolderOpen, Search, SquareTerminal, Wrench, type LucideIcon } from "lucide-react";
import type { JsonValue } from "@/api/generated";

interface Wording {
  icon: LucideIcon;
  verb: string;
  /** The input field that names what the tool acts on. */
  field: string;
}

const TOOLS = new Map<string, Wording>([
  ["read_file", { icon: FileText, verb: "Read", field: "path" }],
  ["write_file", { icon: FilePlus, verb: "Write", field: "path" }],
  ["edit_file", { icon: FilePen, verb: "Edit", field: "path" }],
  ["list_files", { icon: FolderOpen, verb: "List files", field: "path" }],
  ["search_files", { icon: Search, verb: "Search", field: "pattern" }],
  ["run_command", { icon: SquareTerminal, verb: "Run", field: "command" }],
]);

/** A model can name any tool and give it anything. */
export function describeTool(toolName: string, input: JsonValue) {
  const { icon, verb, field } = TOOLS.get(toolName) ?? { icon: Wrench, verb: toolName, field: "" };
  const subject = typeof input === "object" && input !== null && !Array.isArray(input) ? input[field] : undefined;
  return { icon, verb, subject: typeof subject === "string" ? subject : "" };
}
