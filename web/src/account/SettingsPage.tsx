import { useDocumentTitle } from "@mantine/hooks";
import { ArrowLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { buttonClasses } from "@/ui/Button";
import { Porch } from "@/ui/Porch";
import { SettingsMenu } from "./SettingsMenu";

/** The frame of the pages that the settings menu leads to. */
export function SettingsPage({ title, children }: { title: string; children: ReactNode }) {
  useDocumentTitle(`${title} · Siesta`);
  const actions = (
    <div className="flex gap-1">
      <Link href="/" className={buttonClasses("quiet", "small")}>
        <ArrowLeft />
        Your projects
      </Link>
      <SettingsMenu />
    </div>
  );
  return (
    <Porch actions={actions}>
      <div className="mx-auto max-w-xl space-y-4">
        <h1 className="heading pt-6 text-4xl">{title}</h1>
        {children}
      </div>
    </Porch>
  );
}
