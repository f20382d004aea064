import { useMutation, useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import type { Member, NewMember, ProjectId, Role } from "@/api/generated";
import { membersQuery, queryClient, refreshProjects, useMe } from "@/api/queries";
import { api } from "@/api/routes";
import { Button, IconButton } from "@/ui/Button";
import { Checkbox } from "@/ui/Checkbox";
import { Confirm } from "@/ui/Confirm";
import { Dialog } from "@/ui/Dialog";
import { Field, FormError } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { RadioGroup } from "@/ui/RadioGroup";
import { Row, Rows } from "@/ui/Section";
import { nameOf, ROLE_LABELS } from "./roles";
import type { ProjectDialogProps } from "./useChangeProject";

const CHOICES = [
  { value: "viewer", label: ROLE_LABELS.viewer, hint: "Reads the chat and the code, and uses the preview." },
  { value: "editor", label: ROLE_LABELS.editor, hint: "Also asks for changes, and can reach the preview’s keys." },
] as const;

export function ShareDialog({ project: { projectId, role }, onClose }: ProjectDialogProps) {
  const me = useMe();
  const members = useQuery(membersQuery(projectId));
  const [removing, setRemoving] = useState<Member | null>(null);
  async function setRole(member: NewMember) {
    queryClient.setQueryData(membersQuery(projectId).queryKey, await api.share(projectId, member));
  }
  const share = useMutation({ mutationFn: setRole, meta: { showsOwnError: true } });
  if (removing)
    return (
      <Removal
        projectId={projectId}
        member={removing}
        isMe={removing.userId === me?.userId}
        onClose={() => setRemoving(null)}
      />
    );

  return (
    <Dialog
      title="Sharing"
      description="Whoever sends a message pays for it, with their own key or allowance. Only the owner publishes, and sees the live data."
      onClose={onClose}
    >
      <div className="grid gap-4">
        <Rows>
          {members.data?.members.map((member) => (
            <Row key={member.userId} title={nameOf(member.email)} detail={ROLE_LABELS[member.role]}>
              {role === "owner" && member.role !== "owner" && (
                <MemberActions member={member} onChange={setRole} onRemove={() => setRemoving(member)} />
              )}
              {role !== "owner" && member.userId === me?.userId && (
                <Button look="quiet" onClick={() => setRemoving(member)}>
                  Leave
                </Button>
              )}
            </Row>
          ))}
        </Rows>
        <FormError message={members.error?.message} />
        {role === "owner" && (
          <NewMemberForm
            error={share.error?.message}
            busy={share.isPending}
            onSubmit={(member, onSuccess) => share.mutate(member, { onSuccess })}
          />
        )}
      </div>
    </Dialog>
  );
}

interface ActionsProps {
  member: Member;
  onChange: (member: NewMember) => Promise<void>;
  onRemove: () => void;
}

function MemberActions({ member: { email, role }, onChange, onRemove }: ActionsProps) {
  return (
    <>
      {email && role === "viewer" && (
        <Confirm
          title={`Let ${email} edit?`}
          description="They can then ask for changes, and reach the preview’s data and keys."
          action="Let them edit"
          look="primary"
          onConfirm={() => onChange({ email, role: "editor" })}
        >
          {(ask) => <Button onClick={ask}>Make editor</Button>}
        </Confirm>
      )}
      {email && role === "editor" && (
        <Confirm
          title={`Let ${email} only view?`}
          description="Their jobs that have not ended are stopped. What is finished stays."
          action="Let them only view"
          onConfirm={() => onChange({ email, role: "viewer" })}
        >
          {(ask) => <Button onClick={ask}>Make viewer</Button>}
        </Confirm>
      )}
      <IconButton label={`Remove ${nameOf(email)}`} icon={Trash2} onClick={onRemove} />
    </>
  );
}

interface FormProps {
  error: string | undefined;
  busy: boolean;
  onSubmit: (member: NewMember, onShared: () => void) => void;
}

function NewMemberForm({ error, busy, onSubmit }: FormProps) {
  const [email, setEmail] = useState("");
  const [role, setRole] = useState<Role>("viewer");
  return (
    <Form action="Share" error={error} busy={busy} onSubmit={() => onSubmit({ email, role }, () => setEmail(""))}>
      <Field
        label="Email"
        hint="They need an account on this Siesta. The project appears on their home page."
        type="email"
        required
        value={email}
        onChange={(event) => setEmail(event.target.value)}
      />
      <RadioGroup label="Role" value={role} choices={CHOICES} onChange={setRole} />
    </Form>
  );
}

interface RemovalProps {
  projectId: ProjectId;
  member: Member;
  isMe: boolean;
  onClose: () => void;
}

function Removal({ projectId, member, isMe, onClose }: RemovalProps) {
  const [, navigate] = useLocation();
  const [replacesAddresses, setReplacesAddresses] = useState(true);
  const remove = useMutation({
    mutationFn: () => api.removeMember(projectId, member.userId, !replacesAddresses),
    meta: { showsOwnError: true },
    async onSuccess() {
      if (isMe) navigate("/", { replace: true });
      await refreshProjects();
      onClose();
    },
  });
  return (
    <Dialog
      title={isMe ? "Leave this project?" : `Remove ${nameOf(member.email)}?`}
      description={`${isMe ? "Your" : "Their"} jobs that have not ended are stopped. What is finished stays.`}
      onClose={onClose}
    >
      <Form
        action={isMe ? "Leave" : "Remove"}
        error={remove.error?.message}
        busy={remove.isPending}
        onSubmit={() => remove.mutate()}
      >
        {!isMe && (
          <Checkbox
            label="Give the preview a new address"
            hint="They know the present one. What the preview has saved in your browser stays behind at the old address."
            checked={replacesAddresses}
            onChange={setReplacesAddresses}
          />
        )}
      </Form>
    </Dialog>
  );
}
