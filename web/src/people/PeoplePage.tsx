import { useQuery } from "@tanstack/react-query";
import { SettingsPage } from "@/account/SettingsPage";
import { hasCode } from "@/api/http";
import { accountsQuery } from "@/api/queries";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { Rows, Section } from "@/ui/Section";
import { Invitations } from "./Invitations";
import { Person } from "./Person";
import { ResetLinks } from "./ResetLinks";
import { SharedModels } from "./SharedModels";

export function PeoplePage() {
  return (
    <SettingsPage title="People">
      <People />
    </SettingsPage>
  );
}

function People() {
  const list = useQuery(accountsQuery);
  if (hasCode(list.error, "admin_only"))
    return <Placeholder title="For admins" text="Only an admin can see and invite people." />;
  if (!list.data) return <Unloaded query={list} />;
  return (
    <>
      <Section
        title="Accounts"
        text="Each sees its own projects, and those shared with it. An allowance is for the shared models."
      >
        <Rows>
          {list.data.users.map((account) => (
            <Person key={account.userId} account={account} />
          ))}
        </Rows>
      </Section>
      <SharedModels />
      <Invitations />
      <ResetLinks />
    </>
  );
}
