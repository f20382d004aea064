import type { ReactNode } from "react";
import { Link, NavLink } from "react-router";
import { cn } from "../../lib/cn";

type NavProps = {
  /** The app's name, which links to the front page. */
  title: ReactNode;
  links: readonly { to: string; label: string; icon?: ReactNode }[];
  className?: string;
  /** Shown at the far end, such as a button. */
  children?: ReactNode;
};

/** The bar at the top of every page. It has to be inside a router. On a phone the links get a row of their own. */
export function Nav({ title, links, className, children }: NavProps) {
  return (
    <header className={cn("border-b bg-card", className)}>
      <div className="mx-auto flex max-w-5xl flex-wrap items-center gap-x-6 gap-y-1 px-4 py-2">
        <Link to="/" className="flex min-h-10 min-w-0 items-center gap-2 font-semibold tracking-tight max-sm:flex-1">
          {title}
        </Link>
        {links.length > 0 && (
          <nav aria-label="Main" className="flex flex-wrap gap-1 max-sm:order-last max-sm:w-full">
            {links.map(({ to, label, icon }) => (
              <NavLink
                key={to}
                to={to}
                className={cn(
                  "flex h-10 items-center gap-2 rounded-lg px-3 text-sm font-medium text-muted-foreground transition-colors [&_svg]:size-4",
                  "hover:bg-muted aria-[current=page]:bg-primary-soft aria-[current=page]:text-primary",
                )}
              >
                {icon}
                {label}
              </NavLink>
            ))}
          </nav>
        )}
        {children && <div className="ml-auto flex items-center gap-2">{children}</div>}
      </div>
    </header>
  );
}
