import { ChevronDown, KeyRound, Plug } from "lucide-react";
import { Button } from "@/ui/Button";
import { Menu, MenuChoices, MenuItem, MenuSeparator } from "@/ui/Menu";
import { modelName, openModelsDialog, pickModel, useModels } from "./state";

export function ModelPicker() {
  const { models, chosen, loaded } = useModels();
  if (!loaded) return null;
  if (!chosen) {
    return (
      <Button icon={Plug} onClick={openModelsDialog}>
        Connect a model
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
      <MenuChoices
        label="Model"
        value={chosen}
        choices={models.map((value) => ({ value, label: value }))}
        onChange={pickModel}
      />
      <MenuSeparator />
      <MenuItem icon={KeyRound} onSelect={openModelsDialog}>
        Manage models
      </MenuItem>
    </Menu>
  );
}
