import { Link } from "wouter";
import { Button, buttonClasses } from "./Button";
import { Placeholder } from "./Placeholder";

export function NotFound({ what }: { what: "page" | "project" | "branch" }) {
  return (
    <main className="h-full">
      <Placeholder title={`No such ${what}`} text="It may have been deleted, or the address may be wrong.">
        <Link href="/" className={buttonClasses("plain", "large")}>
          Go to your projects
        </Link>
      </Placeholder>
    </main>
  );
}

export function Crashed() {
  return (
    <Placeholder title="This couldn’t be shown" text="Your projects are safe, and jobs carry on without this page.">
      <Button onClick={() => location.reload()}>Reload</Button>
    </Placeholder>
  );
}
