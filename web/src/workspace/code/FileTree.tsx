import { clsx } from "clsx";
import { ChevronRight, File } from "lucide-react";
import { Collapsible } from "radix-ui";
import { Link } from "wouter";
import type { TreeNode } from "./tree";

const ROW =
  "flex h-7 w-full items-center gap-1.5 rounded-md px-1.5 text-small -outline-offset-2 pointer-coarse:h-10 [&>svg]:size-3.5 [&>svg]:text-muted";

interface Props {
  nodes: TreeNode[];
  selected: string | undefined;
  hrefOf: (path: string) => string;
}

export function FileTree({ nodes, selected, hrefOf }: Props) {
  return (
    <ul>
      {nodes.map(({ name, path, children }) => (
        <li key={path}>
          {children.length > 0 ? (
            <Collapsible.Root defaultOpen={path === "src" || selected?.startsWith(`${path}/`)}>
              <Collapsible.Trigger className={clsx(ROW, "group hover:bg-hover")}>
                <ChevronRight className="transition-transform group-data-[state=open]:rotate-90" />
                <span className="truncate">{name}</span>
              </Collapsible.Trigger>
              <Collapsible.Content className="ml-3 border-l pl-1">
                <FileTree nodes={children} selected={selected} hrefOf={hrefOf} />
              </Collapsible.Content>
            </Collapsible.Root>
          ) : (
            <Link
              href={hrefOf(path)}
              aria-current={path === selected}
              className={clsx(ROW, path === selected ? "bg-shade-wash font-medium" : "hover:bg-hover")}
            >
              <File />
              <span className="truncate">{name}</span>
            </Link>
          )}
        </li>
      ))}
    </ul>
  );
}
