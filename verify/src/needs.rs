//! What an imported project needs from outside, as far as its source shows. None of it is run for this.

use std::{collections::BTreeSet, sync::LazyLock};

use regex_lite::Regex;
use siesta_events::clip;

use crate::{hosts::GOOGLE_FONTS, is_test, pattern};

const SOURCE_EXTENSIONS: [&str; 14] =
    ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro", "html", "css", "prisma"];
/// Folders at the top. Further down the same names hold source, as in `src/integrations/supabase`.
const NOT_THE_APPS_SOURCE: [&str; 8] =
    ["dist", "build", "coverage", "vendor", "scripts", "supabase", "attached_assets", "examples"];
/// Tools that neither the build nor the app runs.
const SIDE_TOOLS: [&str; 4] = ["drizzle.config.", "playwright.config.", "cypress.config.", "vitest.config."];
/// Only lines with one of these are worth matching against `OUT_OF_REACH`.
const MAY_NAME_A_SERVICE: [&str; 5] = ["from ", "require(", "provider", "replit", "REPLIT"];
/// A longer line is a bundle's, whose libraries name all sorts of things.
const MAX_LINE_BYTES: usize = 1_000;
const MAX_LIST_BYTES: usize = 1_000;

static READ: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?:process\.env|import\.meta\.env)(?:\??\.|\[['"])|\benv\(")([A-Z][A-Z0-9_]+)\b['"]?[\])]?(\s*(?:\|\||\?\?|[=!]==?))?"#,
    )
});
static NAMED_READS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\{([^{}]*)\}\s*(?:=\s*(?:process|import\.meta)\.env\b[^.]|from\s*['"](?:\$env/static|astro:env)/)"#)
});
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|,)\s*([A-Z][A-Z0-9_]+)\b(\s*=)?"));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*(?:export )?([A-Z][A-Z0-9_]+)\s*="));
/// What Siesta or a framework sets, and what only tells one host from another.
static PROVIDED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(NODE_\w+|PORT|HOST(NAME)?|DATA_DIR|APP_URL|APP_LINK|BEHIND_PROXY|SMTP_URL|MAIL_OUTBOX|TASK_TOKEN|CHROMIUM|CI|HOME|PATH|DEV|PROD|MODE|SSR|SITE|BASE_URL|PUBLIC_URL|NEXT_RUNTIME|REPL(IT)?_\w+|VERCEL\w*|NETLIFY|GITHUB_(ACTIONS|PAGES))$",
    )
});
static URL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:https?|wss?)://([a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,})\b"));
/// How a line that calls or loads an address differs from one that only links to it.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"fetch\(|axios|createClient|WebSocket|EventSource|<script|@import|stylesheet|(?i:(api|base|supabase|server|backend)_?(url|base)?|endpoint)['"]?\s*[:=]"#,
    )
});
static NOBODYS_HOST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(^|\.)(example\.\w+|w3\.org|schema\.org|localhost|local|test)$"));
/// What no environment value can give an app here, by the driver, the schema or the address that shows its use.
static OUT_OF_REACH: LazyLock<[(&str, Regex); 6]> = LazyLock::new(|| {
    let driver = |packages: &str, provider: &str| {
        pattern(&format!(r#"(from |require\()['"]({packages})['"]|^provider\s*=\s*"{provider}""#))
    };
    [
        ("a Postgres server", driver("pg|postgres|connect-pg-simple|drizzle-orm/neon-serverless", "postgresql")),
        ("a MySQL server", driver("mysql2?(/promise)?", "mysql")),
        ("a MongoDB server", driver("mongodb|mongoose", "mongodb")),
        ("a Redis server", driver("redis|ioredis", "redis")),
        ("Replit's sign-in", pattern(r"replit\.com/oidc")),
        ("Replit's object storage", pattern(r"REPLIT_SIDECAR_ENDPOINT|@replit/object-storage")),
    ]
});

#[derive(Debug, Default, PartialEq)]
pub struct Needs {
    values: BTreeSet<String>,
    /// The source has something to fall back on for these.
    optional_values: BTreeSet<String>,
    hosts: BTreeSet<String>,
    out_of_reach: BTreeSet<&'static str>,
    fetches_fonts_to_build: bool,
}

impl Needs {
    /// Whether `of` has a use for the file.
    pub fn reads(path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_source = name.rsplit_once('.').is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension));
        let is_aside = is_test(path)
            || path.split_once('/').is_some_and(|(top, _)| NOT_THE_APPS_SOURCE.contains(&top))
            || path.split('/').any(|part| part.starts_with('.'))
            || SIDE_TOOLS.iter().any(|tool| name.starts_with(tool));
        name.starts_with(".env") || (is_source && !is_aside)
    }

    /// `given` are the names of the values that the project has been given already.
    pub fn of<'a>(files: impl Iterator<Item = (&'a str, &'a [u8])>, given: &[String]) -> Self {
        let mut needs = Self::default();
        let mut is_set: BTreeSet<String> = given.iter().cloned().collect();
        for (path, content) in files {
            let text = encoding_rs::UTF_8.decode(content).0;
            let assigned = || ASSIGNMENT.captures_iter(&text).map(|found| found[1].to_owned());
            match path.rsplit('/').next().and_then(|name| name.strip_prefix(".env")) {
                Some("" | ".local" | ".production" | ".development") => is_set.extend(assigned()),
                Some(_) => needs.optional_values.extend(assigned()),
                None => needs.read_source(&text),
            }
        }
        let lacks = |name: &String| !is_set.contains(name) && !PROVIDED.is_match(name);
        needs.values.retain(lacks);
        needs.optional_values =
            needs.optional_values.difference(&needs.values).filter(|name| lacks(name)).cloned().collect();
        needs
    }

    fn read_source(&mut self, text: &str) {
        let is_code = |line: &&str| line.len() <= MAX_LINE_BYTES && !line.starts_with("//") && !line.starts_with('*');
        let mut previous = "";
        for line in text.lines().map(str::trim).filter(is_code) {
            if line.contains("env") {
                READ.captures_iter(line).for_each(|read| self.add_value(&read));
            }
            // A formatter moves a long address to the line after its call.
            let is_called = || CALL.is_match(line) || (previous.ends_with(['(', '=']) && CALL.is_match(previous));
            if line.contains("://") && is_called() {
                let hosts = URL.captures_iter(line).map(|found| found[1].to_owned());
                self.hosts.extend(hosts.filter(|host| !NOBODYS_HOST.is_match(host)));
            }
            self.fetches_fonts_to_build |= line.contains("next/font/google");
            if MAY_NAME_A_SERVICE.iter().any(|mark| line.contains(mark)) {
                let used = OUT_OF_REACH.iter().filter(|(_, sign)| sign.is_match(line));
                self.out_of_reach.extend(used.map(|(service, _)| *service));
            }
            previous = line;
        }
        if [".env", "$env/", "astro:env"].iter().any(|mark| text.contains(mark)) {
            for list in NAMED_READS.captures_iter(text) {
                NAME.captures_iter(&list[1]).for_each(|read| self.add_value(&read));
            }
        }
    }

    fn add_value(&mut self, read: &regex_lite::Captures) {
        let has_fallback = read.get(2).is_some();
        if has_fallback { &mut self.optional_values } else { &mut self.values }.insert(read[1].into());
    }

    /// A paragraph for each kind of need, or `None` if there is none.
    pub fn describe(&self) -> Option<String> {
        let list = |names: &BTreeSet<String>| {
            clip(&Vec::from_iter(names.iter().cloned()).join(", "), MAX_LIST_BYTES).into_owned()
        };
        let mut said = Vec::new();
        if !self.out_of_reach.is_empty() {
            let services = Vec::from_iter(self.out_of_reach.iter().copied()).join(" and ");
            said.push(format!("It uses {services}, which an app here cannot reach, whatever values you set. If it depends on that, ask for it to be moved to Siesta's own database, sign-in and uploads."));
        }
        if !self.values.is_empty() {
            let names = list(&self.values);
            said.push(format!("It reads these environment values, and has none of them: {names}. Set them under Environment values, and check again."));
        }
        if !self.optional_values.is_empty() {
            said.push(format!("It may do without these environment values: {}.", list(&self.optional_values)));
        }
        if self.fetches_fonts_to_build {
            said.push(format!(
                "Its build downloads fonts from {}, and will ask you first.",
                GOOGLE_FONTS.join(" and ")
            ));
        }
        if !self.hosts.is_empty() {
            let hosts = list(&self.hosts);
            said.push(format!("It calls {hosts}. A visitor's browser reaches any host, but the app's server only those that you allow."));
        }
        (!said.is_empty()).then(|| said.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_hosts_are_found_as_projects_write_them() {
        let files = [
            (
                "server/db.ts",
                "if (!process.env.DATABASE_URL) throw 1;\nconst port = process.env.PORT;\n// process.env.OLD",
            ),
            (
                "src/a.ts",
                "const { STRIPE_KEY, REGION = 'eu' } = process.env;\nimport.meta.env.VITE_SET; process.env['GIVEN']",
            ),
            ("src/+page.server.ts", "import {\n  MAIL_KEY\n} from '$env/static/private';\nprocess.env.TITLE ?? 'Mine'"),
            ("src/b.tsx", "await fetch(\n  `https://api.weather.dev/v1`);\n<a href=\"https://social.net/me\" />"),
            (
                "lib/supabase/client.ts",
                "const SUPABASE_URL = \"https://abc.supabase.co\";\nimport { Inter } from 'next/font/google'",
            ),
            ("server/pool.ts", "import { Pool } from 'pg';\nimport { format } from 'pg-format';"),
            ("server/auth.ts", "discover(process.env.ISSUER ?? \"https://replit.com/oidc\")"),
            ("prisma/schema.prisma", "  provider = \"mysql\""),
            ("supabase/functions/mail.ts", "process.env.ONLY_AT_SUPABASE"),
            ("src/a.test.ts", "process.env.ONLY_IN_A_TEST"),
            (".env", "VITE_SET=1"),
            (".env.example", "DATABASE_URL=\nLOG_LEVEL=info"),
        ];
        let read = files.into_iter().filter(|(path, _)| Needs::reads(path)).map(|(path, text)| (path, text.as_bytes()));
        let set = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        let expected = Needs {
            values: set(&["DATABASE_URL", "MAIL_KEY", "STRIPE_KEY"]),
            optional_values: set(&["ISSUER", "LOG_LEVEL", "REGION", "TITLE"]),
            hosts: set(&["abc.supabase.co", "api.weather.dev"]),
            out_of_reach: ["a MySQL server", "a Postgres server", "Replit's sign-in"].into(),
            fetches_fonts_to_build: true,
        };
        assert_eq!(Needs::of(read, &["GIVEN".into()]), expected);
        assert_eq!(Needs::default().describe(), None);
    }
}
