export const COLUMNS = ["A", "B", "C", "D", "E"];
export const ROWS = [1, 2, 3, 4, 5, 6, 7, 8];

export type Sheet = Record<string, string>;
type Value = number | string;
type Lookup = (address: string) => Value;
type Formula = (lookup: Lookup) => number;

class SheetError extends Error {}

function fail(code: string): never {
  throw new SheetError(code);
}

function locate(address: string) {
  const [, letters, digits] = /^([A-Z]+)(\d+)$/.exec(address) ?? fail("#ERROR!");
  if (!COLUMNS.includes(letters) || !ROWS.includes(Number(digits))) fail("#REF!");
  return { column: COLUMNS.indexOf(letters), row: Number(digits) - 1 };
}

function range(from: string, to: string): string[] {
  const [a, b] = [locate(from), locate(to)];
  const between = <T>(all: T[], i: number, j: number) => all.slice(Math.min(i, j), Math.max(i, j) + 1);
  return between(COLUMNS, a.column, b.column).flatMap((column) =>
    between(ROWS, a.row, b.row).map((row) => column + row),
  );
}

const OPERATORS: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => (b === 0 ? fail("#DIV/0!") : a / b),
};

function parse(source: string): Formula {
  const tokens: string[] = source.toUpperCase().match(/\d*\.?\d+|[A-Z]+\d*|\S/g) ?? [];
  const next = () => tokens.shift() ?? fail("#ERROR!");
  const expect = (token: string) => next() === token || fail("#ERROR!");

  function chain(symbols: string[], operand: () => Formula): Formula {
    let formula = operand();
    while (symbols.includes(tokens[0])) {
      const [left, apply, right] = [formula, OPERATORS[next()], operand()];
      formula = (lookup) => apply(left(lookup), right(lookup));
    }
    return formula;
  }

  const expression = () => chain(["+", "-"], () => chain(["*", "/"], factor));

  function factor(): Formula {
    const token = next();
    if (/^\.?\d/.test(token)) return () => Number(token);
    if (token === "-") {
      const inner = factor();
      return (lookup) => -inner(lookup);
    }
    if (token === "(") {
      const inner = expression();
      expect(")");
      return inner;
    }
    if (token === "SUM") {
      const [, from, , to] = [expect("("), next(), expect(":"), next(), expect(")")];
      const cells = range(from, to);
      return (lookup) =>
        cells
          .map(lookup)
          .filter((value) => typeof value === "number")
          .reduce((a, b) => a + b, 0);
    }
    locate(token);
    return (lookup) => {
      const value = lookup(token);
      return typeof value === "number" ? value : fail("#VALUE!");
    };
  }

  const formula = expression();
  return tokens.length === 0 ? formula : fail("#ERROR!");
}

/** What a cell shows when it does not have the focus. */
export function display(sheet: Sheet, address: string): string {
  const known = new Map<string, Value>();
  const started = new Set<string>();

  function lookup(cell: string): Value {
    const typed = sheet[cell]?.trim() ?? "";
    if (!typed.startsWith("=")) return Number.isFinite(Number(typed)) ? Number(typed) : typed;
    if (started.has(cell)) return known.get(cell) ?? fail("#CYCLE!");
    started.add(cell);
    const value = parse(typed.slice(1))(lookup);
    known.set(cell, value);
    return value;
  }

  if (!sheet[address]?.trim()) return "";
  try {
    const value = lookup(address);
    return typeof value === "number" ? String(Number(value.toFixed(6))) : value;
  } catch (error) {
    if (error instanceof SheetError) return error.message;
    throw error;
  }
}
