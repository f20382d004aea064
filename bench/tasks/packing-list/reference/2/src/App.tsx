import { Luggage, X } from "lucide-react";
import { useState } from "react";
import { Button, Card, Checkbox, EmptyState, Field, Input, Select } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";

type Item = { id: number; name: string; packed: boolean };

const FILTERS: Record<string, (item: Item) => boolean> = {
  Everything: () => true,
  "Still to pack": (item) => !item.packed,
  "In the bag": (item) => item.packed,
};

export default function App() {
  const [items, setItems] = usePersistentState<Item[]>("items", []);
  const [draft, setDraft] = useState("");
  const [error, setError] = useState("");
  const [filter, setFilter] = useState("Everything");

  function add() {
    const name = draft.trim();
    if (!name) return;
    if (items.some((item) => item.name.toLowerCase() === name.toLowerCase())) return setError("Already on the list");
    setItems([...items, { id: (items.at(-1)?.id ?? 0) + 1, name, packed: false }]);
    setDraft("");
    setError("");
  }

  const toggle = (id: number) =>
    setItems(items.map((item) => (item.id === id ? { ...item, packed: !item.packed } : item)));

  return (
    <main className="mx-auto grid max-w-lg gap-5 px-4 py-10">
      <header>
        <h1 className="text-2xl font-semibold tracking-tight">Packing list</h1>
        <p role="status" className="text-muted-foreground">
          {items.filter((item) => item.packed).length} of {items.length} packed
        </p>
      </header>
      <form
        className="flex items-start gap-2"
        onSubmit={(event) => {
          event.preventDefault();
          add();
        }}
      >
        <Field label="New item" error={error} className="flex-1">
          <Input value={draft} onChange={(event) => setDraft(event.target.value)} />
        </Field>
        <Button type="submit" className="mt-6.5">
          Add item
        </Button>
      </form>
      <Card className="py-2">
        {items.length === 0 && <EmptyState icon={<Luggage />} title="Nothing to pack yet" />}
        <ul className="divide-y">
          {items.filter(FILTERS[filter]).map(({ id, name, packed }) => (
            <li key={id} className="flex items-center gap-2 py-1">
              <Checkbox label={name} checked={packed} onChange={() => toggle(id)} className="flex-1 wrap-anywhere" />
              <Button
                variant="ghost"
                size="icon"
                aria-label="Remove"
                onClick={() => setItems(items.filter((item) => item.id !== id))}
              >
                <X />
              </Button>
            </li>
          ))}
        </ul>
      </Card>
      <div className="flex items-end justify-between gap-2">
        <Field label="Show">
          <Select value={filter} onChange={(event) => setFilter(event.target.value)}>
            {Object.keys(FILTERS).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </Select>
        </Field>
        <Button variant="outline" onClick={() => setItems(items.map((item) => ({ ...item, packed: false })))}>
          Unpack all
        </Button>
      </div>
    </main>
  );
}
