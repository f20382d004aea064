import { CircleCheckBig, ListTodo, Sun } from "lucide-react";
import { useState } from "react";
import { NewTaskForm } from "@/components/NewTaskForm";
import { ProgressRing } from "@/components/ProgressRing";
import { TaskRow } from "@/components/TaskRow";
import { Button, Card, EmptyState, SegmentedControl } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";
import { addTask, deleteTask, type Filter, filterTasks, starterTasks, toggleTask } from "@/lib/tasks";

const filters: { value: Filter; label: string }[] = [
  { value: "all", label: "All" },
  { value: "active", label: "Active" },
  { value: "done", label: "Done" },
];

const emptyStates = {
  all: { icon: <ListTodo />, title: "No tasks yet", description: "Add your first one above." },
  active: { icon: <Sun />, title: "All caught up", description: "Enjoy the rest of your day." },
  done: { icon: <CircleCheckBig />, title: "Nothing done yet", description: "Tasks you tick off appear here." },
};

function summary(left: number, total: number) {
  if (total === 0) return "A fresh start";
  if (left === 0) return "Everything is done";
  return left === 1 ? "1 task left" : `${left} tasks left`;
}

export default function App() {
  const [tasks, setTasks] = usePersistentState("tasks", starterTasks);
  const [filter, setFilter] = useState<Filter>("all");

  const shown = filterTasks(tasks, filter);
  const active = filterTasks(tasks, "active");
  const done = filterTasks(tasks, "done");
  const date = new Date().toLocaleDateString(undefined, { weekday: "long", month: "long", day: "numeric" });

  function add(title: string) {
    setTasks(addTask(tasks, title));
    // The Done filter would hide the task that was just added.
    if (filter === "done") setFilter("all");
  }

  return (
    <div className="min-h-dvh bg-linear-to-b from-primary/12 to-transparent to-[26rem] dark:from-primary/7">
      <main className="mx-auto flex max-w-xl flex-col gap-4 px-4 py-10 sm:py-16">
        <header className="mb-3 flex items-center justify-between gap-4 px-1">
          <div>
            <p className="text-sm font-medium text-primary">{date}</p>
            <h1 className="mt-1 text-4xl font-bold tracking-tight sm:text-5xl">Today</h1>
            <p role="status" className="mt-2 text-muted-foreground">
              {summary(active.length, tasks.length)}
            </p>
          </div>
          <ProgressRing done={done.length} total={tasks.length} />
        </header>

        <NewTaskForm onAdd={add} />

        <Card className="divide-y overflow-hidden rounded-2xl p-0 shadow-md">
          <div className="p-2">
            <SegmentedControl
              label="Filter tasks"
              options={filters}
              value={filter}
              onChange={setFilter}
              className="flex"
            />
          </div>

          {shown.length === 0 ? (
            <EmptyState {...emptyStates[tasks.length === 0 ? "all" : filter]} />
          ) : (
            <ul aria-label="Tasks" className="divide-y">
              {shown.map((task) => (
                <TaskRow
                  key={task.id}
                  task={task}
                  onToggle={() => setTasks(toggleTask(tasks, task.id))}
                  onDelete={() => setTasks(deleteTask(tasks, task.id))}
                />
              ))}
            </ul>
          )}

          {tasks.length > 0 && (
            <footer className="flex items-center justify-between py-2 pr-2 pl-5">
              <p className="text-sm text-muted-foreground tabular-nums">
                {done.length} of {tasks.length} done
              </p>
              <Button variant="ghost" size="sm" disabled={done.length === 0} onClick={() => setTasks(done)}>
                Clear completed
              </Button>
            </footer>
          )}
        </Card>
      </main>
    </div>
  );
}
