import { useState } from "react";
import { Button, Card, Field, Input, Select } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";
import { type Result, standings, TEAMS } from "./standings";

const COLUMNS = [
  ["played", "Played"],
  ["scored", "Goals"],
  ["difference", "Diff."],
  ["points", "Points"],
] as const;

export default function App() {
  const [results, setResults] = usePersistentState<Result[]>("results", []);
  const [error, setError] = useState("");

  function record(form: HTMLFormElement) {
    const { home, away, homeGoals, awayGoals } = Object.fromEntries(new FormData(form)) as Record<string, string>;
    if (home === away) return setError("A team cannot play itself");
    if (![homeGoals, awayGoals].every((goals) => /^\d+$/.test(goals))) return setError("Goals must be whole numbers");
    setResults([...results, { home, away, homeGoals: Number(homeGoals), awayGoals: Number(awayGoals) }]);
    setError("");
    form.reset();
  }

  const teams = TEAMS.map((team) => <option key={team}>{team}</option>);
  return (
    <main className="mx-auto grid max-w-4xl items-start gap-6 px-4 py-10 md:grid-cols-[3fr_2fr]">
      <h1 className="text-2xl font-semibold tracking-tight md:col-span-2">Five-a-side league</h1>
      <Card>
        <table className="w-full text-right text-sm tabular-nums">
          <thead className="text-muted-foreground">
            <tr>
              <th className="pb-3 text-left font-medium">Team</th>
              {COLUMNS.map(([key, title]) => (
                <th key={key} className="pb-3 font-medium">
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {standings(results).map((row) => (
              <tr key={row.team} className="border-t">
                <th scope="row" className="py-3.5 text-left font-medium">
                  {row.team}
                </th>
                {COLUMNS.map(([key]) => (
                  <td key={key} aria-label={`${row.team} ${key}`} className="last:font-semibold">
                    {row[key]}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Card>
      <Card>
        <form
          noValidate
          className="grid grid-cols-2 gap-4"
          onSubmit={(event) => {
            event.preventDefault();
            record(event.currentTarget);
          }}
        >
          <Field label="Home team">
            <Select name="home">{teams}</Select>
          </Field>
          <Field label="Away team">
            <Select name="away" defaultValue={TEAMS[1]}>
              {teams}
            </Select>
          </Field>
          <Field label="Home goals">
            <Input name="homeGoals" type="number" min={0} />
          </Field>
          <Field label="Away goals">
            <Input name="awayGoals" type="number" min={0} />
          </Field>
          {error && (
            <p role="alert" className="col-span-2 text-sm text-destructive">
              {error}
            </p>
          )}
          <Button type="submit" className="col-span-2">
            Record result
          </Button>
        </form>
      </Card>
    </main>
  );
}
