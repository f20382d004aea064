import { Minus, Plus, RotateCcw } from "lucide-react";
import { Button } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";

export default function App() {
  const [total, setTotal] = usePersistentState("total", 0);

  return (
    <main className="mx-auto grid min-h-dvh max-w-sm content-center gap-3 p-6 text-center">
      <h1 className="text-xl font-semibold tracking-tight">Visitors</h1>
      <output aria-label="Total" className="mb-6 text-8xl font-semibold tabular-nums">
        {total}
      </output>
      <Button className="h-24 text-xl" onClick={() => setTotal(total + 1)}>
        <Plus /> Add one
      </Button>
      <div className="grid grid-cols-2 gap-3">
        <Button variant="outline" size="lg" disabled={total === 0} onClick={() => setTotal(total - 1)}>
          <Minus /> Take one
        </Button>
        <Button variant="outline" size="lg" onClick={() => setTotal(0)}>
          <RotateCcw /> Reset
        </Button>
      </div>
    </main>
  );
}
