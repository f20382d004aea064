import { useState } from "react";
import { Card, Checkbox } from "@/components/ui";

const SAILINGS = [
  { departs: "07:15", arrives: "07:55", boat: "Petrel", note: "Foot passengers only", cars: false },
  { departs: "10:30", arrives: "11:10", boat: "Cormorant", note: "Takes cars and bicycles", cars: true },
  { departs: "14:00", arrives: "14:40", boat: "Cormorant", note: "Takes cars and bicycles", cars: true },
  { departs: "18:45", arrives: "19:25", boat: "Petrel", note: "Last sailing of the day", cars: false },
];

export function Timetable() {
  const [carsOnly, setCarsOnly] = useState(false);
  const sailings = SAILINGS.filter(({ cars }) => cars || !carsOnly);

  return (
    <>
      <Checkbox label="Only sailings that take cars" checked={carsOnly} onChange={() => setCarsOnly(!carsOnly)} />
      <Card className="py-2 tabular-nums">
        <table className="hidden w-full text-left md:table">
          <thead className="text-sm text-muted-foreground">
            <tr>
              {["Departs", "Arrives", "Boat", "Note"].map((title) => (
                <th key={title} className="py-3 font-medium">
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {sailings.map(({ departs, arrives, boat, note }) => (
              <tr key={departs} className="border-t">
                <td className="py-3 font-semibold">{departs}</td>
                <td>{arrives}</td>
                <td>{boat}</td>
                <td className="text-muted-foreground">{note}</td>
              </tr>
            ))}
          </tbody>
        </table>
        <ul className="divide-y md:hidden">
          {sailings.map(({ departs, arrives, boat, note }) => (
            <li key={departs} className="py-3">
              <p className="font-semibold">
                {departs} to {arrives}
              </p>
              <p className="text-sm text-muted-foreground">
                {boat} · {note}
              </p>
            </li>
          ))}
        </ul>
      </Card>
    </>
  );
}
