import { RadioGroup } from "radix-ui";
import { useState } from "react";
import type { ProviderChoice } from "@/api/generated";
import { useMe } from "@/api/queries";
import { ProviderForm } from "./ProviderForm";

export function ConnectModel({ providers, onConnected }: { providers: ProviderChoice[]; onConnected?: () => void }) {
  const operator = useMe()?.operator ?? false;
  // Only the operator may give an address, and a provider with no default needs one.
  const offered = providers.filter(({ defaultUrl }) => operator || defaultUrl !== null);
  const [name, setName] = useState(offered[0]?.provider);
  const chosen = offered.find(({ provider }) => provider === name);

  return (
    <div className="space-y-4">
      <RadioGroup.Root aria-label="Provider" value={name} onValueChange={setName} className="flex flex-wrap gap-1.5">
        {offered.map(({ provider, label }) => (
          <RadioGroup.Item
            key={provider}
            value={provider}
            className="h-9 grow rounded-lg border px-3 font-medium text-muted hover:bg-hover aria-checked:border-shade aria-checked:bg-shade-wash aria-checked:text-ink"
          >
            {label}
          </RadioGroup.Item>
        ))}
      </RadioGroup.Root>
      {chosen && <ProviderForm key={name} choice={chosen} operator={operator} onConnected={onConnected} />}
    </div>
  );
}
