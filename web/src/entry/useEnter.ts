import { useMutation } from "@tanstack/react-query";

/** Sends credentials, then loads `destination` anew, so that nothing cached for an earlier user is shown. */
export function useEnter<Body>(send: (body: Body) => Promise<unknown>, destination = "/") {
  const { mutate, error, isPending, isSuccess } = useMutation({
    mutationFn: send,
    meta: { showsOwnError: true },
    onSuccess: () => location.replace(destination),
  });
  return { enter: mutate, error: error?.message, busy: isPending || isSuccess };
}
