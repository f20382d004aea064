import { Trash2 } from "lucide-react";
import { Button, Checkbox } from "@/components/ui";
import { cn } from "@/lib/cn";
import type { Task } from "@/lib/tasks";

type TaskRowProps = { task: Task; onToggle: () => void; onDelete: () => void };

export function TaskRow({ task, onToggle, onDelete }: TaskRowProps) {
  return (
    <li className="group flex items-center pr-2 transition duration-200 hover:bg-muted/50 starting:opacity-0">
      <Checkbox
        checked={task.done}
        onChange={onToggle}
        className="min-w-0 flex-1 gap-3.5 py-4 pl-5 text-[0.9375rem] [&_input]:size-5.5 [&_input]:rounded-full"
        label={
          <span
            className={cn(
              "wrap-anywhere transition-colors",
              task.done && "text-muted-foreground line-through decoration-muted-foreground/50",
            )}
          >
            {task.title}
          </span>
        }
      />
      <Button
        variant="ghost"
        size="icon"
        aria-label={`Delete ${task.title}`}
        onClick={onDelete}
        className="enabled:hover:bg-destructive-soft enabled:hover:text-destructive pointer-fine:not-group-hover:not-focus-visible:opacity-0"
      >
        <Trash2 />
      </Button>
    </li>
  );
}
