import { useQuery } from "@tanstack/react-query";
import { Plug } from "lucide-react";
import type { ModelChoice } from "@/api/generated";
import { modelsQuery, queryClient, useMe } from "@/api/queries";
import { api } from "@/api/routes";
import { openModelsDialog, realModels } from "@/models/state";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { Unloaded } from "@/ui/Placeholder";
import { Row, Rows, Section } from "@/ui/Section";

export function SharedModels() {
  const isOperator = useMe()?.operator === true;
  const list = useQuery(modelsQuery);
  const models = list.data ? realModels(list.data).filter(({ shared }) => shared || isOperator) : [];
  const payer = isOperator ? "You pay" : "The operator pays";
  return (
    <Section
      title="Shared models"
      text={`Everyone can build with a shared model. ${payer}, up to each person’s allowance.`}
    >
      {list.error && <Unloaded query={list} />}
      {list.data && !models.some(({ shared }) => shared) && (
        <p className="rounded-lg bg-warn-wash px-3 py-2 text-small text-warn">
          No model is shared, so the people you invite can build only with a key of their own.
          {!isOperator && " The operator, who runs Siesta, can share one here."}
        </p>
      )}
      <Rows>
        {models.map((choice) => (
          <Row key={choice.model} title={choice.model} detail={describeSource(choice, isOperator)}>
            {choice.shared && <Badge tone="good">Shared</Badge>}
            {isOperator && choice.saved && <ShareButton {...choice} />}
          </Row>
        ))}
      </Rows>
      {list.data && isOperator && !models.some(({ saved, shared }) => saved || shared) && (
        <Button icon={Plug} onClick={openModelsDialog}>
          Connect a model
        </Button>
      )}
    </Section>
  );
}

function describeSource({ saved, shared }: ModelChoice, isOperator: boolean): string {
  if (!isOperator) return "From the operator";
  if (saved) return shared ? "Connected by you" : "Only you can use it";
  return shared ? "From the server’s settings" : "To share it, add it to the setting SIESTA_SHARED_MODELS";
}

function ShareButton({ model, shared }: ModelChoice) {
  async function toggle() {
    queryClient.setQueryData(modelsQuery.queryKey, await api.shareModel({ model, shared: !shared }));
  }
  const action = shared ? "Stop sharing" : "Share";
  return (
    <Confirm
      title={`${action} ${model}?`}
      description={
        shared
          ? "Nobody else can use it at your cost any more, and jobs that do so now will fail."
          : "Everyone with an account can then build with it at your cost, up to their allowance. They never see your key."
      }
      action={action}
      look={shared ? "danger" : "primary"}
      onConfirm={toggle}
    >
      {(ask) => (
        <Button look={shared ? "quiet" : "primary"} aria-label={`${action} ${model}`} onClick={ask}>
          {action}
        </Button>
      )}
    </Confirm>
  );
}
