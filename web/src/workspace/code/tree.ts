export interface TreeNode {
  name: string;
  path: string;
  /** Empty for a file: git has no empty folders. */
  children: TreeNode[];
}

const isFolder = (node: TreeNode) => node.children.length > 0;

/** Folders first, then by name. */
export function buildTree(paths: readonly string[], folder = ""): TreeNode[] {
  const byName = Map.groupBy(paths, (path) => path.slice(folder.length).split("/", 1).join());
  return [...byName]
    .map(([name, within]) => {
      const path = folder + name;
      return { name, path, children: within[0] === path ? [] : buildTree(within, `${path}/`) };
    })
    .sort((a, b) => Number(isFolder(b)) - Number(isFolder(a)) || a.name.localeCompare(b.name));
}
