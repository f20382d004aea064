import { useMutation, useMutationState, type MutationKey } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { toast } from "sonner";
import { queryClient } from "./queries";

interface Options<Variables, Reply> {
  /** Only one request with this key is sent at a time. */
  mutationKey: MutationKey;
  mutationFn: (variables: Variables) => Promise<Reply>;
  onSettled: () => Promise<unknown>;
}

/** For a request that can outlast its screen. It is still underway on a return, and a failure is told wherever one is. */
export function useSlowMutation<Variables extends object, Reply>(options: Options<Variables, Reply>) {
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, []);

  const { mutate, data, error } = useMutation({
    ...options,
    meta: { showsOwnError: true },
    onError(failure) {
      if (!isShown.current) toast.error(failure.message);
    },
  });
  const filters = { mutationKey: options.mutationKey, status: "pending" } as const;
  const [underway] = useMutationState({ filters, select: ({ state }) => state.variables as Variables });

  function start(variables: Variables) {
    if (queryClient.isMutating(filters) === 0) mutate(variables);
  }

  return { start, underway, isBusy: underway !== undefined, data, error };
}
