import { useMutation, useQuery } from "@tanstack/react-query";
import { Pencil, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import type { EnvChanges } from "@/api/generated";
import { envQuery, queryClient } from "@/api/queries";
import { api } from "@/api/routes";
import { Button, IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, LinesField } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { Row, Rows } from "@/ui/Section";
import type { ProjectDialogProps } from "./useChangeProject";

// The server's redactor has the same list.
const PUBLIC_NAME = /^(VITE|NEXT_PUBLIC|NUXT_PUBLIC|EXPO_PUBLIC|PUBLIC|REACT_APP|VUE_APP|GATSBY)_/;

export function EnvDialog({ project: { projectId }, onClose }: ProjectDialogProps) {
  const env = useQuery(envQuery(projectId));
  const [name, setName] = useState("");
  const [value, setValue] = useState("");
  const nameField = useRef<HTMLInputElement>(null);
  const valueField = useRef<HTMLTextAreaElement>(null);
  const change = useMutation({
    mutationFn: (changes: EnvChanges) => api.changeEnv(projectId, changes),
    meta: { showsOwnError: true },
    // A value is not to linger in the cache.
    gcTime: 0,
    async onSuccess(names) {
      await queryClient.cancelQueries(envQuery(projectId));
      queryClient.setQueryData(envQuery(projectId).queryKey, names);
      nameField.current?.focus();
    },
  });
  const names = env.data?.names ?? [];

  function fill(nextName: string) {
    setName(nextName);
    setValue("");
  }

  function replace(known: string) {
    fill(known);
    valueField.current?.focus();
  }

  return (
    <Dialog
      title="Environment values"
      description="Keys and settings that stay out of the code. The preview restarts with them, and a published site gets them at its next build."
      onClose={onClose}
    >
      <div className="grid gap-4">
        <Rows>
          {names.map((known) => (
            <Row key={known} title={known} detail={PUBLIC_NAME.test(known) ? "Visitors can read it" : "Value hidden"}>
              <IconButton label={`Replace ${known}`} icon={Pencil} onClick={() => replace(known)} />
              <IconButton
                label={`Remove ${known}`}
                icon={Trash2}
                onClick={() => change.mutate({ values: { [known]: null } })}
              />
            </Row>
          ))}
        </Rows>
        <Form
          action={names.includes(name.trim()) ? "Replace value" : "Add value"}
          error={(change.error ?? env.error)?.message}
          busy={change.isPending}
          onSubmit={() =>
            change.mutate({ values: { [name.trim()]: value.replace(/\n+$/, "") } }, { onSuccess: () => fill("") })
          }
        >
          <Field
            ref={nameField}
            label="Name"
            hint="A value whose name begins with VITE_ or the like ends up in the app’s pages, where visitors can read it."
            required
            autoCapitalize="characters"
            className="field font-mono"
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
          <LinesField
            ref={valueField}
            label="Value"
            hint="Siesta never shows it again."
            required
            autoCapitalize="off"
            value={value}
            onChange={(event) => setValue(event.target.value)}
          />
        </Form>
        <Rows>
          {env.data?.formerNames.map((former) => (
            <Row key={former} title={`Former value of ${former}`} detail="Still kept out of the chat and the code">
              <Button
                look="quiet"
                aria-label={`Forget the former value of ${former}`}
                disabled={change.isPending}
                onClick={() => change.mutate({ forget: [former] })}
              >
                Forget
              </Button>
            </Row>
          ))}
        </Rows>
      </div>
    </Dialog>
  );
}
