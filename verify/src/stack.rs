//! What a model is told of a project that is not the template.

use siesta_events::clip;

use crate::{Definitions, MANIFEST};

/// The template's own parts. A project may have lost one of them, and still be it.
const TEMPLATE_MARKS: [&str; 3] = ["src/components/ui/index.ts", "src/hooks/usePersistentState.ts", "src/lib/cn.ts"];
const SCRIPTS: [&str; 9] = ["dev", "build", "start", "typecheck", "type-check", "check", "lint", "test", "e2e"];
const MAX_LIST_BYTES: usize = 3_000;

impl Definitions {
    /// It is `None` for the template, which the system prompt describes.
    pub fn describe_stack(&self) -> Option<String> {
        if TEMPLATE_MARKS.iter().filter(|path| self.files.contains_key(**path)).count() > 1 {
            return None;
        }
        let mut top: Vec<_> = self.paths().filter_map(|path| path.split_inclusive('/').next()).collect();
        top.dedup();
        let mut text = format!("At the project's top: {}\n", clip(&top.join(", "), MAX_LIST_BYTES));
        if !self.files.contains_key(MANIFEST) {
            return Some(text + "It is plain pages, with no packages and no build, and is published as it stands.");
        }
        text +=
            &format!("Add and remove packages with {}, so that the lock file stays right.\n", self.package_manager());
        for (name, script) in SCRIPTS.iter().filter_map(|name| Some((name, self.script(name)?))) {
            text += &format!("`npm run {name}` is: {}\n", clip(script, 300));
        }
        for field in ["dependencies", "devDependencies"] {
            let Some(packages) = self.field(field).and_then(|packages| packages.as_object()) else { continue };
            let named =
                packages.iter().map(|(name, version)| format!("{name}@{}", version.as_str().unwrap_or_default()));
            text += &format!("{field}: {}\n", clip(&named.collect::<Vec<_>>().join(" "), MAX_LIST_BYTES));
        }
        Some(text.trim_end().into())
    }

    fn package_manager(&self) -> &str {
        let named = self.field("packageManager").and_then(|field| field.as_str()?.split('@').next());
        let locks = [
            ("package-lock.json", "npm"),
            ("pnpm-lock.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
        ];
        named
            .or(locks.into_iter().find(|(lock, _)| self.files.contains_key(*lock)).map(|(_, tool)| tool))
            .unwrap_or("npm")
    }
}
