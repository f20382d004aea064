import { Minus, Plus } from "lucide-react";
import { useEffect, useState } from "react";
import { Button, Card, Checkbox, Field, Input } from "@/components/ui";
import { type Basket, change, cheapestFirst, money, price, PRODUCTS } from "./basket";

export default function App() {
  const [basket, setBasket] = useState<Basket>(() => JSON.parse(localStorage.getItem("basket") ?? "{}"));
  const [sorted, setSorted] = useState(false);
  const [code, setCode] = useState("");

  useEffect(() => localStorage.setItem("basket", JSON.stringify(basket)), [basket]);

  const { goods, discount, postage, total } = price(basket, code);
  const figures = { Goods: goods, Discount: discount, Postage: postage, Total: total };

  return (
    <main className="mx-auto grid max-w-xl gap-4 px-4 py-10">
      <h1 className="text-2xl font-semibold tracking-tight">Seed shop</h1>
      <Checkbox label="Cheapest first" checked={sorted} onChange={() => setSorted(!sorted)} />
      <Card className="py-2">
        <ul className="divide-y">
          {(sorted ? cheapestFirst(PRODUCTS) : PRODUCTS).map(({ id, name, cents }) => (
            <li key={id} className="flex items-center gap-2 py-3">
              <p className="grid flex-1">
                <span className="font-medium">{name}</span>
                <span className="text-sm text-muted-foreground">{money(cents)} a packet</span>
              </p>
              <Button
                variant="outline"
                size="icon"
                aria-label="One fewer"
                onClick={() => setBasket(change(basket, id, -1))}
              >
                <Minus />
              </Button>
              <output aria-label={`${name} packets`} className="w-8 text-center tabular-nums">
                {basket[id] ?? 0}
              </output>
              <Button
                variant="outline"
                size="icon"
                aria-label="One more"
                onClick={() => setBasket(change(basket, id, 1))}
              >
                <Plus />
              </Button>
            </li>
          ))}
        </ul>
      </Card>
      <Card className="grid gap-2">
        <Field label="Offer code" className="mb-2">
          <Input value={code} onChange={(event) => setCode(event.target.value)} />
        </Field>
        {Object.entries(figures).map(([label, cents]) => (
          <p key={label} className="flex justify-between tabular-nums last:text-lg last:font-semibold">
            {label} <output aria-label={label}>{money(cents)}</output>
          </p>
        ))}
      </Card>
    </main>
  );
}
