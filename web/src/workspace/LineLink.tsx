import { PlaceLink } from "./PlaceLink";

/** With `short`, the file's name stands for its path. */
export function LineLink({ path, line, short }: { path: string; line: number | null; short?: boolean }) {
  return (
    <PlaceLink to={{ view: "code", path, line: line ?? undefined }} className="link truncate leading-6">
      {short ? path.split("/").at(-1) : path}
      {line !== null && `:${line}`}
    </PlaceLink>
  );
}
