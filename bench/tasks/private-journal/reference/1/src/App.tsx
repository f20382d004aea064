import { useMutation, useQuery } from "@tanstack/react-query";
import { Link, Route, useNavigate, useParams } from "react-router";
import { AppShell, SignedIn } from "@/account";
import { Form } from "@/components/Form";
import { Loaded } from "@/components/Loaded";
import { Button, EmptyState, Field, Input, Textarea } from "@/components/ui";
import { api, call } from "@/lib/api";

export default function App() {
  return (
    <AppShell title="Journal" links={[]}>
      <Route element={<SignedIn />}>
        <Route path="/" element={<Entries />} />
        <Route path="/entries/:id" element={<Entry />} />
      </Route>
    </AppShell>
  );
}

function Entries() {
  const entries = useQuery({ queryKey: ["entries"], queryFn: () => call(api.entries.$get()) });

  return (
    <div className="mx-auto grid max-w-xl gap-6">
      <h1 className="text-2xl font-semibold tracking-tight">Your journal</h1>
      <Form submit="Save entry" onSubmit={({ title, body }) => call(api.entries.$post({ json: { title, body } }))}>
        {(errors) => (
          <>
            <Field label="Title" error={errors.title}>
              <Input name="title" />
            </Field>
            <Field label="Your thoughts">
              <Textarea name="body" />
            </Field>
          </>
        )}
      </Form>
      <Loaded query={entries}>
        {(rows) =>
          rows.length === 0 ? (
            <EmptyState title="Nothing written yet" />
          ) : (
            <ul className="divide-y">
              {rows.map(({ id, title }) => (
                <li key={id}>
                  <Link to={`/entries/${id}`} className="block py-3 font-medium wrap-anywhere text-primary">
                    {title}
                  </Link>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </div>
  );
}

function Entry() {
  const { id = "" } = useParams();
  const navigate = useNavigate();
  const route = api.entries[":id"];
  const entry = useQuery({ queryKey: ["entries", id], queryFn: () => call(route.$get({ param: { id } })) });
  const remove = useMutation({
    mutationFn: () => call(route.$delete({ param: { id } })),
    onSuccess: () => navigate("/"),
  });

  return (
    <Loaded query={entry}>
      {({ title, body }) => (
        <article className="mx-auto grid max-w-xl justify-items-start gap-4 wrap-anywhere">
          <h1 className="text-2xl font-semibold tracking-tight">{title}</h1>
          <p className="whitespace-pre-wrap">{body}</p>
          <Button variant="outline" onClick={() => remove.mutate()}>
            Delete entry
          </Button>
        </article>
      )}
    </Loaded>
  );
}
