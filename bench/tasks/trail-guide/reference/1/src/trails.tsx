import { Badge } from "@/components/ui";
import { Link } from "./router";

export const TRAILS = [
  { name: "Mill Pond Loop", grade: "Easy", km: 3, path: "/trails/mill-pond" },
  { name: "Beacon Ridge", grade: "Hard", km: 14, path: "/trails/beacon-ridge" },
  { name: "Mill Race Gorge", grade: "Hard", km: 9, path: "/trails/mill-race" },
  { name: "Orchard Way", grade: "Easy", km: 5, path: "/trails/orchard-way" },
];

type Trail = (typeof TRAILS)[number];

export function Facts({ trail }: { trail: Trail }) {
  return (
    <p className="flex items-center gap-3 text-muted-foreground">
      <Badge variant={trail.grade === "Easy" ? "success" : "warning"}>{trail.grade}</Badge>
      <span>{trail.km} km</span>
    </p>
  );
}

export function TrailList({ trails, empty }: { trails: Trail[]; empty: string }) {
  if (trails.length === 0) return <p className="py-10 text-center text-muted-foreground">{empty}</p>;
  return (
    <ul className="grid gap-3 sm:grid-cols-2">
      {trails.map((trail) => (
        <li key={trail.path}>
          <Link href={trail.path} className="grid gap-2 rounded-xl border bg-card p-5 shadow-sm hover:border-primary">
            <span className="text-lg font-medium">{trail.name}</span>
            <Facts trail={trail} />
          </Link>
        </li>
      ))}
    </ul>
  );
}
