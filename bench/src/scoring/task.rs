//! A task file, and its schema.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::step::{Flaw, Step, is_page_path};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The name of the task's folder.
    #[serde(skip)]
    pub name: String,
    pub purpose: String,
    #[serde(default)]
    pub suites: Vec<String>,
    pub prompts: Vec<String>,
    pub pages: Vec<String>,
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: String,
    pub category: Category,
    #[serde(default = "one")]
    pub weight: f64,
    #[serde(default)]
    pub required: bool,
    pub command: Option<String>,
    #[serde(default)]
    pub steps: Vec<Step>,
    #[serde(default)]
    pub axe: bool,
    pub viewport: Option<Viewport>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Functional,
    Browser,
    Visual,
    Code,
}

impl Category {
    /// How much the category counts in the objective half of a score.
    pub(super) fn weight(self) -> f64 {
        match self {
            Self::Functional => 50.0,
            Self::Browser => 25.0,
            Self::Visual => 15.0,
            Self::Code => 10.0,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Viewport {
    #[default]
    Desktop,
    Phone,
}

fn one() -> f64 {
    1.0
}

impl Task {
    /// Parses and validates a task file. An error begins with the field at fault, if the text is TOML at all.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let task: Self = serde_path_to_error::deserialize(toml::Deserializer::parse(text)?)
            .map_err(|error| anyhow!("{}: {}", error.path(), error.inner().message()))?;
        if let Some((field, why)) = task.flaws().next() {
            bail!("{field}: {why}");
        }
        Ok(Self { name: name.into(), ..task })
    }

    fn flaws(&self) -> impl Iterator<Item = (String, &'static str)> {
        let mut flaws = Vec::new();
        let mut rule = |is_broken: bool, field: String, why: &'static str| {
            if is_broken {
                flaws.push((field, why));
            }
        };
        rule(self.purpose.trim().is_empty(), "purpose".into(), "it is empty");
        for (field, count) in
            [("prompts", self.prompts.len()), ("pages", self.pages.len()), ("checks", self.checks.len())]
        {
            rule(count == 0, field.into(), "it needs at least one");
        }
        for (index, prompt) in self.prompts.iter().enumerate() {
            rule(prompt.trim().is_empty(), format!("prompts[{index}]"), "it is empty");
        }
        for (index, page) in self.pages.iter().enumerate() {
            rule(!is_page_path(page), format!("pages[{index}]"), "it must be a path, such as /about");
        }
        for path in self.files.keys() {
            let escapes = path.split('/').any(|part| matches!(part, "" | "." | ".." | ".git" | "node_modules"));
            rule(escapes, format!("files.{path:?}"), "it must name a file inside the project");
        }
        for (index, check) in self.checks.iter().enumerate() {
            let is_repeated = self.checks[..index].iter().any(|earlier| earlier.name == check.name);
            rule(is_repeated, format!("checks[{index}].name"), "another check has this name");
            if let Some((field, why)) = check.flaw() {
                rule(true, format!("checks[{index}].{field}"), why);
            }
            for (number, step) in check.steps.iter().enumerate() {
                if let Some((field, why)) = step.flaw(&check.steps[..number]) {
                    rule(true, format!("checks[{index}].steps[{number}].{field}"), why);
                }
            }
        }
        flaws.into_iter()
    }
}

impl Check {
    fn flaw(&self) -> Option<Flaw> {
        let uses_browser = self.axe || !self.steps.is_empty();
        match &self.command {
            _ if self.name.trim().is_empty() => Some(("name", "it is empty")),
            _ if !(self.weight > 0.0 && self.weight <= 1000.0) => {
                Some(("weight", "it must be above 0, and at most 1000"))
            }
            Some(command) if command.trim().is_empty() => Some(("command", "it is empty")),
            Some(_) if uses_browser || self.viewport.is_some() => {
                Some(("command", "it cannot go with steps, axe or a viewport"))
            }
            None if !uses_browser => Some(("steps", "a check needs steps, axe or a command")),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TASK: &str = r#"purpose = "A counter."
prompts = ["""Build it.
Please."""]
pages = ["/"]
[[checks]]
name = "counts"
category = "functional"
steps = [{ do = "reload" }, { do = "click", role = "button" }]
"#;

    #[test]
    fn an_error_names_the_field() {
        let cases = [
            ("purpose", "porpoise", "porpoise: unknown field"),
            ("purpose = \"A counter.\"", "", ".: missing field `purpose`"),
            ("[\"/\"]", "[]", "pages: it needs"),
            ("[\"/\"]", "[\"//elsewhere\"]", "pages[0]: it must be a path"),
            ("[\"/\"]", "[\"/\"]\nfiles = { \"../x\" = \"\" }", "files.\"../x\": it must name"),
            ("\"functional\"", "\"fun\"", "checks[0].category: unknown variant"),
            ("\"functional\"", "\"code\"\nweight = nan", "checks[0].weight"),
            ("\"functional\"", "\"code\"\ncommand = \"true\"", "checks[0].command: it cannot"),
            ("steps", "#", "checks[0].steps: a check needs"),
            ("\"reload\"", "\"eval\"", "checks[0].steps[0].do: unknown variant"),
            ("\"reload\"", "\"goto\", value = \"http://elsewhere\"", "checks[0].steps[0].value: it must be a path"),
            ("\"reload\"", "\"visitor\"", "checks[0].steps[0].count: this step needs"),
            ("\"reload\"", "\"visitor\", count = 0", "checks[0].steps[0].count: visitors are numbered"),
            ("\"reload\"", "\"follow\", count = 2", "checks[0].steps[0].count: that visitor has not"),
            ("\"click\"", "\"restart\"", "checks[0].steps[1].do: it takes no role"),
            ("\"click\"", "\"fill\"", "checks[0].steps[1].value: this step needs"),
            ("role", "name", "checks[0].steps[1].do: it needs a role"),
            ("steps", "axe = true\n[[checks]]\nname = \"counts\"\ncategory = \"code\"\nsteps", "checks[1].name"),
            ("pages =", "pages", "TOML parse error at line 4"),
        ];
        for (clean, broken, expected) in cases {
            let error = Task::parse("t", &TASK.replace(clean, broken)).map(drop).map_err(|error| error.to_string());
            assert!(error.as_ref().is_err_and(|error| error.starts_with(expected)), "{broken}: {error:?}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_holds_the_same_checks() -> Result<()> {
        let saved = Task::parse("t", &format!("\u{feff}{}", TASK.replace('\n', "\r\n")))?;
        assert_eq!(saved.checks, Task::parse("t", TASK)?.checks);
        Ok(())
    }
}
