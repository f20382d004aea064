import type { SiteAccess, SiteSettings } from "@/api/generated";
import { AppAddress } from "../AppAddress";
import { showsSecretLink } from "./access";
import { LocalOnly } from "./LocalOnly";
import { ReplaceSecretLink } from "./ReplaceSecretLink";

const WHO_CAN_OPEN: Record<SiteAccess, string> = {
  link: "The link is secret, and anyone who has it can open the app.",
  public: "The app is public: anyone who reaches this address can open it.",
  password: "Visitors are asked for the password first.",
};

/** `settings` is left out if they could not be read. */
export function SiteAddress({ url, settings }: { url: string; settings?: SiteSettings }) {
  // That anyone can open it is untrue of an address that works only here.
  const saysWho = settings && (!settings.isLocal || settings.access === "password");
  return (
    <div className="space-y-2">
      <AppAddress url={url} />
      {saysWho && <p className="text-small text-muted">{WHO_CAN_OPEN[settings.access]}</p>}
      {settings?.isLocal && <LocalOnly networkAddress={settings.networkAddress} />}
      {settings && showsSecretLink(settings) && <ReplaceSecretLink what="address" />}
    </div>
  );
}
