import { useMutation } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import { liveQuery, queryClient } from "@/api/queries";
import { api } from "@/api/routes";
import { IconButton } from "@/ui/Button";
import { Field } from "@/ui/Field";
import { InlineForm } from "@/ui/Form";
import { Row, Rows } from "@/ui/Section";
import { useProjectId } from "../store";

/** Each request names the whole list, so only one is sent at a time. */
export function Hosts({ hosts }: { hosts: string[] }) {
  const projectId = useProjectId();
  const [typed, setTyped] = useState("");
  const field = useRef<HTMLInputElement>(null);
  const change = useMutation({
    mutationFn: (next: string[]) => api.changeLive(projectId, { hosts: next }),
    meta: { showsOwnError: true },
    async onSuccess(live) {
      await queryClient.cancelQueries(liveQuery(projectId));
      queryClient.setQueryData(liveQuery(projectId).queryKey, live);
      field.current?.focus();
    },
  });
  const add = () => change.mutate([...new Set([...hosts, typed.trim()])], { onSuccess: () => setTyped("") });

  return (
    <>
      <p>
        The live app’s server can reach the hosts that you approve here, and can send them any of its data. It can reach
        no others, unless whoever runs Siesta has allowed them for every app.
      </p>
      <Rows>
        {hosts.map((host) => (
          <Row key={host} title={host} detail="Approved">
            <IconButton
              label={`Remove ${host}`}
              icon={Trash2}
              disabled={change.isPending}
              onClick={() => change.mutate(hosts.filter((other) => other !== host))}
            />
          </Row>
        ))}
      </Rows>
      <InlineForm action="Approve" error={change.error?.message} busy={change.isPending} onSubmit={add}>
        <Field
          ref={field}
          label="Host, or host:port"
          placeholder="api.example.com"
          required
          inputMode="url"
          autoCapitalize="off"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      </InlineForm>
    </>
  );
}
