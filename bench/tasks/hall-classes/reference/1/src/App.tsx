import { useMutation, useQuery } from "@tanstack/react-query";
import type { InferResponseType } from "hono/client";
import { Route } from "react-router";
import { AppShell, SignedIn } from "@/account";
import { Form } from "@/components/Form";
import { Loaded } from "@/components/Loaded";
import { Button, Card, Field, Input } from "@/components/ui";
import { api, call } from "@/lib/api";

export default function App() {
  return (
    <AppShell title="Classes at the hall" links={[]}>
      <Route element={<SignedIn />}>
        <Route path="/" element={<Classes />} />
      </Route>
    </AppShell>
  );
}

function Classes() {
  const classes = useQuery({ queryKey: ["classes"], queryFn: () => call(api.classes.$get()) });

  return (
    <div className="mx-auto grid max-w-xl gap-6">
      <h1 className="text-2xl font-semibold tracking-tight">Classes</h1>
      <Form
        submit="Post class"
        onSubmit={({ title, places }) => call(api.classes.$post({ json: { title, places: Number(places) } }))}
      >
        {(errors) => (
          <>
            <Field label="Class title" error={errors.title}>
              <Input name="title" />
            </Field>
            <Field label="Places" error={errors.places}>
              <Input name="places" type="number" />
            </Field>
          </>
        )}
      </Form>
      <Loaded query={classes}>
        {(rows) => (
          <ul className="grid gap-3">
            {rows.map((each) => (
              <ClassItem key={each.id} {...each} />
            ))}
          </ul>
        )}
      </Loaded>
    </div>
  );
}

function ClassItem({ id, title, places, booked, hasPlace, names }: InferResponseType<typeof api.classes.$get>[number]) {
  const json = { classId: id };
  const change = useMutation({
    mutationFn: () => call(hasPlace ? api.bookings.$delete({ json }) : api.bookings.$post({ json })),
  });

  return (
    <li>
      <Card className="grid justify-items-start gap-2 wrap-anywhere">
        <h2 className="font-medium">{title}</h2>
        <p className="text-sm text-muted-foreground">
          {booked} of {places} booked
        </p>
        {names.length > 0 && <p className="text-sm">Coming: {names.join(", ")}</p>}
        <Button variant="outline" disabled={change.isPending} onClick={() => change.mutate()}>
          {hasPlace ? "Give up my place" : "Take a place"}
        </Button>
      </Card>
    </li>
  );
}
