import { Menu } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Button, Card } from "@/components/ui";
import { cn } from "@/lib/cn";
import { Timetable } from "./Timetable";

const SECTIONS = { timetable: "Timetable", fares: "Fares", directions: "Getting here" };
const FARES = { Adult: 9, Child: 4, Car: 28 };

export default function App() {
  const [open, setOpen] = useState(false);

  useEffect(() => {
    const close = (event: KeyboardEvent) => event.key === "Escape" && setOpen(false);
    addEventListener("keydown", close);
    return () => removeEventListener("keydown", close);
  }, []);

  return (
    <div className="mx-auto max-w-4xl px-4 pb-16">
      <header className="sticky top-0 z-10 flex flex-wrap items-center justify-between gap-2 border-b bg-background py-4">
        <h1 className="text-xl font-semibold tracking-tight">Gull Island Ferry</h1>
        <Button variant="outline" className="md:hidden" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Menu /> Menu
        </Button>
        <nav className={cn("w-full md:flex md:w-auto", open ? "grid" : "hidden")}>
          {Object.entries(SECTIONS).map(([id, title]) => (
            <a
              key={id}
              href={`#${id}`}
              onClick={() => setOpen(false)}
              className="rounded-lg px-3 py-2.5 text-sm font-medium hover:bg-muted"
            >
              {title}
            </a>
          ))}
        </nav>
      </header>
      <main>
        <Section id="timetable">
          <Timetable />
        </Section>
        <Section id="fares">
          <div className="grid grid-cols-3 gap-3">
            {Object.entries(FARES).map(([who, dollars]) => (
              <Card key={who}>
                <p className="text-sm text-muted-foreground">{who}</p>
                <p className="text-2xl font-semibold">${dollars}</p>
              </Card>
            ))}
          </div>
        </Section>
        <Section id="directions">
          <p>We leave from Pier 2, Harbour Road.</p>
        </Section>
      </main>
    </div>
  );
}

function Section({ id, children }: { id: keyof typeof SECTIONS; children: ReactNode }) {
  return (
    <section id={id} className="grid scroll-mt-16 gap-4 pt-10">
      <h2 className="text-lg font-semibold">{SECTIONS[id]}</h2>
      {children}
    </section>
  );
}
