import { useMutation, useQuery } from "@tanstack/react-query";
import type { InferResponseType } from "hono/client";
import { useState } from "react";
import { Link } from "react-router";
import { hasRole, useUser } from "@/account";
import { Form } from "@/components/Form";
import { Loaded } from "@/components/Loaded";
import { Badge, Button, Card, confirm, Dialog, EmptyState, Field, FilePicker, Input, toast } from "@/components/ui";
import { api, call } from "@/lib/api";

type Class = InferResponseType<typeof api.classes.$get>[number];

export function Classes() {
  const isStaff = hasRole(useUser(), "staff");
  const query = useQuery({ queryKey: ["classes"], queryFn: () => call(api.classes.$get()) });
  const [isAdding, setIsAdding] = useState(false);

  return (
    <>
      <div className="mb-6 flex items-center justify-between">
        <h1 className="text-2xl font-semibold tracking-tight">Classes</h1>
        {isStaff && <Button onClick={() => setIsAdding(true)}>New class</Button>}
      </div>
      <Loaded query={query}>
        {(classes) =>
          classes.length === 0 ? (
            <EmptyState title="There are no classes yet" />
          ) : (
            <ul className="grid gap-3">
              {classes.map((each) => (
                <li key={each.id}>
                  <ClassCard {...each} />
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      <Dialog open={isAdding} onClose={() => setIsAdding(false)} title="New class">
        <NewClass onDone={() => setIsAdding(false)} />
      </Dialog>
    </>
  );
}

function ClassCard({ id, title, placesLeft, isBooked, hasPhoto }: Class) {
  const isStaff = hasRole(useUser(), "staff");
  const { booking } = api.classes[":id"];
  const param = { id: String(id) };
  const book = useMutation({
    mutationFn: () => call(booking.$post({ param })),
    onSuccess: () => toast("You have a place."),
  });
  const cancel = useMutation({ mutationFn: () => call(booking.$delete({ param })) });

  async function askToCancel() {
    if (await confirm({ title: `Give up your place in ${title}?`, action: "Give it up" })) cancel.mutate();
  }

  return (
    <Card className="flex flex-wrap items-center gap-4">
      {hasPhoto && <img src={`/api/classes/${id}/photo`} alt={title} className="size-12 rounded-lg object-cover" />}
      <div className="min-w-32 flex-1">
        <h2 className="font-medium wrap-anywhere">{title}</h2>
        <p className="text-sm text-muted-foreground">Places left: {placesLeft}</p>
      </div>
      {isBooked && <Badge variant="success">Booked</Badge>}
      {isStaff && (
        <Link to={`/classes/${id}`} className="py-2.5 text-sm font-medium text-primary">
          Who is coming
        </Link>
      )}
      {isBooked ? (
        <Button variant="outline" onClick={askToCancel}>
          Cancel booking
        </Button>
      ) : (
        <Button variant="outline" disabled={placesLeft === 0 || book.isPending} onClick={() => book.mutate()}>
          {placesLeft === 0 ? "Full" : "Book"}
        </Button>
      )}
    </Card>
  );
}

function NewClass({ onDone }: { onDone: () => void }) {
  const [photo, setPhoto] = useState<File>();

  async function add({ title, capacity }: Record<string, string>) {
    const upload = photo && (await call(api.uploads.$post({ form: { file: photo } })));
    await call(api.classes.$post({ json: { title, capacity: Number(capacity), photoId: upload?.id } }));
  }

  return (
    <Form submit="Add class" onSubmit={add} onDone={onDone}>
      {(errors) => (
        <>
          <Field label="Title" error={errors.title}>
            <Input name="title" />
          </Field>
          <Field label="Capacity" error={errors.capacity}>
            <Input name="capacity" type="number" />
          </Field>
          <FilePicker
            label="Photo"
            accept="image/png,image/jpeg"
            maxMegabytes={10}
            hint={photo?.name}
            onPick={setPhoto}
          />
        </>
      )}
    </Form>
  );
}
