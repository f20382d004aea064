import { ArrowLeft, ArrowRight, Redo2, Trash2, Undo2 } from "lucide-react";
import { useEffect, useState } from "react";
import { Button, Field, Input } from "@/components/ui";
import { useHistory } from "./useHistory";

type Card = { id: number; title: string; column: number };

const COLUMNS = ["Planned", "Started", "Finished"];
const LAST = COLUMNS.length - 1;

export default function App() {
  const { value: cards, change, undo, redo, canUndo, canRedo } = useHistory<Card[]>("board", []);
  const [title, setTitle] = useState("");

  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      if (event.target instanceof HTMLInputElement) return;
      if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
      event.preventDefault();
      (event.shiftKey ? redo : undo)();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [undo, redo]);

  function add() {
    if (!title.trim()) return;
    change([...cards, { id: Math.max(0, ...cards.map(({ id }) => id)) + 1, title: title.trim(), column: 0 }]);
    setTitle("");
  }

  function clearFinished() {
    const kept = cards.filter(({ column }) => column !== LAST);
    if (kept.length < cards.length) change(kept);
  }

  const without = (card: Card) => cards.filter((other) => other !== card);
  const move = (card: Card, by: number) => change([...without(card), { ...card, column: card.column + by }]);

  return (
    <main className="mx-auto grid max-w-5xl gap-6 px-4 py-10">
      <header className="flex flex-wrap items-center gap-2">
        <h1 className="grow text-2xl font-semibold tracking-tight max-sm:w-full">Task board</h1>
        <Button variant="outline" size="sm" disabled={!canUndo} onClick={undo}>
          <Undo2 /> Undo
        </Button>
        <Button variant="outline" size="sm" disabled={!canRedo} onClick={redo}>
          <Redo2 /> Redo
        </Button>
        <Button variant="ghost" size="sm" onClick={clearFinished}>
          Clear finished
        </Button>
      </header>
      <form
        className="flex max-w-md items-end gap-2"
        onSubmit={(event) => {
          event.preventDefault();
          add();
        }}
      >
        <Field label="Card title" className="flex-1">
          <Input value={title} onChange={(event) => setTitle(event.target.value)} />
        </Field>
        <Button type="submit">Add card</Button>
      </form>
      <div className="grid gap-4 md:grid-cols-3">
        {COLUMNS.map((name, column) => (
          <section key={name} aria-label={name} className="min-h-28 rounded-xl bg-muted p-3 md:min-h-80">
            <h2 className="mb-3 px-1 text-sm font-semibold">{name}</h2>
            <ul className="grid gap-2">
              {cards
                .filter((card) => card.column === column)
                .map((card) => (
                  <li key={card.id} className="rounded-lg border bg-card p-1 shadow-sm">
                    <p className="p-2 wrap-anywhere">{card.title}</p>
                    <div className="flex">
                      <Button
                        variant="ghost"
                        size="icon"
                        aria-label="Move left"
                        disabled={column === 0}
                        onClick={() => move(card, -1)}
                      >
                        <ArrowLeft />
                      </Button>
                      <Button
                        variant="ghost"
                        size="icon"
                        aria-label="Move right"
                        disabled={column === LAST}
                        onClick={() => move(card, 1)}
                      >
                        <ArrowRight />
                      </Button>
                      <Button
                        variant="ghost"
                        size="icon"
                        aria-label="Delete"
                        className="ml-auto"
                        onClick={() => change(without(card))}
                      >
                        <Trash2 />
                      </Button>
                    </div>
                  </li>
                ))}
            </ul>
          </section>
        ))}
      </div>
    </main>
  );
}
