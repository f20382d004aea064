import { useMutation } from "@tanstack/react-query";
import { KeyRound, LogOut, Settings2 } from "lucide-react";
import { api } from "@/api/routes";
import { useTheme } from "@/lib/theme";
import { openModelsDialog } from "@/models/state";
import { IconButton } from "@/ui/Button";
import { Menu, MenuChoices, MenuItem, MenuSeparator } from "@/ui/Menu";

const THEMES = [
  { value: "system", label: "Match the system" },
  { value: "light", label: "Light" },
  { value: "dark", label: "Dark" },
] as const;

export function SettingsMenu() {
  const { theme } = useTheme();
  // Loading the page anew leaves nothing of the account in memory.
  const signOut = useMutation({ mutationFn: api.signOut, onSuccess: () => location.assign("/") });
  return (
    <Menu align="end" trigger={<IconButton label="Settings" icon={Settings2} />}>
      <MenuItem icon={KeyRound} onSelect={openModelsDialog}>
        Models
      </MenuItem>
      <MenuSeparator />
      <MenuChoices
        label="Theme"
        value={theme}
        choices={THEMES}
        onChange={(next) => useTheme.setState({ theme: next })}
      />
      <MenuSeparator />
      <MenuItem icon={LogOut} onSelect={() => signOut.mutate()}>
        Sign out
      </MenuItem>
    </Menu>
  );
}
