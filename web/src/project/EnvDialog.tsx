import { useMutation, useQuery } from "@tanstack/react-query";
import { Pencil, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import type { EnvChanges, EnvScope } from "@/api/generated";
import { envQuery, queryClient } from "@/api/queries";
import { api } from "@/api/routes";
import { Button, IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, LinesField } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { RadioGroup } from "@/ui/RadioGroup";
import { Row, Rows } from "@/ui/Section";
import { listValues, SCOPE_CHOICES, type EnvValue } from "./envValues";
import type { ProjectDialogProps } from "./useChangeProject";

export function EnvDialog({ project: { projectId }, onClose }: ProjectDialogProps) {
  const env = useQuery(envQuery(projectId));
  const [name, setName] = useState("");
  const [value, setValue] = useState("");
  const [scope, setScope] = useState<EnvScope>("both");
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
  const values = env.data ? listValues(env.data) : [];
  const isSet = values.some((known) => known.name === name.trim() && known.scope === scope);

  function fill(nextName: string) {
    setName(nextName);
    setValue("");
  }

  function replace(known: EnvValue) {
    fill(known.name);
    setScope(known.scope);
    valueField.current?.focus();
  }

  return (
    <Dialog
      title="Environment values"
      description="Keys and settings that stay out of the code. The preview restarts with them, and publishing again gives them to the live app."
      onClose={onClose}
    >
      <div className="grid gap-4">
        <Rows>
          {values.map((known) => (
            <Row key={known.label} title={known.name} detail={known.detail}>
              <IconButton label={`Replace ${known.label}`} icon={Pencil} onClick={() => replace(known)} />
              <IconButton
                label={`Remove ${known.label}`}
                icon={Trash2}
                onClick={() => change.mutate({ values: { [known.name]: null }, scope: known.scope })}
              />
            </Row>
          ))}
        </Rows>
        <Form
          action={isSet ? "Replace value" : "Add value"}
          error={(change.error ?? env.error)?.message}
          busy={change.isPending}
          onSubmit={() =>
            change.mutate(
              { values: { [name.trim()]: value.replace(/\n+$/, "") }, scope },
              { onSuccess: () => fill("") },
            )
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
          <RadioGroup label="Used by" value={scope} choices={SCOPE_CHOICES} onChange={setScope} />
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
