import type { ReactNode } from "react";
import { Button, Field, Input, Select } from "@/components/ui";
import { usePersistentState } from "@/hooks/usePersistentState";
import { Link, navigate, useAddress } from "./router";
import { Facts, TrailList, TRAILS } from "./trails";

export default function App() {
  const { pathname, searchParams } = useAddress();
  const [saved, setSaved] = usePersistentState<string[]>("saved", []);

  if (pathname === "/") return <Finder filters={searchParams} />;
  if (pathname === "/saved") {
    return (
      <Page title="Your trails">
        <TrailList trails={TRAILS.filter(({ path }) => saved.includes(path))} empty="Nothing saved yet" />
      </Page>
    );
  }

  const trail = TRAILS.find(({ path }) => path === pathname);
  if (!trail) return <Page title="Page not found" />;
  const isSaved = saved.includes(pathname);
  return (
    <Page title={trail.name}>
      <Facts trail={trail} />
      <Button
        className="justify-self-start"
        onClick={() => setSaved(isSaved ? saved.filter((path) => path !== pathname) : [...saved, pathname])}
      >
        {isSaved ? "Forget trail" : "Save trail"}
      </Button>
    </Page>
  );
}

function Finder({ filters }: { filters: URLSearchParams }) {
  const query = filters.get("q") ?? "";
  const grade = filters.get("grade") ?? "";
  const trails = TRAILS.filter(
    (trail) =>
      trail.name.toLowerCase().includes(query.trim().toLowerCase()) && (!grade || trail.grade.toLowerCase() === grade),
  );

  function filter(name: string, value: string) {
    const next = new URLSearchParams(filters);
    if (value) next.set(name, value);
    else next.delete(name);
    navigate(next.size > 0 ? `/?${next}` : "/", "replaceState");
  }

  return (
    <Page title="Find a trail">
      <div className="grid grid-cols-[2fr_1fr] gap-3">
        <Field label="Search">
          <Input type="search" value={query} onChange={(event) => filter("q", event.target.value)} />
        </Field>
        <Field label="Grade">
          <Select value={grade} onChange={(event) => filter("grade", event.target.value)}>
            <option value="">Any</option>
            <option value="easy">Easy</option>
            <option value="hard">Hard</option>
          </Select>
        </Field>
      </div>
      <TrailList trails={trails} empty="No trails match" />
    </Page>
  );
}

function Page({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="mx-auto max-w-3xl px-4">
      <nav className="flex gap-6 border-b text-sm font-medium text-primary *:py-4 *:hover:underline">
        <Link href="/">All trails</Link>
        <Link href="/saved">Saved</Link>
      </nav>
      <main className="grid gap-6 py-10">
        <h1 className="text-3xl font-semibold tracking-tight">{title}</h1>
        {children}
      </main>
    </div>
  );
}
