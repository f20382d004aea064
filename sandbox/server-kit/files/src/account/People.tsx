import { useMutation, useQuery } from "@tanstack/react-query";
import { Loaded } from "@/components/Loaded";
import { Button, Dialog, Field, Input, Select, Table, toast } from "@/components/ui";
import { api, call } from "@/lib/api";
import type { User } from "../../server/kit/tables.ts";
import type { Role } from "../../server/roles.ts";
import { useUser } from "./session";

/** The admin's page, for giving out roles and helping someone who has lost their password. */
export function People() {
  const query = useQuery({ queryKey: ["admin-people"], queryFn: () => call(api.admin.people.$get()) });

  return (
    <>
      <h1 className="mb-6 text-2xl font-semibold tracking-tight">People</h1>
      <Loaded query={query}>
        {({ people, roles }) => (
          <Table
            label="People"
            rows={people}
            rowKey={({ id }) => id}
            columns={[
              { header: "Name", cell: ({ name }) => name },
              { header: "Email", cell: ({ email }) => email },
              { header: "Role", cell: (person) => <RoleSelect person={person} roles={roles} /> },
              { header: "Password", align: "right", cell: (person) => <ResetLink person={person} /> },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

function RoleSelect({ person, roles }: { person: User; roles: readonly Role[] }) {
  const user = useUser();
  const change = useMutation({
    mutationFn: (role: Role) => call(api.admin.people[":id"].role.$put({ param: { id: person.id }, json: { role } })),
    onSuccess: (_, role) => toast(`${person.name} now has the role ${role}.`),
  });

  return (
    <Select
      aria-label={`Role of ${person.name}`}
      className="w-36"
      value={change.isPending ? change.variables : person.role}
      disabled={person.id === user?.id}
      onChange={(event) => change.mutate(event.target.value as Role)}
    >
      {roles.map((role) => (
        <option key={role}>{role}</option>
      ))}
    </Select>
  );
}

function ResetLink({ person }: { person: User }) {
  const { mutate, data, reset } = useMutation({
    mutationFn: () => call(api.admin.people[":id"]["reset-link"].$post({ param: { id: person.id } })),
  });

  return (
    <>
      <Button variant="outline" onClick={() => mutate()}>
        Make reset link
      </Button>
      <Dialog open={data !== undefined} onClose={reset} title={`Reset link for ${person.name}`} className="text-left">
        <Field
          label="Link"
          hint={`Nothing has been sent, so pass this on yourself. It works once, within ${data?.hours} hours.`}
        >
          <Input readOnly value={data?.link ?? ""} onFocus={(event) => event.target.select()} />
        </Field>
      </Dialog>
    </>
  );
}
