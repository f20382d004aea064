import { useMutation, useQuery } from "@tanstack/react-query";
import { useId, useState, type SubmitEvent } from "react";
import { toast } from "sonner";
import type { ModelChoice, OllamaModels, ProviderChoice } from "@/api/generated";
import { modelsQuery, ollamaQuery, queryClient } from "@/api/queries";
import { api } from "@/api/routes";
import { count } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Field, FormError } from "@/ui/Field";
import { asTyped, describePrice, parsePrice, type TypedPrice } from "./price";
import { PriceFields } from "./PriceFields";
import { modelName, pickModel, useModels } from "./state";

const NOT_A_PRICE = "A price needs a number of dollars for both input and output, such as 2 and 10.";

interface Props {
  choice: ProviderChoice;
  operator: boolean;
  /** The full name of a model to connect again, as when its key is to be replaced. */
  model?: string | null;
  onConnected?: () => void;
}

export function ProviderForm({ choice, operator, model: given, onConnected }: Props) {
  const isOllama = choice.provider === "ollama";
  const isAnthropic = choice.provider === "anthropic";
  const ollama = useQuery({ ...ollamaQuery, enabled: isOllama, refetchInterval: 5000 });
  const installed = isOllama ? ollama.data : undefined;
  const suggestions = installed?.models.length ? installed.models : choice.suggestedModels;
  const suggestionsId = useId();

  const [typedName, setTypedName] = useState(given ? modelName(given) : null);
  const [key, setKey] = useState("");
  const [workspaceId, setWorkspaceId] = useState("");
  const [typedUrl, setTypedUrl] = useState<string | null>(null);
  const [typedPrice, setTypedPrice] = useState<TypedPrice | null>(null);
  const [isPriceUnreadable, setPriceUnreadable] = useState(false);
  const name = typedName ?? suggestions[0] ?? "";
  const fullName = `${choice.provider}/${name.trim()}`;

  // A model that is connected again keeps its address and price. A new one starts at the provider's last address.
  const { models } = useModels();
  const saved = models.filter((each) => each.saved && each.model.startsWith(`${choice.provider}/`));
  const before = saved.find(({ model }) => model === fullName);
  const isSelfHosted = isOllama || choice.defaultUrl === null;
  const hasAddress = operator && (isSelfHosted || Boolean(before?.url));
  const url = typedUrl ?? (models.find(({ model }) => model === fullName) ?? saved[0])?.url ?? "";
  const price = typedPrice ?? asTyped(before?.givenPrice);

  const connect = useMutation({
    mutationFn: api.addModel,
    meta: { showsOwnError: true },
    // The key is among the mutation's variables, and has no business in a cache.
    gcTime: 0,
    onSuccess(list, { model }) {
      queryClient.setQueryData(modelsQuery.queryKey, list);
      pickModel(model);
      const counted = list.models.find((each) => each.model === model)?.price;
      toast.success(`${model} is connected.`, {
        description: counted?.source === "assumed" ? describePrice(counted) : undefined,
      });
      onConnected?.();
    },
  });

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const givenPrice = parsePrice(price);
    setPriceUnreadable(givenPrice === undefined);
    if (givenPrice === undefined) return;
    const usualUrl = before?.url ? choice.defaultUrl : null;
    connect.mutate({
      model: fullName,
      key: key.trim() || null,
      url: hasAddress ? url.trim() || usualUrl : null,
      workspaceId: workspaceId.trim() || null,
      price: givenPrice,
    });
  }

  return (
    <form onSubmit={submit} className="grid gap-4">
      {hasAddress && (
        <Field
          label="Address"
          type="url"
          required={choice.defaultUrl === null}
          placeholder={choice.defaultUrl ?? "http://127.0.0.1:8000/v1"}
          value={url}
          onChange={(event) => setTypedUrl(event.target.value)}
        />
      )}
      {!isOllama && (
        <Field
          label={choice.needsKey ? "API key" : "API key, if it needs one"}
          hint={fullName === given ? describeKey(given, before) : undefined}
          // oxlint-disable-next-line jsx-a11y/no-autofocus -- A key is about to be pasted, and must not land on the address.
          autoFocus={Boolean(given)}
          type="password"
          value={key}
          onChange={(event) => setKey(event.target.value)}
        />
      )}
      <Field
        label="Model"
        required
        list={suggestionsId}
        hint={installed && describeOllama(installed)}
        value={name}
        onChange={(event) => setTypedName(event.target.value)}
      />
      <datalist id={suggestionsId}>
        {suggestions.map((suggestion) => (
          <option key={suggestion}>{suggestion}</option>
        ))}
      </datalist>
      <details open={choice.defaultUrl === null || Boolean(before?.givenPrice)}>
        <summary className="cursor-pointer py-0.5 font-medium text-muted">
          {isAnthropic ? "Price and workspace" : "Price"}
        </summary>
        <div className="mt-3 grid gap-4">
          <PriceFields price={price} onChange={setTypedPrice} />
          {isAnthropic && (
            <Field
              label="Workspace ID"
              hint="Only for a key that spans workspaces."
              placeholder="wrkspc_…"
              value={workspaceId}
              onChange={(event) => setWorkspaceId(event.target.value)}
            />
          )}
        </div>
      </details>
      <FormError message={isPriceUnreadable ? NOT_A_PRICE : connect.error?.message} />
      <Button type="submit" look="primary" size="large" busy={connect.isPending}>
        {connect.isPending ? "Checking with a tool call…" : "Check and connect"}
      </Button>
    </form>
  );
}

function describeOllama({ reachable, models }: OllamaModels): string {
  if (!reachable) return "Ollama isn’t answering at its usual address. Start it with “ollama serve”.";
  if (models.length === 0)
    return "Ollama is running, but has no models. Get one that can call tools with “ollama pull”.";
  return `Ollama is running, with ${count(models.length, "model")}. Choose one that can call tools.`;
}

function describeKey(model: string, saved: ModelChoice | undefined): string {
  if (!saved) return `You have saved no key for ${modelName(model)}. One that you give here is used from now on.`;
  return `A new key for ${modelName(model)}${saved.keyHint ? `, in place of ${saved.keyHint}` : ""}.`;
}
