import { expect, test } from "vitest";
import { addTask, deleteTask, filterTasks, type Task, toggleTask } from "./tasks";

const wash: Task = { id: "wash", title: "Wash up", done: true };
const cook: Task = { id: "cook", title: "Cook", done: false };
const tasks = [wash, cook];

test("a new task comes first, trimmed and not done", () => {
  expect(addTask(tasks, "  Shop ")).toMatchObject([{ title: "Shop", done: false }, wash, cook]);
});

test("a blank title adds nothing", () => {
  expect(addTask(tasks, "  ")).toEqual(tasks);
});

test("toggling and deleting touch only the given task", () => {
  expect(toggleTask(tasks, "cook")).toEqual([wash, { ...cook, done: true }]);
  expect(deleteTask(tasks, "cook")).toEqual([wash]);
});

test("each filter shows its own tasks", () => {
  expect(filterTasks(tasks, "all")).toEqual(tasks);
  expect(filterTasks(tasks, "active")).toEqual([cook]);
  expect(filterTasks(tasks, "done")).toEqual([wash]);
});
