//! What a commit's manifest and files say about how it is installed, checked and served.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use siesta_events::{CheckName, CheckOutcome, CheckResult};

use crate::{declared::Declared, result, test_shape::TestShape};

pub const MANIFEST: &str = "package.json";
pub(crate) const LOCK_FILES: [&str; 6] =
    ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];
/// The manifest's fields that decide which packages are installed.
const PACKAGE_FIELDS: [&str; 13] = [
    "packageManager",
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "overrides",
    "resolutions",
    "patchedDependencies",
    "trustedDependencies",
    "pnpm",
    "workspaces",
    "catalog",
    "catalogs",
];
pub(crate) const INSTALL_HOOKS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
/// The arguments with which Vite builds for the top of an origin.
pub(crate) const FROM_THE_TOP: &str = " -- --base=/";
/// What `npm init` writes where there are no tests.
const NO_TESTS: &str = "no test specified";
/// The template's `start` script, which shows an exported build. It says nothing of a server that `dev` may run.
const SHOWS_THE_BUILD: &str = "vite preview";
/// A `start` script that runs one of these only shows the front end, which the build's files do as well.
const FRONT_END_TOOLS: &[&str] = &[
    "astro",
    "craco",
    "docusaurus",
    "eleventy",
    "expo",
    "gatsby",
    "http-server",
    "live-server",
    "next",
    "ng",
    "nuxt",
    "parcel",
    "react-app-rewired",
    "react-scripts",
    "rsbuild",
    "serve",
    "sirv",
    "vite",
    "vue-cli-service",
    "webpack",
    "webpack-dev-server",
];
/// These run a program or another script, either of which may be a server.
const RUNNERS: [&str; 9] = ["node", "nodemon", "tsx", "ts-node", "bun", "deno", "npm", "yarn", "run"];
/// These run a server that the project has written, as `node` does.
const SERVER_TOOLS: &[&str] = &[
    "node",
    "nodemon",
    "tsx",
    "ts-node",
    "ts-node-dev",
    "babel-node",
    "vite-node",
    "bun",
    "deno",
    "nest",
    "fastify",
    "pm2",
    "pm2-runtime",
    "forever",
    "json-server",
    "remix-serve",
    "react-router-serve",
];
const BUNDLERS: [&str; 9] =
    ["vite", "parcel", "webpack", "react-scripts", "rsbuild", "next", "astro", "@angular/core", "@vue/cli-service"];
const SCRIPT_EXTENSIONS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
/// A file of these kinds is part of an app wherever it lies. Other scripts may be tools or configuration.
const APP_EXTENSIONS: [&str; 9] = ["jsx", "tsx", "vue", "svelte", "html", "py", "php", "rb", "go"];

