import { type ChangeEvent, useState } from "react";
import { Button, Card, Checkbox, Field, Input, Select } from "@/components/ui";

const STEPS = ["Your details", "Your workshop", "Check and book"];
const PRICES: Record<string, number> = { Throwing: 45, Glazing: 30 };
const BLANK = { name: "", email: "", workshop: "Throwing", seats: "1" };

function problems(step: number, { name, email, seats }: typeof BLANK) {
  const found: Record<string, string> = {};
  if (step === 0 && !name.trim()) found.name = "Enter your name";
  if (step === 0 && !/^[^\s@]+@[^\s@]+\.[^\s@]+$/.test(email.trim())) found.email = "Enter a valid email";
  if (step === 1 && !/^[1-6]$/.test(seats)) found.seats = "Choose 1 to 6 seats";
  return found;
}

export default function App() {
  const [step, setStep] = useState(0);
  const [values, setValues] = useState(BLANK);
  const [aprons, setAprons] = useState(false);
  const [errors, setErrors] = useState<Record<string, string>>({});

  const bind = (name: keyof typeof BLANK) => ({
    name,
    value: values[name],
    onChange: (event: ChangeEvent<HTMLInputElement | HTMLSelectElement>) =>
      setValues({ ...values, [name]: event.target.value }),
  });

  function next(form: HTMLFormElement) {
    const found = problems(step, values);
    const [first] = Object.keys(found);
    setErrors(found);
    if (first) form.querySelector<HTMLElement>(`[name=${first}]`)?.focus();
    else setStep(step + 1);
  }

  return (
    <main className="mx-auto grid min-h-dvh max-w-md content-center gap-4 p-4 wrap-anywhere">
      <h1 className="text-2xl font-semibold tracking-tight">Pottery workshops</h1>
      {step === STEPS.length ? (
        <Card>
          <h2 className="text-lg font-semibold">You are booked</h2>
          <p className="mt-1 text-muted-foreground">The booking is under {values.email}.</p>
        </Card>
      ) : (
        <Card>
          <form
            noValidate
            className="grid gap-4"
            onSubmit={(event) => {
              event.preventDefault();
              next(event.currentTarget);
            }}
          >
            <header>
              <p className="text-sm text-muted-foreground">
                Step {step + 1} of {STEPS.length}
              </p>
              <h2 className="text-lg font-semibold">{STEPS[step]}</h2>
            </header>
            {step === 0 && (
              <>
                <Field label="Full name" error={errors.name}>
                  <Input autoComplete="name" {...bind("name")} />
                </Field>
                <Field label="Email" error={errors.email}>
                  <Input type="email" autoComplete="email" {...bind("email")} />
                </Field>
              </>
            )}
            {step === 1 && (
              <>
                <Field label="Workshop" hint={`$${PRICES[values.workshop]} a seat`}>
                  <Select {...bind("workshop")}>
                    {Object.keys(PRICES).map((name) => (
                      <option key={name}>{name}</option>
                    ))}
                  </Select>
                </Field>
                <Field label="Seats" error={errors.seats}>
                  <Input type="number" {...bind("seats")} />
                </Field>
                <Checkbox label="Borrow aprons" checked={aprons} onChange={() => setAprons(!aprons)} />
              </>
            )}
            {step === 2 && (
              <div className="grid gap-1">
                <p className="font-medium">{values.name}</p>
                <p>{values.email}</p>
                <p>
                  {values.workshop} for {values.seats}
                  {aprons && ", with aprons"}
                </p>
                <output aria-label="Amount due" className="mt-3 text-3xl font-semibold">
                  ${Number(values.seats) * (PRICES[values.workshop] + (aprons ? 2 : 0))}
                </output>
              </div>
            )}
            <div className="mt-2 flex justify-end gap-2">
              {step > 0 && (
                <Button variant="outline" onClick={() => setStep(step - 1)}>
                  Back
                </Button>
              )}
              <Button type="submit">{step === 2 ? "Book now" : "Next"}</Button>
            </div>
          </form>
        </Card>
      )}
    </main>
  );
}
