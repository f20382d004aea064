import type { PolicyMode } from "@/api/generated";
import { MODE_CHOICES, MODES } from "@/project/modes";
import { Button } from "@/ui/Button";
import { Menu, MenuChoices } from "@/ui/Menu";

export function ModePicker({ mode, onChange }: { mode: PolicyMode; onChange: (mode: PolicyMode) => void }) {
  const { label, icon } = MODES[mode];
  const trigger = (
    <Button look="quiet" icon={icon} aria-label={`Mode: ${label}`}>
      {label}
    </Button>
  );
  return (
    <Menu align="start" trigger={trigger}>
      <MenuChoices label="Mode" value={mode} choices={MODE_CHOICES} onChange={onChange} />
    </Menu>
  );
}
