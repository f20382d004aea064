import type { ReactNode } from "react";
import { Logo } from "./Logo";

/** The frame of every screen outside a workspace. */
export function Porch({ actions, children }: { actions?: ReactNode; children: ReactNode }) {
  return (
    <div className="min-h-full">
      <div className="awning h-7 [--stripe:2rem]" />
      <header className="mx-auto flex h-16 max-w-6xl items-center justify-between px-5">
        <Logo />
        {actions}
      </header>
      <main className="mx-auto max-w-6xl px-5 pb-20">{children}</main>
    </div>
  );
}

export function Greeting({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="pt-6 pb-7 text-center sm:pt-12">
      <h1 className="heading text-4xl text-balance sm:text-5xl">{title}</h1>
      <p className="mx-auto mt-3 max-w-lg text-base text-balance text-muted">{children}</p>
    </div>
  );
}
