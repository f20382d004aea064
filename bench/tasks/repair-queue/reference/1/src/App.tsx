import { QueryClientProvider, useMutation, useQuery } from "@tanstack/react-query";
import { Form } from "@/components/Form";
import { Loaded } from "@/components/Loaded";
import { Button, Field, Input, Select } from "@/components/ui";
import { api, call } from "@/lib/api";
import { createQueryClient } from "@/lib/queries";
import { STATUSES } from "@/lib/statuses";

type Repair = { id: number; item: string; status: string };

const queryClient = createQueryClient();

export default function App() {
  return (
    <QueryClientProvider client={queryClient}>
      <main className="mx-auto grid max-w-2xl gap-6 px-4 py-10 wrap-anywhere">
        {location.pathname === "/screen" ? <Screen /> : <Queue />}
      </main>
    </QueryClientProvider>
  );
}

function useRepairs() {
  return useQuery({ queryKey: ["repairs"], queryFn: () => call(api.repairs.$get()), refetchInterval: 2000 });
}

function Queue() {
  const repairs = useRepairs();

  return (
    <>
      <h1 className="text-2xl font-semibold tracking-tight">Repair café</h1>
      <Form submit="Add to queue" onSubmit={({ item }) => call(api.repairs.$post({ json: { item } }))}>
        {(errors) => (
          <Field label="What needs fixing" error={errors.item}>
            <Input name="item" />
          </Field>
        )}
      </Form>
      <Loaded query={repairs}>
        {(rows) => (
          <ul className="divide-y">
            {rows.map((repair) => (
              <RepairItem key={repair.id} {...repair} />
            ))}
          </ul>
        )}
      </Loaded>
    </>
  );
}

function RepairItem({ id, item, status }: Repair) {
  const move = useMutation({ mutationFn: (to: string) => call(api.repairs.$patch({ json: { id, status: to } })) });
  const remove = useMutation({ mutationFn: () => call(api.repairs.$delete({ json: { id } })) });

  return (
    <li className="flex flex-wrap items-center gap-3 py-3">
      <span className="min-w-40 flex-1 font-medium">{item}</span>
      <Select aria-label="Status" value={status} onChange={(event) => move.mutate(event.target.value)}>
        {STATUSES.map((each) => (
          <option key={each}>{each}</option>
        ))}
      </Select>
      <Button variant="outline" onClick={() => remove.mutate()}>
        Handed back
      </Button>
    </li>
  );
}

function Screen() {
  const repairs = useRepairs();

  return (
    <>
      <h1 className="text-4xl font-semibold tracking-tight">Ready to collect</h1>
      <Loaded query={repairs}>
        {(rows) => (
          <ul className="grid gap-4 text-3xl">
            {rows
              .filter(({ status }) => status === "Mended")
              .map(({ id, item }) => (
                <li key={id}>{item}</li>
              ))}
          </ul>
        )}
      </Loaded>
    </>
  );
}
