import { useMutation } from "@tanstack/react-query";
import { Bell, KeyRound, LogOut, Settings2, UserRound, UsersRound } from "lucide-react";
import { useLocation } from "wouter";
import { useMe } from "@/api/queries";
import { api } from "@/api/routes";
import { leaveBrowser } from "@/lib/owner";
import { useTheme } from "@/lib/theme";
import { openModelsDialog } from "@/models/state";
import { openNotificationsDialog } from "@/notifications/NotificationsDialog";
import { turnPushOff } from "@/notifications/push";
import { IconButton } from "@/ui/Button";
import { Menu, MenuChoices, MenuItem, MenuSeparator } from "@/ui/Menu";

const THEMES = [
  { value: "system", label: "Match the system" },
  { value: "light", label: "Light" },
  { value: "dark", label: "Dark" },
] as const;

/** Whoever uses this browser next must not get this account's news. A failure to end that is no reason to stay. */
async function leave() {
  await turnPushOff().catch(() => {});
  await api.signOut();
}

export function SettingsMenu() {
  const { theme } = useTheme();
  const me = useMe();
  const [, navigate] = useLocation();
  const signOut = useMutation({ mutationFn: leave, onSuccess: leaveBrowser });
  return (
    <Menu align="end" trigger={<IconButton label="Settings" icon={Settings2} />}>
      {me?.email && <p className="max-w-64 truncate px-2 py-1 text-xs text-muted">{me.email}</p>}
      <MenuItem icon={UserRound} onSelect={() => navigate("/account")}>
        Account
      </MenuItem>
      {me?.admin && (
        <MenuItem icon={UsersRound} onSelect={() => navigate("/people")}>
          People
        </MenuItem>
      )}
      <MenuItem icon={KeyRound} onSelect={openModelsDialog}>
        Models
      </MenuItem>
      <MenuItem icon={Bell} onSelect={openNotificationsDialog}>
        Notifications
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
