import { Field } from "@/ui/Field";

interface Props {
  url: string;
  token: string;
  onUrlChange: (url: string) => void;
  onTokenChange: (token: string) => void;
}

/** A git remote, to import from or push to. */
export function RemoteFields({ url, token, onUrlChange, onTokenChange }: Props) {
  return (
    <>
      <Field
        label="Repository URL"
        placeholder="https://example.com/you/app.git"
        required
        inputMode="url"
        autoCapitalize="off"
        value={url}
        onChange={(event) => onUrlChange(event.target.value)}
      />
      <Field
        label="Access token"
        hint="If the remote needs one. It is used once, and never stored."
        type="password"
        // Browsers ignore "off" here, and would fill in the password for Siesta itself.
        autoComplete="new-password"
        value={token}
        onChange={(event) => onTokenChange(event.target.value)}
      />
    </>
  );
}
