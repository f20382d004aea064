import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowDownToLine, ArrowUpFromLine } from "lucide-react";
import { useState } from "react";
import { toast } from "sonner";
import type { GitRemote, ProjectId, SessionId } from "@/api/generated";
import { hasCode } from "@/api/http";
import { queryClient, remoteQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { shortSha } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Checkbox } from "@/ui/Checkbox";
import { Confirm } from "@/ui/Confirm";
import { Dialog } from "@/ui/Dialog";
import { Field, FormError } from "@/ui/Field";
import { Loading } from "@/ui/Placeholder";
import { RemoteFields, type Access } from "./RemoteFields";

interface Props {
  projectId: ProjectId;
  sessionId: SessionId;
  onClose: () => void;
}

type Action = "pull" | "push" | "save" | "forget";

export function GitDialog(props: Props) {
  const { data, error, isPending } = useQuery(remoteQuery(props.projectId));
  return (
    <Dialog
      title="Git"
      description="Pull merges a branch into this session. Push sends its commits, and is never forced."
      onClose={props.onClose}
    >
      {isPending && <Loading />}
      <FormError message={error?.message} />
      {data && <GitForm {...props} saved={data} />}
    </Dialog>
  );
}

function GitForm({ projectId, sessionId, saved, onClose }: Props & { saved: GitRemote }) {
  const [typed, setTyped] = useState<Partial<Access & { branch: string; autoPush: boolean }>>({});
  // The consent is for one remote, and lapses when another is typed.
  const [secretsAllowedAt, setSecretsAllowedAt] = useState<string>();
  const url = typed.url ?? saved.url ?? "";
  const isSavedUrl = url.trim() === saved.url;
  const hasToken = isSavedUrl && saved.hasToken;
  const pushesByItself = isSavedUrl && saved.sessionId === sessionId;
  const { token = "", keepToken = hasToken, autoPush = pushesByItself } = typed;
  const branch = typed.branch ?? (isSavedUrl ? (saved.branch ?? "") : "");
  const allowSecrets = secretsAllowedAt === url;
  const place = { url: url.trim(), branch: branch.trim() || undefined };
  const access = { ...place, token: token.trim() || undefined };

  async function save() {
    await api.setRemote(projectId, {
      ...place,
      token: keepToken ? access.token : hasToken ? null : undefined,
      // Left as it is, another session's automatic push goes on.
      autoPush: autoPush === pushesByItself ? undefined : autoPush,
      sessionId,
    });
  }

  /** Returns what to say of it. A pull or a push remembers the remote only if it works, and so comes first. */
  async function perform(action: Action): Promise<string> {
    if (action === "forget") {
      await api.forgetRemote(projectId);
      return "The remote and its token are forgotten.";
    }
    const pushed = action === "push" && (await api.push(sessionId, { ...access, allowSecrets }));
    if (action === "pull") await api.pull(sessionId, access);
    // One pull or push elsewhere must not take the automatic push along.
    const isAVisit = action !== "save" && saved.autoPush && !(isSavedUrl && branch.trim() === (saved.branch ?? ""));
    if (!isAVisit) await save();
    return pushed ? `Pushed ${shortSha(pushed.commitSha)} to ${pushed.branch}.` : "Saved.";
  }

  const { mutate, isPending, variables, data, error } = useMutation({
    mutationFn: perform,
    meta: { showsOwnError: true },
    // The token is not to linger in the cache.
    gcTime: 0,
    async onSuccess(_said, action) {
      await queryClient.invalidateQueries(remoteQuery(projectId));
      setTyped(keepToken || action === "forget" ? {} : { token });
      if (action !== "pull") return;
      toast("The branch is fetched, and a job is merging it.");
      onClose();
    },
  });
  const does = (action: Action) => ({
    size: "large" as const,
    busy: isPending && variables === action,
    disabled: isPending || (action !== "forget" && place.url === ""),
    onClick: () => mutate(action),
  });
  const otherSession = isSavedUrl && saved.autoPush && !pushesByItself;

  return (
    <div className="grid gap-4">
      <RemoteFields
        access={{ url, token, keepToken }}
        hasToken={hasToken}
        onChange={(change) => setTyped({ ...typed, ...change })}
      />
      <Field
        label="Branch"
        hint={
          isSavedUrl && saved.branch
            ? `With none, it stays ${saved.branch}.`
            : "With none, a first pull takes the remote’s default branch, and a push goes to main."
        }
        autoCapitalize="off"
        value={branch}
        onChange={(event) => setTyped({ ...typed, branch: event.target.value })}
      />
      <Checkbox
        label="Push each checkpoint by itself"
        hint={
          otherSession
            ? "Another session of this project does so now. This one would take its place."
            : "Whenever this session’s checks pass, for an editor’s work too. Keep the token, if there is one."
        }
        checked={autoPush}
        onChange={(checked) => setTyped({ ...typed, autoPush: checked })}
      />
      {(allowSecrets || hasCode(error, "holds_secrets")) && (
        <Checkbox
          label="Push the secrets too"
          hint="Whoever can read the repository can then read them."
          checked={allowSecrets}
          onChange={(checked) => setSecretsAllowedAt(checked ? url : undefined)}
        />
      )}
      <FormError message={error?.message} />
      <output className="text-small wrap-anywhere text-good empty:absolute">{data}</output>
      <div className="flex flex-wrap gap-2">
        <Button look="primary" icon={ArrowDownToLine} {...does("pull")}>
          Pull
        </Button>
        <Button look="primary" icon={ArrowUpFromLine} {...does("push")}>
          Push
        </Button>
        <Button {...does("save")}>Save</Button>
        {saved.url && (
          <Confirm
            title="Forget the remote?"
            description="Siesta forgets its address and any kept token, and stops pushing to it. The repository itself stays as it is."
            action="Forget"
            onConfirm={() => mutate("forget")}
          >
            {(ask) => (
              <Button look="quiet" className="ml-auto" {...does("forget")} onClick={ask}>
                Forget the remote
              </Button>
            )}
          </Confirm>
        )}
      </div>
    </div>
  );
}
