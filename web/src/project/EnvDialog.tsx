import { useMutation, useQuery } from "@tanstack/react-query";
import { Pencil, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import type { EnvChanges, EnvScope } from "@/api/generated";
import { envQuery, queryClient, refreshSite } from "@/api/queries";
import { api } from "@/api/routes";
import { Button, IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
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
  async function apply(changes: EnvChanges) {
    const names = await api.changeEnv(projectId, changes);
    await queryClient.cancelQueries(envQuery(projectId));
    queryClient.setQueryData(envQuery(projectId).queryKey, names);
    void refreshSite(projectId);
  }
  const change = useMutation({
    mutationFn: apply,
    meta: { showsOwnError: true },
    // A value is not to linger in the cache.
    gcTime: 0,
    onSuccess: () => nameField.current?.focus(),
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
      description="Keys and settings that stay out of the code. The preview and a live app’s server restart with each change. Published pages get it when you publish again."
      onClose={onClose}
    >
      <div className="grid gap-4">
        <Rows>
          {values.map((known) => (
            <Row key={known.label} title={known.name} detail={known.detail}>
              <IconButton label={`Replace ${known.label}`} icon={Pencil} onClick={() => replace(known)} />
              <Confirm
                title={`Remove ${known.label}?`}
                description="Whatever needs it in the app stops working. Siesta can’t show the value or bring it back, so you would have to enter it again."
                action="Remove"
                onConfirm={() => apply({ values: { [known.name]: null }, scope: known.scope })}
              >
                {(ask) => <IconButton label={`Remove ${known.label}`} icon={Trash2} onClick={ask} />}
              </Confirm>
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
              <Confirm
                title={`Forget the former value of ${former}?`}
                description="It can then appear in the chat and the code. Do this only if it is no secret, or no longer works."
                action="Forget"
                onConfirm={() => apply({ forget: [former] })}
              >
                {(ask) => (
                  <Button look="quiet" aria-label={`Forget the former value of ${former}`} onClick={ask}>
                    Forget
                  </Button>
                )}
              </Confirm>
            </Row>
          ))}
        </Rows>
      </div>
    </Dialog>
  );
}
