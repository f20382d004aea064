import { Luggage, X } from "lucide-react";
import { useState } from "react";
import { Button, Card, Checkbox, EmptyState, Field, Input } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";

type Item = { id: number; name: string; packed: boolean };

export default function App() {
  const [items, setItems] = usePersistentState<Item[]>("items", []);
  const [draft, setDraft] = useState("");

  function add() {
    const name = draft.trim();
    if (!name) return;
    setItems([...items, { id: (items.at(-1)?.id ?? 0) + 1, name, packed: false }]);
    setDraft("");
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
        <Field label="New item" className="flex-1">
          <Input value={draft} onChange={(event) => setDraft(event.target.value)} />
        </Field>
        <Button type="submit" className="mt-6.5">
          Add item
        </Button>
      </form>
      <Card className="py-2">
        {items.length === 0 && <EmptyState icon={<Luggage />} title="Nothing to pack yet" />}
        <ul className="divide-y">
          {items.map(({ id, name, packed }) => (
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
    </main>
  );
}
