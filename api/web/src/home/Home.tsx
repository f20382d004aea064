import { useDocumentTitle } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { SettingsMenu } from "@/account/SettingsMenu";
import { modelsQuery, projectsQuery } from "@/api/queries";
import { realModels } from "@/models/state";
import { Unloaded } from "@/ui/Placeholder";
import { Porch } from "@/ui/Porch";
import { DemoOffer } from "./DemoOffer";
import { FirstRun } from "./FirstRun";
import { NewProject } from "./NewProject";
import { ProjectCard } from "./ProjectCard";

const REFRESH_MS = 3000;

export function Home() {
  useDocumentTitle("Siesta");
  return (
    <Porch actions={<SettingsMenu />}>
      <HomeContent />
    </Porch>
  );
}

function HomeContent() {
  const models = useQuery(modelsQuery);
  const list = useQuery({ ...projectsQuery, refetchInterval: REFRESH_MS });
  if (!models.data) return <Unloaded query={models} />;
  if (!list.data) return <Unloaded query={list} />;

  const { projects } = list.data;
  if (projects.length === 0 && realModels(models.data).length === 0) return <FirstRun models={models.data} />;
  return (
    <>
      <NewProject />
      {projects.length === 0 ? (
        <div className="mx-auto mt-14 max-w-lg">
          <DemoOffer demo={models.data.demo} />
        </div>
      ) : (
        <section aria-labelledby="projects" className="mt-14">
          <h2 id="projects" className="heading mb-4 text-xl">
            Your projects
          </h2>
          <ul className="grid grid-cols-1 gap-5 sm:grid-cols-2 lg:grid-cols-3">
            {projects.map((project) => (
              <ProjectCard key={project.projectId} project={project} />
            ))}
          </ul>
        </section>
      )}
    </>
  );
}
