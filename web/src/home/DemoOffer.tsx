import { Play } from "lucide-react";
import type { Demo } from "@/api/generated";
import { Button } from "@/ui/Button";
import { FormError } from "@/ui/Field";
import { useStartProject } from "./useStartProject";

export function DemoOffer({ demo }: { demo: Demo }) {
  const start = useStartProject();
  return (
    <section className="flex flex-wrap items-center gap-x-4 gap-y-3 rounded-2xl border border-dashed border-edge px-5 py-4">
      <div className="flex-1 basis-56">
        <h2 className="font-semibold">Just looking?</h2>
        <p className="text-muted">The demo needs no key. Its replies are scripted; its sandbox and checks are real.</p>
      </div>
      <Button
        size="large"
        icon={Play}
        busy={start.isPending || start.isSuccess}
        onClick={() => start.mutate({ message: demo.prompt, model: demo.model })}
      >
        Run the demo
      </Button>
      <FormError message={start.error?.message} />
    </section>
  );
}
