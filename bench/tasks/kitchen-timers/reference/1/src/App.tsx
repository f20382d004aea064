import { CookingPot } from "lucide-react";
import { useEffect, useState } from "react";
import { Button, Card, EmptyState, Field, Input } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";
import { extend, MINUTE, remaining, type Timer, toggle } from "./timer";

export default function App() {
  const [timers, setTimers] = usePersistentState<Timer[]>("timers", []);
  const [now, setNow] = useState(() => Date.now());
  const [dish, setDish] = useState("");
  const [minutes, setMinutes] = useState("");
  const [error, setError] = useState("");

  useEffect(() => {
    const interval = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(interval);
  }, []);

  function start() {
    const count = Number(minutes);
    if (!Number.isInteger(count) || count < 1 || count > 180) return setError("Enter 1 to 180 minutes");
    const id = (timers.at(-1)?.id ?? 0) + 1;
    setTimers([...timers, { id, dish: dish.trim() || "Timer", left: count * MINUTE, since: Date.now() }]);
    setDish("");
    setMinutes("");
    setError("");
  }

  const apply = (timer: Timer, change: typeof toggle) =>
    setTimers(timers.map((other) => (other === timer ? change(timer, Date.now()) : other)));

  return (
    <main className="mx-auto grid max-w-3xl gap-6 px-4 py-10">
      <h1 className="text-2xl font-semibold tracking-tight">Kitchen timers</h1>
      <Card>
        <form
          noValidate
          className="grid gap-4 sm:grid-cols-[2fr_1fr_auto]"
          onSubmit={(event) => {
            event.preventDefault();
            start();
          }}
        >
          <Field label="Dish">
            <Input value={dish} onChange={(event) => setDish(event.target.value)} />
          </Field>
          <Field label="Minutes" error={error}>
            <Input type="number" value={minutes} onChange={(event) => setMinutes(event.target.value)} />
          </Field>
          <Button type="submit" className="sm:mt-6.5">
            Start timer
          </Button>
        </form>
      </Card>
      {timers.length === 0 && <EmptyState icon={<CookingPot />} title="Nothing is cooking" />}
      <ul className="grid gap-4 sm:grid-cols-2">
        {timers.map((timer) => {
          const left = remaining(timer, now);
          return (
            <li
              key={timer.id}
              className="grid content-start gap-3 rounded-xl border bg-card p-5 shadow-sm wrap-anywhere"
            >
              <h2 className="font-medium">{timer.dish}</h2>
              <p role="timer" aria-label={`${timer.dish} time left`} className="text-5xl font-semibold tabular-nums">
                {left > 0 ? `${Math.ceil(left / MINUTE)} min` : "Done"}
              </p>
              {left === 0 && (
                <p role="alert" className="font-medium text-success">
                  {timer.dish} is ready
                </p>
              )}
              <div className="flex flex-wrap gap-2">
                {left > 0 && (
                  <Button variant="secondary" size="sm" onClick={() => apply(timer, toggle)}>
                    {timer.since === null ? "Resume" : "Pause"}
                  </Button>
                )}
                <Button variant="secondary" size="sm" onClick={() => apply(timer, extend)}>
                  Add 5 minutes
                </Button>
                <Button variant="ghost" size="sm" onClick={() => setTimers(timers.filter((other) => other !== timer))}>
                  Remove
                </Button>
              </div>
            </li>
          );
        })}
      </ul>
    </main>
  );
}
