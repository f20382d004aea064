//! Runs the build, and finds what it has made, wherever that lands.

use serde::{Deserialize, Serialize};
use siesta_events::{CheckName::Build, CheckResult};
use siesta_sandbox::browser;

use crate::{Checkout, Definitions, NoVerdict, command, definitions::FROM_THE_TOP, hosts};

const USUAL_FOLDERS: [&str; 4] = ["dist", "build", "out", ".output/public"];
const BUILD_START: &str = "/tmp/build-start";
/// A site of plain pages is copied here, without what is not for visitors.
const PAGES: &str = "/tmp/pages";
const NOT_FOR_VISITORS: &str = "node_modules */.[!w]* */.w[!e]* AGENTS.md CLAUDE.md package.json package-lock.json *.lock \
    *.lockb pnpm-*.yaml Dockerfile ./e2e ./server ./backend ./functions ./prisma ./supabase ./server.* *.config.* *.py \
    *.php *.rb *.sh *.sql *.db *.sqlite* *.pem *.key *.env";
/// A site that was built for a subfolder of another host names its files and links under that, so it is put there too.
const COPY_TO_BASE: &str = r#"
    base=$(grep -oP '(src|href)="/\K([\w-][\w.-]*/)+?(?=(assets|static|_astro|_next|_app)/)' index.html | head -n 1)
    if [ -n "$base" ] && [ ! -e "${base%%/*}" ]; then
        cp -a . /tmp/at-base && mkdir -p "$(dirname "./$base")" && mv /tmp/at-base "./$base"
    fi"#;
/// What a framework's build leaves when it makes a server, and the command that runs that.
const SERVERS: [(&str, &str); 5] = [
    (".output/server/index.mjs", "node .output/server/index.mjs"),
    ("dist/server/entry.mjs", "node dist/server/entry.mjs"),
    ("build/handler.js", "env ORIGIN=\"$APP_URL\" node build/index.js"),
    (SVELTEKIT_OUTPUT, "node .svelte-kit/server.mts"),
    (".next/BUILD_ID", "npx --no -- next start"),
];
/// SvelteKit leaves this whatever host its adapter is for.
const SVELTEKIT_OUTPUT: &str = ".svelte-kit/output/server/index.js";

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// The folder of a static site.
    pub folder: Option<String>,
    /// The command for a server that the project's framework has made, if no `start` script runs one.
    pub server: Option<String>,
}

pub async fn build(checkout: &Checkout<'_>) -> Result<CheckResult, NoVerdict> {
    let Some(script) = checkout.commit.command_for(Build) else { return Ok(checkout.commit.absent(Build)) };
    // Without the variable, Node's `fetch` would not find the way to an approved host.
    let build = format!("touch {BUILD_START}; NODE_USE_ENV_PROXY=1 {script}");
    let finished = command::run(checkout.room, &build, command::SCRIPT_TIMEOUT).await?;
    if finished.succeeded() {
        return Ok(command::as_check(Build, &finished));
    }
    hosts::explain_failure(checkout, Build, "npm run build", &finished).await
}

pub async fn find(Checkout { room, commit, .. }: &Checkout<'_>) -> Result<Output, NoVerdict> {
    let mut output = Output::default();
    if commit.command_for(Build).is_some() {
        output = choose(&command::prepare(room, &listing_script()).await?, commit);
    }
    if let Some((folder, _)) = output.server.as_ref().and_then(|server| server.split_once("exec node .svelte-kit/")) {
        let copy = format!("{folder}cp {}/src/serve/sveltekit.ts .svelte-kit/server.mts", browser::FOLDER);
        command::prepare(room, &copy).await?;
    }
    if let Some(folder) = &output.folder
        && !commit.command_for(Build).is_some_and(|build| build.ends_with(FROM_THE_TOP))
    {
        command::prepare(room, &format!("cd {} || exit; {COPY_TO_BASE}", command::quoted(folder))).await?;
    }
    if output == Output::default()
        && let Some(folder) = commit.pages_folder()
    {
        let excluded: String = NOT_FOR_VISITORS.split_whitespace().map(|name| format!(" --exclude='{name}'")).collect();
        let copy = format!("set -eo pipefail; mkdir {PAGES}; tar -c -C {folder}{excluded} . | tar -x -C {PAGES}");
        command::prepare(room, &copy).await?;
        output.folder = Some(PAGES.into());
    }
    Ok(output)
}

/// Prints each front page and each server's mark, after `new` if the build wrote it, and else after `old`.
fn listing_script() -> String {
    let marks: String = SERVERS.iter().map(|(mark, _)| format!(" -o -path '*/{mark}'")).collect();
    format!(
        r"find . -maxdepth 7 -name node_modules -prune -o -type f \( -name index.html{marks} \) \
            \( -cnewer {BUILD_START} -printf 'new %P\n' -o -printf 'old %P\n' \) 2>/dev/null | head -n 5000; true"
    )
}

fn choose(listing: &str, commit: &Definitions) -> Output {
    let listed = |age| listing.lines().filter_map(move |line| line.strip_prefix(age));
    let usual =
        |age| USUAL_FOLDERS.into_iter().find(|folder| listed(age).any(|path| path == format!("{folder}/index.html")));
    let site = |folder: Option<&str>| Output { folder: folder.map(Into::into), server: None };
    if usual("new ").is_some() || commit.starts_a_server() {
        return site(usual("new ").or(usual("old ")));
    }
    let is_a_frameworks_own =
        |folder: &str| folder.split('/').any(|name| [".next", ".svelte-kit", "coverage"].contains(&name));
    let built = listed("new ")
        .filter_map(|path| path.strip_suffix("/index.html"))
        .filter(|folder| !is_a_frameworks_own(folder));
    let built = built.min_by_key(|folder| (folder.matches('/').count(), *folder));
    for (mark, command) in SERVERS {
        let Some(app) = listed("new ").filter_map(|path| path.strip_suffix(mark)).min_by_key(|app| app.len()) else {
            continue;
        };
        // These two make a server on the way to a static export.
        let is_only_a_step =
            mark == ".next/BUILD_ID" || (mark == SVELTEKIT_OUTPUT && commit.depends_on("@sveltejs/adapter-static"));
        if !(is_only_a_step && built.is_some()) {
            let enter = if app.is_empty() { String::new() } else { format!("cd {} && ", command::quoted(app)) };
            return Output { folder: None, server: Some(format!("{enter}exec {command}")) };
        }
    }
    site(built.or(usual("old ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::definitions::tests::project;

    #[test]
    fn the_output_is_what_the_build_has_just_written() {
        let chosen = |listing, start| choose(listing, &project(json!({"scripts": {"start": start}}), &[]));
        let folder = |listing| chosen(listing, "vite").folder.unwrap_or_default();
        assert_eq!(folder("old index.html\nnew dist/public/index.html\nnew dist/public/a/index.html"), "dist/public");
        assert_eq!(folder("old dist/index.html\nnew docs/index.html"), "docs");
        assert_eq!(folder("new apps/web/.next/BUILD_ID\nnew apps/web/out/index.html"), "apps/web/out");
        assert_eq!(folder("old index.html\nold docs/index.html"), "");

        let astro = "new site/dist/client/index.html\nnew site/dist/server/entry.mjs";
        assert_eq!(chosen(astro, "astro dev").server.unwrap(), "cd './site/' && exec node dist/server/entry.mjs");
        assert_eq!(chosen(astro, "node own.js"), Output::default());
    }
}
