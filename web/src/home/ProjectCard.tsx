import { Globe, Moon } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Project } from "@/api/generated";
import { formatAgo } from "@/lib/format";
import { ProjectMenu } from "@/project/ProjectMenu";
import { projectStatus } from "@/project/status";
import { StatusBadge } from "@/project/StatusBadge";
import { Mark } from "@/ui/Logo";
import { ROLE_LABELS } from "@/project/roles";

export function ProjectCard({ project }: { project: Project }) {
  const status = projectStatus(project);
  return (
    <li className="relative overflow-hidden rounded-2xl border bg-card shadow-rest transition-shadow hover:shadow-lift has-[a:focus-visible]:outline-2 has-[a:focus-visible]:outline-shade">
      <Screenshot key={project.screenshotUrl} url={project.screenshotUrl} />
      <div className="space-y-1.5 py-3 pr-2 pl-4">
        <div className="flex items-center gap-2">
          <h3 className="min-w-0 flex-1 truncate text-prose font-semibold">
            <Link href={`/projects/${project.projectId}`} className="outline-none after:absolute after:inset-0">
              {project.name}
            </Link>
          </h3>
          {project.published && (
            <span className="flex items-center gap-1 text-xs text-muted">
              <Globe className="size-3.5" />
              Published
            </span>
          )}
          <div className="relative">
            <ProjectMenu
              project={project}
              sessionId={project.sessionId}
              running={project.running}
              busy={project.busy}
            />
          </div>
        </div>
        {project.role !== "owner" && (
          <p className="truncate pr-2 text-xs text-muted">
            {ROLE_LABELS[project.role]} · shared by {project.ownerEmail ?? "the operator"}
          </p>
        )}
        {status?.tone === "bad" && (
          <p className="pr-2 text-xs">
            <span className="line-clamp-3 text-bad wrap-anywhere">{project.lastCause}</span>
            <span className="text-muted">Open it to see what to do next.</span>
          </p>
        )}
        <div className="flex min-h-6 items-center gap-2.5 pr-2 text-xs text-muted">
          {status && <StatusBadge status={status} />}
          {/* Beside "Published", it would read as if the site were down. */}
          {!project.running && !project.published && (
            <span className="flex items-center gap-1 whitespace-nowrap">
              <Moon className="size-3.5" />
              Put away
            </span>
          )}
          <time dateTime={project.updatedAt} className="ml-auto truncate">
            {formatAgo(project.updatedAt)}
          </time>
        </div>
      </div>
    </li>
  );
}

function Screenshot({ url }: { url: string | null }) {
  const [broken, setBroken] = useState(false);
  return (
    <div className="flex aspect-16/10 flex-col items-center justify-center overflow-hidden border-b bg-well">
      {url && !broken ? (
        <img
          src={url}
          alt=""
          loading="lazy"
          onError={() => setBroken(true)}
          className="size-full object-cover object-top"
        />
      ) : (
        <>
          <Mark className="size-12 opacity-30 grayscale" />
          <p className="text-xs text-muted">No screenshot yet</p>
        </>
      )}
    </div>
  );
}
