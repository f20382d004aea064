import { useQuery } from "@tanstack/react-query";
import { ChevronDown, KeyRound, Plug } from "lucide-react";
import { describeAllowance } from "@/account/allowance";
import type { ModelChoice } from "@/api/generated";
import { meQuery } from "@/api/queries";
import { Button } from "@/ui/Button";
import { Menu, MenuChoices, MenuItem, MenuSeparator } from "@/ui/Menu";
import { modelName, openModelsDialog, pickModel, useModels } from "./state";

export function ModelPicker() {
  const { models, chosen, loaded } = useModels();
  if (!loaded) return null;
  if (!chosen) {
    return (
      <Button icon={Plug} aria-label="Connect a model" onClick={openModelsDialog} className="min-w-0 shrink!">
        <span className="truncate">
          Connect<span className="max-sm:hidden"> a model</span>
        </span>
      </Button>
    );
  }

  const trigger = (
    <Button look="quiet" aria-label={`Model: ${modelName(chosen)}`} className="min-w-0 shrink!">
      <span className="truncate">{modelName(chosen)}</span>
      <ChevronDown className="size-3.5" />
    </Button>
  );
  return (
    <Menu align="start" trigger={trigger}>
      <Choices models={models} chosen={chosen} />
      <MenuSeparator />
      <MenuItem icon={KeyRound} onSelect={openModelsDialog}>
        Manage models
      </MenuItem>
    </Menu>
  );
}

/** Mounted when the menu opens, which asks for the allowance anew. */
function Choices({ models, chosen }: { models: ModelChoice[]; chosen: string }) {
  const me = useQuery(meQuery).data;
  function whoPays({ payer }: ModelChoice) {
    if (!me || me.operator) return undefined;
    return payer === "user" ? "You pay, with your own key" : `The operator pays: ${describeAllowance(me)}`;
  }
  function hintFor(choice: ModelChoice) {
    const assumed = choice.price?.source === "assumed" && "Its price is assumed";
    return [whoPays(choice), assumed].filter(Boolean).join(" · ") || undefined;
  }
  const choices = models.map((choice) => ({ value: choice.model, label: choice.model, hint: hintFor(choice) }));
  return <MenuChoices label="Model" value={chosen} choices={choices} onChange={pickModel} />;
}
