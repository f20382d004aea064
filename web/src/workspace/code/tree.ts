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

/** Where an app most likely begins, best first. */
const ENTRY_FILES = [/(^|\/)App\.\w+$/, /(^|\/)app\/page\.\w+$/, /^index\.html$/, /^readme\.md$/i, /^package\.json$/];

/** The file to open when none was chosen. */
export function firstFileOf(paths: readonly string[]): string | undefined {
  const shallowFirst = paths.filter((path) => !path.endsWith(".css")).toSorted((a, b) => a.length - b.length);
  return ENTRY_FILES.flatMap((entry) => shallowFirst.find((path) => entry.test(path)) ?? [])[0] ?? paths[0];
}
