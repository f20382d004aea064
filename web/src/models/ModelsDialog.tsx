import { useQuery } from "@tanstack/react-query";
import { KeyRound, Trash2 } from "lucide-react";
import type { ModelChoice } from "@/api/generated";
import { modelsQuery, queryClient } from "@/api/queries";
import { api } from "@/api/routes";
import { IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { Dialog } from "@/ui/Dialog";
import { Unloaded } from "@/ui/Placeholder";
import { ConnectModel } from "./ConnectModel";
import { describePrice } from "./price";
import { closeModelsDialog, openModelsOn, realModels, useModelsDialog } from "./state";

export function ModelsDialog() {
  const { open, model } = useModelsDialog();
  const models = useQuery(modelsQuery);
  if (!open) return null;

  return (
    <Dialog title="Models" description="Keys are stored encrypted, and never shown again." onClose={closeModelsDialog}>
      {models.data ? (
        <>
          <ul aria-label="Connected models" className="mb-5 divide-y rounded-xl border empty:hidden">
            {realModels(models.data).map((choice) => (
              <ConnectedModel key={choice.model} {...choice} />
            ))}
          </ul>
          <ConnectModel key={model} model={model} providers={models.data.providers} onConnected={closeModelsDialog} />
        </>
      ) : (
        <Unloaded query={models} />
      )}
    </Dialog>
  );
}

function ConnectedModel({ model, saved, keyHint, price }: ModelChoice) {
  async function remove() {
    queryClient.setQueryData(modelsQuery.queryKey, await api.removeModel(model));
  }
  const source = saved ? (keyHint ? `Key ${keyHint}` : "No key") : "From the server’s settings";
  return (
    <li className="flex items-center gap-2 py-2 pr-2 pl-3">
      <div className="min-w-0 flex-1">
        <p className="truncate font-medium">{model}</p>
        <p className="text-xs text-muted">{source}</p>
        {price && <p className="text-xs text-muted">{describePrice(price)}</p>}
      </div>
      {saved && keyHint && (
        <IconButton label={`Replace the key of ${model}`} icon={KeyRound} onClick={() => openModelsOn(model)} />
      )}
      {saved && (
        <Confirm
          title={`Remove ${model}?`}
          description={keyHint ? "To connect it again, you may need its key." : "You can connect it again later."}
          action="Remove"
          onConfirm={remove}
        >
          {(ask) => <IconButton label={`Remove ${model}`} icon={Trash2} onClick={ask} />}
        </Confirm>
      )}
    </li>
  );
}
