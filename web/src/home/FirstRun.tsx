import type { ModelList } from "@/api/generated";
import { useMe } from "@/api/queries";
import { ConnectModel } from "@/models/ConnectModel";
import { Greeting } from "@/ui/Porch";
import { DemoOffer } from "./DemoOffer";

export function FirstRun({ models }: { models: ModelList }) {
  const me = useMe();
  return (
    <>
      <Greeting title="Welcome to Siesta">
        Describe an app and step away. Siesta builds it, checks it, and repairs what fails.
      </Greeting>
      <div className="mx-auto max-w-xl space-y-4">
        <section className="rounded-2xl border bg-card p-5 shadow-lift">
          <h2 className="heading text-xl">Connect a model</h2>
          <p className="mt-1 mb-4 text-muted">
            {me?.operator === false &&
              "No model is shared with you yet. Ask the operator, who runs Siesta, or use a key of your own. "}
            Your key is checked with one small call to the model, then stored encrypted.
          </p>
          <ConnectModel providers={models.providers} />
        </section>
        <DemoOffer demo={models.demo} />
      </div>
    </>
  );
}
