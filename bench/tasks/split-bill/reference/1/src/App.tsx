import { useState } from "react";
import { Card, Field, Input, Select } from "@/components/ui";

const money = (cents: number) => (cents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" });

export default function App() {
  const [bill, setBill] = useState("");
  const [rate, setRate] = useState(15);
  const [people, setPeople] = useState("2");

  const cents = Math.round(Number(bill) * 100);
  const heads = Number(people);
  const billError = cents < 0 && "The bill cannot be negative";
  const peopleError = !(Number.isInteger(heads) && heads >= 1) && "Enter at least one whole person";
  const tip = Math.round((cents * rate) / 100);

  return (
    <main className="mx-auto grid min-h-dvh max-w-md content-center gap-4 p-4">
      <h1 className="text-2xl font-semibold tracking-tight">Split the bill</h1>
      <Card className="grid grid-cols-2 gap-4">
        <Field label="Bill amount" error={billError} className="col-span-2">
          <Input
            type="number"
            step="0.01"
            placeholder="0.00"
            value={bill}
            onChange={(event) => setBill(event.target.value)}
          />
        </Field>
        <Field label="Tip rate">
          <Select value={rate} onChange={(event) => setRate(Number(event.target.value))}>
            {[0, 10, 15, 20].map((percent) => (
              <option key={percent} value={percent}>
                {percent ? `${percent}%` : "No tip"}
              </option>
            ))}
          </Select>
        </Field>
        <Field label="People" error={peopleError}>
          <Input type="number" min={1} value={people} onChange={(event) => setPeople(event.target.value)} />
        </Field>
      </Card>
      <Card className="grid gap-3 bg-primary-soft">
        <Figure label="Tip to add" value={money(tip)} />
        <Figure label="Total to pay" value={money(cents + tip)} />
        <Figure
          label="Each pays"
          large
          value={billError || peopleError ? "n/a" : money(Math.ceil((cents + tip) / heads))}
        />
      </Card>
    </main>
  );
}

function Figure({ label, value, large }: { label: string; value: string; large?: boolean }) {
  return (
    <p className="flex flex-wrap items-baseline justify-between gap-x-4 tabular-nums">
      <span className="text-muted-foreground">{label}</span>
      <output aria-label={label} className={large ? "text-4xl font-semibold text-primary" : "font-medium"}>
        {value}
      </output>
    </p>
  );
}
