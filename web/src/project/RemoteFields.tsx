import { Checkbox } from "@/ui/Checkbox";
import { Field } from "@/ui/Field";

export interface Access {
  url: string;
  token: string;
  keepToken: boolean;
}

interface Props {
  access: Access;
  /** Whether a token is kept for this URL. */
  hasToken?: boolean;
  onChange: (change: Partial<Access>) => void;
}

/** A git remote, to import from, pull from or push to. */
export function RemoteFields({ access: { url, token, keepToken }, hasToken, onChange }: Props) {
  return (
    <>
      <Field
        label="Repository URL"
        placeholder="https://example.com/you/app.git"
        required
        inputMode="url"
        autoCapitalize="off"
        value={url}
        onChange={(event) => onChange({ url: event.target.value })}
      />
      <Field
        label="Access token"
        hint={hasToken ? "One is kept. Leave this empty to use it." : "If the remote needs one."}
        type="password"
        // Browsers ignore "off" here, and would fill in the password for Siesta itself.
        autoComplete="new-password"
        value={token}
        onChange={(event) => onChange({ token: event.target.value })}
      />
      <Checkbox
        label="Keep the token"
        hint="It is stored encrypted, and sent only to this URL."
        checked={keepToken}
        onChange={(checked) => onChange({ keepToken: checked })}
      />
    </>
  );
}
