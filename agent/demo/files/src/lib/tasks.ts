export type Task = { id: string; title: string; done: boolean };
export type Filter = "all" | "active" | "done";

export const starterTasks: Task[] = [
  { id: "starter-1", title: "Book train tickets to Lisbon", done: false },
  { id: "starter-2", title: "Send Maya the holiday photos", done: false },
  { id: "starter-3", title: "Pick up bread and lemons", done: false },
  { id: "starter-4", title: "Water the plants", done: true },
  { id: "starter-5", title: "Go for a morning walk", done: true },
];

export function addTask(tasks: Task[], title: string): Task[] {
  const trimmed = title.trim();
  if (!trimmed) return tasks;
  // crypto.randomUUID is missing on pages served over plain HTTP.
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  return [{ id, title: trimmed, done: false }, ...tasks];
}

export function toggleTask(tasks: Task[], id: string): Task[] {
  return tasks.map((task) => (task.id === id ? { ...task, done: !task.done } : task));
}

export function deleteTask(tasks: Task[], id: string): Task[] {
  return tasks.filter((task) => task.id !== id);
}

export function filterTasks(tasks: Task[], filter: Filter): Task[] {
  return filter === "all" ? tasks : tasks.filter((task) => task.done === (filter === "done"));
}
