import { CopyField } from "./CopyField";
import { Dialog } from "./Dialog";

interface Props {
  title: string;
  description: string;
  label: string;
  secret: string;
  onClose: () => void;
}

/** Shows a token or a link that the server gives out only once. */
export function SecretDialog({ label, secret, ...dialog }: Props) {
  return (
    <Dialog {...dialog} ignoresOutsideClick>
      <CopyField label={label} value={secret} look="primary" />
    </Dialog>
  );
}
