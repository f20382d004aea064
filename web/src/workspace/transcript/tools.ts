import {
  AppWindow,
  FilePen,
  FilePlus,
  FileText,
  FolderOpen,
  Search,
  SquareTerminal,
  Wrench,
  type LucideIcon,
} from "lucide-react";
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

/** `browse` where a shell would run it, and not as an argument or a part of another word. */
const RUNS_BROWSE = /(?:^|[\n;&|(])[ \t]*(?:(?:\w+=\S*|timeout \S+|do|then) +)*browse(?![^\s;&|<)])/;

/** A model can name any tool and give it anything. */
export function describeTool(toolName: string, input: JsonValue) {
  const { icon, verb, field } = TOOLS.get(toolName) ?? { icon: Wrench, verb: toolName, field: "" };
  const given = typeof input === "object" && input !== null && !Array.isArray(input) ? input[field] : undefined;
  const subject = typeof given === "string" ? given : "";
  if (toolName === "run_command" && RUNS_BROWSE.test(subject))
    return { icon: AppWindow, verb: "Use the app in a browser", subject };
  return { icon, verb, subject };
}
