import { useQuery } from "@tanstack/react-query";
import { useParams } from "react-router";
import { Loaded } from "@/components/Loaded";
import { EmptyState, Table } from "@/components/ui";
import { api, call } from "@/lib/api";

export function Attendees() {
  const { id = "" } = useParams();
  const query = useQuery({
    queryKey: ["attendees", id],
    queryFn: () => call(api.classes[":id"].attendees.$get({ param: { id } })),
  });

  return (
    <>
      <h1 className="mb-6 text-2xl font-semibold tracking-tight">Who is coming</h1>
      <Loaded query={query}>
        {(people) => (
          <Table
            label="Who is coming"
            rows={people}
            rowKey={({ email }) => email}
            columns={[
              { header: "Name", cell: ({ name }) => name },
              { header: "Email", cell: ({ email }) => email },
            ]}
            empty={<EmptyState title="Nobody has booked yet" />}
          />
        )}
      </Loaded>
    </>
  );
}
