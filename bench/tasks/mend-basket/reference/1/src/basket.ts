export type Product = { id: string; name: string; cents: number };
export type Basket = Record<string, number>;

export const PRODUCTS: Product[] = [
  { id: "basil", name: "Basil", cents: 350 },
  { id: "tomato", name: "Tomato", cents: 1200 },
  { id: "radish", name: "Radish", cents: 275 },
  { id: "pumpkin", name: "Pumpkin", cents: 900 },
];

export const money = (cents: number) => `$${(cents / 100).toFixed(2)}`;

export function cheapestFirst(products: Product[]): Product[] {
  return products.toSorted((a, b) => a.cents - b.cents);
}

export function change(basket: Basket, id: string, by: number): Basket {
  return { ...basket, [id]: Math.max(0, (basket[id] ?? 0) + by) };
}

export function price(basket: Basket, code: string) {
  const goods = PRODUCTS.reduce((sum, product) => sum + product.cents * (basket[product.id] ?? 0), 0);
  const discount = code.trim().toUpperCase() === "SPRING" ? Math.round(goods / 10) : 0;
  const postage = goods === 0 || goods >= 2400 ? 0 : 400;
  return { goods, discount, postage, total: goods - discount + postage };
}
