import { useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { meQuery, useAuthOptions } from "@/api/queries";
import { oidcUrl } from "@/api/routes";
import { NotificationSettings, WHEN_NOTIFIED } from "@/notifications/NotificationSettings";
import { buttonClasses } from "@/ui/Button";
import { Unloaded } from "@/ui/Placeholder";
import { Section } from "@/ui/Section";
import { describeAllowance } from "./allowance";
import { ApiTokens } from "./ApiTokens";
import { Email } from "./Email";
import { Password } from "./Password";
import { SettingsPage } from "./SettingsPage";
import { useNoSharedModel } from "./useNoSharedModel";

export function AccountPage() {
  const query = useQuery(meQuery);
  const me = query.data;
  const noSharedModel = useNoSharedModel();
  return (
    <SettingsPage title="Account">
      {me ? (
        <>
          <p className="text-base wrap-anywhere text-muted">Signed in as {me.email ?? "the operator"}.</p>
          {!me.operator && (
            <Section
              title="Allowance"
              text="For the models that are shared with you. Models with your own key don’t count."
            >
              <p className="text-prose font-semibold tabular-nums">{describeAllowance(me)}</p>
              {noSharedModel && (
                <p className="text-small text-warn">
                  There is nothing to spend it on yet. Ask the operator, who runs Siesta, to share a model.
                </p>
              )}
            </Section>
          )}
          <Section title="Notifications" text={WHEN_NOTIFIED}>
            <NotificationSettings />
          </Section>
          <Password me={me} />
          <Email me={me} />
          <LinkIdentity linked={me.hasIdentity} />
          <ApiTokens />
        </>
      ) : (
        <Unloaded query={query} />
      )}
    </SettingsPage>
  );
}

function LinkIdentity({ linked }: { linked: boolean }) {
  const label = useAuthOptions()?.oidcLabel;
  if (!label) return null;
  return (
    <Section
      title="Single sign-on"
      text={
        linked
          ? `It is linked: ${label} signs you in to this account.`
          : `Once it is linked, ${label} signs you in to this account.`
      }
    >
      <a href={oidcUrl({ link: "true" })} className={clsx(buttonClasses("plain", "large"), "max-w-full hover:bg-well")}>
        <span className="truncate">Link {label}</span>
      </a>
    </Section>
  );
}
