import { useMutation, useQuery } from "@tanstack/react-query";
import { useId, useState, type SubmitEvent } from "react";
import { toast } from "sonner";
import type { OllamaModels, ProviderChoice } from "@/api/generated";
import { modelsQuery, ollamaQuery, queryClient } from "@/api/queries";
import { api } from "@/api/routes";
import { count } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Field, FormError } from "@/ui/Field";
import { pickModel } from "./state";

interface Props {
  choice: ProviderChoice;
  operator: boolean;
  onConnected?: () => void;
}

export function ProviderForm({ choice, operator, onConnected }: Props) {
  const isOllama = choice.provider === "ollama";
  const ollama = useQuery({ ...ollamaQuery, enabled: isOllama, refetchInterval: 5000 });
  const installed = isOllama ? ollama.data : undefined;
  const suggestions = installed?.models.length ? installed.models : choice.suggestedModels;
  const suggestionsId = useId();

  const [typedName, setTypedName] = useState<string | null>(null);
  const [key, setKey] = useState("");
  const [url, setUrl] = useState("");
  const name = typedName ?? suggestions[0] ?? "";

  const connect = useMutation({
    mutationFn: api.addModel,
    meta: { showsOwnError: true },
    // The key is among the mutation's variables, and has no business in a cache.
    gcTime: 0,
    onSuccess(list, { model }) {
      queryClient.setQueryData(modelsQuery.queryKey, list);
      pickModel(model);
      toast.success(`${model} is connected.`);
      onConnected?.();
    },
  });

  function submit(event: SubmitEvent) {
    event.preventDefault();
    connect.mutate({ model: `${choice.provider}/${name.trim()}`, key: key.trim() || null, url: url.trim() || null });
  }

  return (
    <form onSubmit={submit} className="grid gap-4">
      {operator && (isOllama || choice.defaultUrl === null) && (
        <Field
          label="Address"
          type="url"
          required={choice.defaultUrl === null}
          placeholder={choice.defaultUrl ?? "http://127.0.0.1:8000/v1"}
          value={url}
          onChange={(event) => setUrl(event.target.value)}
        />
      )}
      {!isOllama && (
        <Field
          label={choice.needsKey ? "API key" : "API key, if it needs one"}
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
      <FormError message={connect.error?.message} />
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
