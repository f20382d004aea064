import type { ReactNode } from "react";
import { Link, useLocation } from "react-router";
import { Card } from "@/components/ui";

type AccountCardProps = {
  title: string;
  description?: string;
  links?: { to: string; label: string }[];
  children?: ReactNode;
};

/** The frame of a page such as signing in. Its links pass on where the visitor was going. */
export function AccountCard({ title, description, links = [], children }: AccountCardProps) {
  const { state } = useLocation();

  return (
    <div className="mx-auto max-w-sm sm:mt-8">
      <Card className="grid gap-5 p-6">
        <div>
          <h1 className="text-xl font-semibold tracking-tight">{title}</h1>
          {description && <p className="mt-1 text-sm wrap-anywhere text-muted-foreground">{description}</p>}
        </div>
        {children}
      </Card>
      <div className="mt-3 flex flex-wrap justify-center gap-x-6">
        {links.map(({ to, label }) => (
          <Link
            key={to}
            to={to}
            state={state}
            className="flex h-10 items-center text-sm font-medium text-primary hover:underline"
          >
            {label}
          </Link>
        ))}
      </div>
    </div>
  );
}
