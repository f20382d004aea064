import { useDocumentTitle } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { SettingsMenu } from "@/account/SettingsMenu";
import { meQuery, modelsQuery, projectsQuery } from "@/api/queries";
import { useReturnProblem } from "@/entry/returnProblem";
import { realModels } from "@/models/state";
import { FormError } from "@/ui/Field";
import { Unloaded } from "@/ui/Placeholder";
import { Porch } from "@/ui/Porch";
import { DemoOffer } from "./DemoOffer";
import { FirstRun } from "./FirstRun";
import { ImportButton } from "./import/ImportButton";
import { NewProject } from "./NewProject";
import { ProjectCard } from "./ProjectCard";

const REFRESH_MS = 3000;

export function Home() {
  useDocumentTitle("Siesta");
  const problem = useReturnProblem();
  return (
    <Porch
      actions={
        <div className="flex items-center gap-1">
          <ImportButton />
          <SettingsMenu />
        </div>
      }
    >
      <div className="mx-auto max-w-xl">
        <FormError message={problem.message} />
      </div>
      <HomeContent />
    </Porch>
  );
}

function HomeContent() {
  const me = useQuery({ ...meQuery, refetchOnMount: false });
  const models = useQuery(modelsQuery);
  const list = useQuery({ ...projectsQuery, refetchInterval: REFRESH_MS });
  // Until it is known who this is, the draft may be someone else's.
  if (!me.data) return <Unloaded query={me} />;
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
