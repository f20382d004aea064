import { useState } from "react";
import { Badge, Button, Card, Field, Input, Select } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";

type Expense = { id: number; description: string; cents: number; category?: string };

const CATEGORIES = ["Food", "Travel", "Home"];

const money = (cents: number) => (cents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" });
const toCents = (dollars: string) => Math.round(Number(dollars) * 100);
const sum = (expenses: Expense[]) => expenses.reduce((total, expense) => total + expense.cents, 0);

export default function App() {
  const [expenses, setExpenses] = usePersistentState<Expense[]>("expenses", []);
  const [budget, setBudget] = usePersistentState("budget", "");
  const [description, setDescription] = useState("");
  const [amount, setAmount] = useState("");
  const [category, setCategory] = useState(CATEGORIES[0]);
  const [filter, setFilter] = useState("");
  const [editing, setEditing] = useState<Expense>();
  const [error, setError] = useState("");

  function save() {
    const cents = toCents(amount);
    if (!(cents > 0)) return setError("Enter an amount above zero");
    const entry = { description, cents, category };
    if (isEditing) setExpenses(expenses.map((old) => (old === editing ? { ...old, ...entry } : old)));
    else setExpenses([...expenses, { ...entry, id: (expenses.at(-1)?.id ?? 0) + 1 }]);
    setEditing(undefined);
    setDescription("");
    setAmount("");
    setError("");
  }

  function edit(expense: Expense) {
    setEditing(expense);
    setDescription(expense.description);
    setAmount((expense.cents / 100).toFixed(2));
    setCategory(expense.category ?? CATEGORIES[0]);
  }

  const isEditing = expenses.some((expense) => expense === editing);
  const left = toCents(budget) - sum(expenses);
  const shown = expenses.filter((expense) => !filter || expense.category === filter);
  const options = CATEGORIES.map((name) => <option key={name}>{name}</option>);

  return (
    <main className="mx-auto grid max-w-2xl gap-4 px-4 py-10 tabular-nums">
      <h1 className="text-2xl font-semibold tracking-tight">Expenses</h1>
      <Card className="grid gap-4">
        <div className="flex flex-wrap items-center justify-between gap-4">
          <p className="grid">
            <span className="text-sm text-muted-foreground">Total spent</span>
            <output aria-label="Total spent" className="text-4xl font-semibold">
              {money(sum(expenses))}
            </output>
            {budget && (
              <output aria-label="Standing" className={left < 0 ? "text-destructive" : "text-success"}>
                {money(Math.abs(left))} {left < 0 ? "over" : "left"}
              </output>
            )}
          </p>
          <Field label="Budget" className="w-32">
            <Input type="number" value={budget} onChange={(event) => setBudget(event.target.value)} />
          </Field>
        </div>
        <div className="grid grid-cols-3 gap-2 border-t pt-4 text-sm">
          {CATEGORIES.map((name) => (
            <p key={name} className="grid">
              <span className="text-muted-foreground">{name}</span>
              <output aria-label={`${name} subtotal`} className="font-medium">
                {money(sum(expenses.filter((expense) => expense.category === name)))}
              </output>
            </p>
          ))}
        </div>
      </Card>
      <Card>
        <form
          noValidate
          className="grid gap-4 sm:auto-cols-fr sm:grid-flow-col"
          onSubmit={(event) => {
            event.preventDefault();
            save();
          }}
        >
          <Field label="Description">
            <Input value={description} onChange={(event) => setDescription(event.target.value)} />
          </Field>
          <Field label="Amount" error={error}>
            <Input type="number" step="0.01" value={amount} onChange={(event) => setAmount(event.target.value)} />
          </Field>
          <Field label="Category">
            <Select value={category} onChange={(event) => setCategory(event.target.value)}>
              {options}
            </Select>
          </Field>
          <Button type="submit" className="sm:mt-6.5">
            {isEditing ? "Save changes" : "Add expense"}
          </Button>
        </form>
      </Card>
      <Field label="Show only" className="w-40">
        <Select value={filter} onChange={(event) => setFilter(event.target.value)}>
          <option value="">Everything</option>
          {options}
        </Select>
      </Field>
      {shown.length === 0 && <p className="py-6 text-center text-muted-foreground">No expenses to show.</p>}
      <ul className="divide-y">
        {shown.map((expense) => (
          <li key={expense.id} className="flex flex-wrap items-center gap-2 py-3">
            <span className="grow wrap-anywhere">{expense.description}</span>
            {expense.category && <Badge>{expense.category}</Badge>}
            <span className="font-medium">{money(expense.cents)}</span>
            <Button variant="ghost" size="sm" onClick={() => edit(expense)}>
              Edit
            </Button>
            <Button
              variant="ghost"
              size="sm"
              onClick={() => setExpenses(expenses.filter((other) => other !== expense))}
            >
              Delete
            </Button>
          </li>
        ))}
      </ul>
    </main>
  );
}
