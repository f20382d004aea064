import { ScrollText } from "lucide-react";
import { Badge } from "@/ui/Badge";

export function ScriptedBadge() {
  return (
    <Badge>
      <ScrollText />
      Scripted
    </Badge>
  );
}
