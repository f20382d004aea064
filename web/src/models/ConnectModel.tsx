import { RadioGroup } from "radix-ui";
import { useState } from "react";
import type { ProviderChoice } from "@/api/generated";
import { useMe } from "@/api/queries";
import { ProviderForm } from "./ProviderForm";

interface Props {
  providers: ProviderChoice[];
  /** The full name of a model to begin on. */
  model?: string | null;
  onConnected?: () => void;
}

export function ConnectModel({ providers, model, onConnected }: Props) {
  const operator = useMe()?.operator ?? false;
  const modelsOwn = providers.find(({ provider }) => model?.startsWith(`${provider}/`));
  const [name, setName] = useState((modelsOwn ?? providers[0])?.provider);
  const chosen = providers.find(({ provider }) => provider === name);

  return (
    <div className="space-y-4">
      <RadioGroup.Root aria-label="Provider" value={name} onValueChange={setName} className="flex flex-wrap gap-1.5">
        {providers.map(({ provider, label }) => (
          <RadioGroup.Item
            key={provider}
            value={provider}
            className="h-9 grow rounded-lg border px-3 font-medium text-muted hover:bg-hover aria-checked:border-shade aria-checked:bg-shade-wash aria-checked:text-ink"
          >
            {label}
          </RadioGroup.Item>
        ))}
      </RadioGroup.Root>
      {chosen && (
        <ProviderForm
          key={name}
          choice={chosen}
          operator={operator}
          model={chosen === modelsOwn ? model : null}
          onConnected={onConnected}
        />
      )}
    </div>
  );
}
