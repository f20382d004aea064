import { useState } from "react";
import { Button, Card, Field, Input } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";

type Expense = { id: number; description: string; cents: number };

const money = (cents: number) => (cents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" });
const toCents = (dollars: string) => Math.round(Number(dollars) * 100);
const sum = (expenses: Expense[]) => expenses.reduce((total, expense) => total + expense.cents, 0);

export default function App() {
  const [expenses, setExpenses] = usePersistentState<Expense[]>("expenses", []);
  const [description, setDescription] = useState("");
  const [amount, setAmount] = useState("");
  const [error, setError] = useState("");

  function save() {
    const cents = toCents(amount);
    if (!(cents > 0)) return setError("Enter an amount above zero");
    const entry = { description, cents };
    setExpenses([...expenses, { ...entry, id: (expenses.at(-1)?.id ?? 0) + 1 }]);
    setDescription("");
    setAmount("");
    setError("");
  }

  const shown = expenses;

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
          </p>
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
          <Button type="submit" className="sm:mt-6.5">
            Add expense
          </Button>
        </form>
      </Card>
      {shown.length === 0 && <p className="py-6 text-center text-muted-foreground">No expenses to show.</p>}
      <ul className="divide-y">
        {shown.map((expense) => (
          <li key={expense.id} className="flex flex-wrap items-center gap-2 py-3">
            <span className="grow wrap-anywhere">{expense.description}</span>
            <span className="font-medium">{money(expense.cents)}</span>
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