#[derive(Debug, Clone, PartialEq)]
pub struct Definitions {
    manifest: Result<Manifest, String>,
    /// Git's content id for each path.
    pub(crate) files: BTreeMap<String, String>,
    /// The text of each test file, where that has been read.
    pub(crate) tests: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Manifest {
    #[serde(default)]
    scripts: BTreeMap<String, String>,
    #[serde(flatten)]
    other_fields: BTreeMap<String, Value>,
}

impl Definitions {
    pub fn new(manifest: Option<&[u8]>, files: BTreeMap<String, String>) -> Self {
        let manifest = manifest.ok_or_else(|| format!("{MANIFEST} is missing.")).and_then(|bytes| {
            serde_json::from_str(&encoding_rs::UTF_8.decode_with_bom_removal(bytes).0)
                .map_err(|error| format!("{MANIFEST} is not valid: {error}."))
        });
        Self { manifest, files, tests: BTreeMap::new() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// Adds the content of its test files, which is needed only to judge a repair.
    pub fn with_tests(mut self, tests: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let texts = tests.into_iter().map(|(path, bytes)| (path, encoding_rs::UTF_8.decode(&bytes).0.into_owned()));
        // A quiz has a folder named `tests` too.
        self.tests
            .extend(texts.filter(|(path, text)| is_named_as_a_test(path) || TestShape::of(text).tests_anything()));
        self
    }

    pub(crate) fn manifest_error(&self) -> Option<&str> {
        self.manifest.as_ref().err().map(String::as_str)
    }

    /// Whether an install would leave the other's packages just as they are.
    pub(crate) fn has_the_packages_of(&self, other: &Self) -> bool {
        LOCK_FILES.iter().all(|name| self.files.get(*name) == other.files.get(*name))
            && PACKAGE_FIELDS.iter().all(|name| self.field(name) == other.field(name))
            && INSTALL_HOOKS.iter().all(|hook| self.script(hook).is_none())
    }

    /// Whether that check runs the very program that it runs in the other, and nothing else.
    pub(crate) fn checks_as(&self, other: &Self, check: CheckName) -> bool {
        let mut names = ["pre", "", "post"].into_iter().map(|prefix| format!("{prefix}{check}"));
        self.has_the_packages_of(other) && names.all(|name| self.script(&name) == other.script(&name))
    }

    /// Whether every file at its top that a tool might read is the other's.
    pub(crate) fn has_the_configuration_of(&self, other: &Self) -> bool {
        let is_configuration = |path: &&String| {
            !path.contains('/') && !path.ends_with(".md") && !["index.html", MANIFEST].contains(&path.as_str())
        };
        self.paths()
            .chain(other.paths())
            .filter(is_configuration)
            .all(|path| self.files.get(path) == other.files.get(path))
    }

    /// The script that is this check, by the first of its usual names that the manifest has.
    pub(crate) fn script_for(&self, check: CheckName) -> Option<String> {
        let others: &[&str] = if check == CheckName::Typecheck { &["type-check", "check"] } else { &[] };
        let mut names = [check.to_string()].into_iter().chain(others.iter().map(ToString::to_string));
        names.find(|name| {
            self.script(name).is_some_and(|script| !script.trim().is_empty() && !script.contains(NO_TESTS))
        })
    }

    /// The command that is this check. The shell is named so that the project's `.npmrc` cannot swap in one that always
    /// succeeds.
    pub(crate) fn command_for(&self, check: CheckName) -> Option<String> {
        let name = self.script_for(check)?;
        let last_command = self.script(&name)?.rsplit(['&', ';', '|']).next()?.trim();
        if check == CheckName::E2e && last_command.starts_with("playwright test") && !self.may_have_flows() {
            return None;
        }
        if check == CheckName::Lint && self.has_a_linter_that_is_not_set_up() {
            return None;
        }
        // A site is served from the top of an origin, whatever `base` the project has for another host.
        let is_vite_build = check == CheckName::Build && last_command.starts_with("vite build");
        let arguments = if is_vite_build { FROM_THE_TOP } else { "" };
        Some(format!("npm run --silent --script-shell=/bin/sh {name}{arguments}"))
    }

    /// The result of a check that has no command.
    pub(crate) fn absent(&self, check: CheckName) -> CheckResult {
        let why = match self.script_for(check) {
            Some(_) if check == CheckName::Lint => "ESLint has not been set up in this project.".into(),
            Some(_) => "The project has no flows.".into(),
            None => format!("{MANIFEST} has no `{check}` script."),
        };
        result(check, CheckOutcome::Absent, &why)
    }

    /// Generators leave such a script, which then only asks to be set up.
    fn has_a_linter_that_is_not_set_up(&self) -> bool {
        let is_configuration = |path: &String| path.contains(".eslintrc") || path.contains("eslint.config.");
        matches!(words_of(self.script("lint").unwrap_or_default())[..], ["next", "lint"] | ["eslint"] | ["eslint", "."])
            && self.field("eslintConfig").is_none()
            && !self.paths().any(is_configuration)
    }

    /// Starting Playwright takes a second, which a project with nothing but unit tests in `src/` is spared.
    fn may_have_flows(&self) -> bool {
        self.paths().any(|path| is_test(path) && !(path.starts_with("src/") && path.contains(".test.")))
    }

    /// Whether it has flows such as the agent leaves, which must not go unrun for want of a script.
    pub(crate) fn has_flows_without_a_script(&self) -> bool {
        self.script_for(CheckName::E2e).is_none()
            && self.paths().any(|path| path.starts_with("e2e/") && path.ends_with(".e2e.ts"))
    }

    pub(crate) fn has_start_script(&self) -> bool {
        self.script_for(CheckName::Start).is_some() && self.script("start") != Some(SHOWS_THE_BUILD)
    }

    /// Whether the project runs a server of its own, and not just a tool that shows its front end. One that has no
    /// `start` script may still have such a `dev` script.
    pub(crate) fn has_own_server(&self) -> bool {
        let command = self.serving_command();
        match words_of(command)[..] {
            [] => false,
            // Create React App leaves its dev server there when it is ejected.
            ["node", "scripts/start.js"] if self.depends_on("webpack-dev-server") => false,
            ["node", path, ..] if path.contains("node_modules/") => !path.split('/').any(is_a_front_end_tool),
            [program, ..] => !is_a_front_end_tool(program) && !only_wraps_a_front_end_tool(command),
        }
    }

    /// Whether `start` runs a server that is meant for visitors, which a dev server is not.
    pub(crate) fn starts_a_server(&self) -> bool {
        let is_a_frameworks = matches!(words_of(self.serving_command())[..], ["next" | "nuxt", "start", ..]);
        self.has_start_script() && (self.has_own_server() || is_a_frameworks)
    }

    /// Whether `start`, or a script that it names, runs something that is known to be a server. No list has every dev
    /// server, so a project that builds a static site is taken for one otherwise.
    pub(crate) fn surely_starts_a_server(&self) -> bool {
        const SEPARATORS: [char; 3] = [' ', '"', '\''];
        let command = self.serving_command();
        let named = command.split(SEPARATORS).filter_map(|word| self.script(word.trim_start_matches("npm:")));
        let mut words = named.chain([command]).flat_map(|script| script.split(SEPARATORS));
        words.any(|word| SERVER_TOOLS.contains(&word) || word.starts_with("./bin/") || word.ends_with(".sh"))
    }

    /// The command that starts it live. A plain `node` is run without npm, which would double the time to wake.
    pub(crate) fn start_command(&self) -> String {
        let script = self.script("start").unwrap_or_default().trim();
        let is_plain = script.chars().all(|c| c.is_ascii_alphanumeric() || " ./=_-".contains(c));
        if is_plain && script.starts_with("node ") && self.script("prestart").is_none() {
            format!("exec {script}")
        } else {
            "exec npm run --silent --script-shell=/bin/sh start".into()
        }
    }

    pub(crate) fn declared(&self) -> Result<Declared, String> {
        Declared::read(self.field("siesta")).map_err(|why| format!("`siesta` in {MANIFEST} is not valid: {why}."))
    }

    /// The last command of `start`, or else of `dev`, through any scripts that it names.
    fn serving_command(&self) -> &str {
        let mut script = self.script(if self.has_start_script() { "start" } else { "dev" }).unwrap_or_default();
        // A script may name itself, so only so many are followed.
        for _ in 0..4 {
            let last_command = script.rsplit(['&', ';']).next().unwrap_or_default();
            match words_of(last_command)[..] {
                ["npm" | "pnpm" | "yarn" | "bun", "run", name, ..] | ["pnpm" | "yarn", name, ..]
                    if let Some(named) = self.script(name) =>
                {
                    script = named
                }
                _ => return last_command,
            }
        }
        ""
    }

    pub(crate) fn depends_on(&self, package: &str) -> bool {
        PACKAGE_FIELDS.iter().any(|name| self.field(name).is_some_and(|packages| packages.get(package).is_some()))
    }

    /// The folder whose files are the site as they stand, if no bundler and no server has to make it from them.
    pub(crate) fn pages_folder(&self) -> Option<&'static str> {
        let has_a_bundler = BUNDLERS.iter().any(|name| self.depends_on(name) || self.serving_command().contains(name));
        if has_a_bundler || self.has_own_server() || self.starts_a_server() {
            return None;
        }
        let has_front_page = |folder: &&str| self.files.contains_key(&format!("{}index.html", &folder[2..]));
        ["./", "./public/", "./docs/", "./src/"].into_iter().find(has_front_page)
    }

    /// Whether anyone has begun to write an app here. If so, the template's placeholder means that it is not wired in.
    pub(crate) fn has_an_app_beyond(&self, template: &Self) -> bool {
        self.paths().filter(|path| !template.files.contains_key(*path)).any(|path| {
            let is_source = path.starts_with("src/") && !is_test(path) && has_extension(path, &SCRIPT_EXTENSIONS);
            is_source || has_extension(path, &APP_EXTENSIONS)
        })
    }

    /// Whether a page or its source differs from the template's, if only by a title or a colour.
    pub(crate) fn changes_the_page_of(&self, template: &Self) -> bool {
        let mut changed =
            self.files.iter().filter(|(path, id)| template.files.get(*path).is_some_and(|old| old != *id));
        changed.any(|(path, _)| path == "index.html" || (path.starts_with("src/") && !is_test(path)))
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Value> {
        self.manifest.as_ref().ok()?.other_fields.get(name)
    }

    pub(crate) fn script(&self, name: &str) -> Option<&str> {
        self.manifest.as_ref().ok()?.scripts.get(name).map(String::as_str)
    }
}

/// A command's words from its program on.
fn words_of(command: &str) -> Vec<&str> {
    let is_a_prefix = |word: &&str| word.contains('=') || word.starts_with('-') || ["npx", "cross-env"].contains(word);
    command.split_whitespace().skip_while(is_a_prefix).collect()
}

fn is_a_front_end_tool(program: &str) -> bool {
    FRONT_END_TOOLS.contains(&program.split('@').next().unwrap_or_default())
}

/// As in `dotenv -- vite`, or `concurrently "tsc -w" vite`.
fn only_wraps_a_front_end_tool(command: &str) -> bool {
    let words: Vec<_> = command.split([' ', '"', '\'', ':']).collect();
    let is_wrapper = |word: &&str| ["concurrently", "dotenv", "env-cmd", "exec"].contains(word);
    let may_be_a_server = |word: &&str| word.contains(['.', '/']) && !word.contains(".env") || RUNNERS.contains(word);
    words.iter().any(is_wrapper) && words.iter().copied().any(is_a_front_end_tool) && !words.iter().any(may_be_a_server)
}

/// Whether a file's path is that of a test, or of a flow's helper.
pub fn is_test(path: &str) -> bool {
    let is_placed_so = path.split('/').any(|folder| folder == "__tests__" || folder == "test" || folder == "tests");
    (is_named_as_a_test(path) || is_placed_so) && has_extension(path, &SCRIPT_EXTENSIONS)
}

fn is_named_as_a_test(path: &str) -> bool {
    [".test.", ".spec."].iter().any(|mark| path.contains(mark)) || is_flow(path)
}

pub(crate) fn is_flow(path: &str) -> bool {
    path.starts_with("e2e/") || path.contains(".e2e.")
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;

    /// Each file's content is its id too.
    pub fn project(manifest: Value, files: &[(&str, &str)]) -> Definitions {
        let ids = files.iter().map(|(path, content)| (path.to_string(), content.to_string())).collect();
        let tests = files.iter().filter(|(path, _)| is_test(path));
        let tests = tests.map(|(path, content)| (path.to_string(), content.as_bytes().to_vec()));
        Definitions::new(Some(manifest.to_string().as_bytes()), ids).with_tests(tests)
    }

    #[test]
    fn a_manifest_is_read_as_editors_save_it() {
        let saved = Definitions::new(Some(b"\xEF\xBB\xBF{\r\n\"scripts\": {\"lint\": \"x\"}}\r\n"), BTreeMap::new());
        assert!(saved.script_for(CheckName::Lint).is_some() && saved.script_for(CheckName::Test).is_none());
        let fresh = project(json!({"scripts": {"test": r#"echo "Error: no test specified" && exit 1"#}}), &[]);
        assert!(fresh.script_for(CheckName::Test).is_none());
        assert!(Definitions::new(None, BTreeMap::new()).manifest_error().is_some());
    }

    #[test]
    fn a_start_script_that_only_shows_the_front_end_is_no_server() {
        let has_server = |start| project(json!({"scripts": {"start": start, "dev": "vite"}}), &[]).has_own_server();
        for start in ["vite", "npm run dev", "yarn dev", "PORT=3 npx -y serve@14 dist", "tsc && vite preview", ""] {
            assert!(!has_server(start), "{start}");
        }
        for start in ["dotenv -e .env.local -- vite", r#"concurrently "tsc -w" vite"#, "pnpm exec vite"] {
            assert!(!has_server(start), "{start}");
        }
        for start in [r#"concurrently vite "node server""#, "concurrently vite npm:api", "dotenv -- ./run.sh serve"] {
            assert!(has_server(start), "{start}");
        }
        for start in ["node server.js", "vite build && NODE_ENV=production tsx serve.ts", "bun run server.ts"] {
            assert!(has_server(start), "{start}");
        }
    }

    #[test]
    fn only_a_server_that_is_meant_for_visitors_is_run_live() {
        let manifest = |start| json!({"scripts": {"start": start}, "devDependencies": {"webpack-dev-server": "4"}});
        let is_run = |start| project(manifest(start), &[]).starts_a_server();
        assert!(["node server.js", "next start -p $PORT", "tsx server/index.ts"].into_iter().all(is_run));
        let dev_servers = ["next dev", "vite", "node scripts/start.js", "node node_modules/vite/bin/vite.js"];
        assert!(!dev_servers.into_iter().any(is_run));
        let scripts = |start| json!({"scripts": {"start": start, "watch": "rollup -w", "run:api": "node api.js"}});
        let is_sure = |start| project(scripts(start), &[]).surely_starts_a_server();
        assert!(["nest start", "run-p watch run:api", "dotenv -- ./run.sh", "tsx a.ts"].into_iter().all(is_sure));
        assert!(!["rspack serve", "vitepress dev", "lite-server", "run-p watch serve"].into_iter().any(is_sure));
        let beside_the_templates = project(json!({"scripts": {"start": "vite preview", "dev": "node server.js"}}), &[]);
        assert!(beside_the_templates.has_own_server() && !beside_the_templates.starts_a_server());
    }

    #[test]
    fn notes_and_tools_are_no_app() {
        let template = project(json!({}), &[("src/App.tsx", "")]);
        let has_app = |path| project(json!({}), &[("src/App.tsx", "changed"), (path, "")]).has_an_app_beyond(&template);
        assert!(["src/Todo.tsx", "src/lib/sums.ts", "public/app.html", "app.py"].into_iter().all(has_app));
        assert!(!["AGENTS.md", "notes.txt", "seed.mjs", "src/a.test.ts", "public/logo.svg"].into_iter().any(has_app));
    }

    #[test]
    fn the_templates_packages_serve_only_a_commit_that_asks_for_just_those() {
        let lock = [("package-lock.json", "1")];
        let template = project(json!({"dependencies": {"a": "1"}}), &lock);
        let fits = |manifest, files: &[_]| project(manifest, files).has_the_packages_of(&template);
        assert!(fits(json!({"name": "mine", "dependencies": {"a": "1"}, "scripts": {"dev": "x"}}), &lock));
        assert!(!fits(json!({"dependencies": {"a": "2"}}), &lock));
        assert!(!fits(json!({"dependencies": {"a": "1"}}), &[("package-lock.json", "2")]));
        assert!(!fits(json!({"dependencies": {"a": "1"}, "scripts": {"postinstall": "x"}}), &lock));
    }
}
