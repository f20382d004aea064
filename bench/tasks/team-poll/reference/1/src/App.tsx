import { QueryClientProvider, useMutation, useQuery } from "@tanstack/react-query";
import { BrowserRouter, Route, Routes, useNavigate, useParams } from "react-router";
import { Form } from "@/components/Form";
import { Loaded } from "@/components/Loaded";
import { Button, Field, Input, Textarea } from "@/components/ui";
import { api, call } from "@/lib/api";
import { createQueryClient } from "@/lib/queries";

const queryClient = createQueryClient();

export default function App() {
  return (
    <QueryClientProvider client={queryClient}>
      <BrowserRouter>
        <main className="mx-auto grid max-w-lg gap-6 px-4 py-10 wrap-anywhere">
          <Routes>
            <Route path="/" element={<NewPoll />} />
            <Route path="/polls/:id" element={<Poll />} />
          </Routes>
        </main>
      </BrowserRouter>
    </QueryClientProvider>
  );
}

function NewPoll() {
  const navigate = useNavigate();

  function create({ question, choices }: Record<string, string>) {
    const lines = choices.split("\n").map((line) => line.trim());
    return call(api.polls.$post({ json: { question, choices: lines.filter(Boolean) } }));
  }

  return (
    <>
      <h1 className="text-2xl font-semibold tracking-tight">Ask the team</h1>
      <Form submit="Create poll" onSubmit={create} onDone={({ id }) => navigate(`/polls/${id}`)}>
        {(errors) => (
          <>
            <Field label="Question" error={errors.question}>
              <Input name="question" />
            </Field>
            <Field label="Choices" hint="One on each line." error={errors.choices}>
              <Textarea name="choices" />
            </Field>
          </>
        )}
      </Form>
    </>
  );
}

function Poll() {
  const { id = "" } = useParams();
  const route = api.polls[":id"];
  const poll = useQuery({ queryKey: ["polls", id], queryFn: () => call(route.$get({ param: { id } })) });
  const vote = useMutation({
    mutationFn: (choice: number) => call(route.vote.$put({ param: { id }, json: { choice } })),
  });

  return (
    <Loaded query={poll}>
      {({ question, results }) => (
        <>
          <h1 className="text-2xl font-semibold tracking-tight">{question}</h1>
          <ul className="divide-y">
            {results.map(({ name, count }, choice) => (
              <li key={choice} className="flex items-center gap-4 py-3">
                <span className="flex-1">{name}</span>
                <output aria-label="Votes" className="shrink-0 font-semibold tabular-nums">
                  {count}
                </output>
                <Button variant="outline" onClick={() => vote.mutate(choice)}>
                  Vote
                </Button>
              </li>
            ))}
          </ul>
          <p className="text-sm text-muted-foreground">Send this page's address to whoever should have a say.</p>
        </>
      )}
    </Loaded>
  );
}
