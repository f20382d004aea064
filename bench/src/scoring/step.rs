//! One thing that a browser check does or asserts. The browser driver is sent these as they are.

use serde::{Deserialize, Serialize};

/// Each visitor holds a browser profile open until the check ends.
const MAX_VISITORS: u32 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Click,
    Check,
    Uncheck,
    Fill,
    Select,
    Press,
    Goto,
    Reload,
    Back,
    Advance,
    Visitor,
    Follow,
    Restart,
    See,
    NotSee,
    HasText,
    HasValue,
    Count,
    IsChecked,
    IsDisabled,
    IsEnabled,
    IsFocused,
    Fits,
    NoErrors,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    #[serde(rename = "do")]
    pub action: Action,
    pub role: Option<String>,
    pub name: Option<String>,
    pub label: Option<String>,
    pub text: Option<String>,
    pub within: Option<Within>,
    pub nth: Option<u32>,
    pub value: Option<String>,
    pub count: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Within {
    pub role: String,
    pub text: String,
}

/// The field at fault, and why.
pub type Flaw = (&'static str, &'static str);

/// Whether a path stays inside the app. A task must not be able to send the browser to another origin.
pub fn is_page_path(path: &str) -> bool {
    path.starts_with('/') && !path.starts_with("//") && !path.contains(|c: char| c == '\\' || c.is_control())
}

/// A check begins with its first visitor, and each of the others arrives with a `visitor` step.
fn has_arrived(visitor: Option<u32>, steps: &[Step]) -> bool {
    visitor == Some(1) || steps.iter().any(|step| step.action == Action::Visitor && step.count == visitor)
}

impl Step {
    /// `earlier` holds the steps of its check that come before it.
    pub fn flaw(&self, earlier: &[Self]) -> Option<Flaw> {
        use Action::*;
        let targets = [&self.role, &self.label, &self.text].into_iter().flatten().count();
        let is_of_the_page =
            matches!(self.action, Goto | Reload | Back | Advance | Visitor | Follow | Restart | Fits | NoErrors);
        let takes_value = matches!(self.action, Fill | Select | Press | Goto | HasText | HasValue);
        let takes_count = matches!(self.action, Advance | Count | Visitor | Follow);
        let is_no_visitor = self.action == Visitor && self.count.is_some_and(|n| !(1..=MAX_VISITORS).contains(&n));
        let follows_nobody = self.action == Follow && !has_arrived(self.count, earlier);
        let leaves_the_app = self.action == Goto && self.value.as_deref().is_some_and(|path| !is_page_path(path));
        let rules = [
            (targets > 1, ("do", "it takes only one of role, label and text")),
            (targets == 0 && !is_of_the_page && self.action != Press, ("do", "it needs a role, a label or a text")),
            (targets > 0 && is_of_the_page, ("do", "it takes no role, label or text")),
            (self.name.is_some() && self.role.is_none(), ("name", "it needs a role")),
            (self.within.is_some() && targets == 0, ("within", "it needs a role, a label or a text")),
            (self.nth.is_some() && targets == 0, ("nth", "it needs a role, a label or a text")),
            (takes_value && self.value.is_none(), ("value", "this step needs one")),
            (!takes_value && self.value.is_some(), ("value", "this step takes none")),
            (takes_count && self.count.is_none(), ("count", "this step needs one")),
            (!takes_count && self.count.is_some(), ("count", "this step takes none")),
            (is_no_visitor, ("count", "visitors are numbered from 1 to 4")),
            (follows_nobody, ("count", "that visitor has not arrived yet")),
            (leaves_the_app, ("value", "it must be a path, such as /about")),
        ];
        rules.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, flaw)| flaw)
    }
}
