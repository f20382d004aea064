import { Plus } from "lucide-react";
import { useState } from "react";
import { Button, Input } from "@/components/ui";

export function NewTaskForm({ onAdd }: { onAdd: (title: string) => void }) {
  const [title, setTitle] = useState("");

  return (
    <form
      className="relative"
      onSubmit={(event) => {
        event.preventDefault();
        if (title.trim()) onAdd(title);
        setTitle("");
      }}
    >
      <Input
        aria-label="New task"
        placeholder="What needs doing?"
        autoComplete="off"
        maxLength={200}
        value={title}
        onChange={(event) => setTitle(event.target.value)}
        className="h-14 rounded-2xl border-border pr-26 pl-5 shadow-md sm:text-base"
      />
      <Button type="submit" aria-label="Add task" className="absolute top-2 right-2 pl-3">
        <Plus />
        Add
      </Button>
    </form>
  );
}
