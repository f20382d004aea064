//! Whether a tool call may run. The runtime asks just before each one, whatever the model has been told.

use std::{collections::BTreeSet, sync::LazyLock};

use regex_lite::Regex;
use serde_json::Value;
use siesta_events::{
    Decision, PolicyMode,
    payload::{ApprovalAnswered, ToolCall},
};
use siesta_sandbox::{Host, is_public};

use crate::tools;

const MAX_HOSTS: usize = 10;

pub const PLAN_NOTE: &str = "The next message asks for a plan, and for that message alone you may only read, list and \
    search files. End with the plan, in a short list that the owner can judge: what will be built or changed, and any \
    decision that you made for them. If they accept it, you will be asked to carry it out.";

#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Run,
    /// The call is not run, and the model is told this text.
    Decline(String),
    /// The owner must approve the command, and these hosts that it would newly reach.
    Ask {
        command: String,
        hosts: Vec<Host>,
    },
}

/// Decides whether a call runs. `answer` is what the owner said about this very call, if they were asked.
pub fn rule_on(call: &ToolCall, mode: PolicyMode, reachable: &[Host], answer: Option<&ApprovalAnswered>) -> Ruling {
    let name = call.tool_name.as_str();
    if mode == PolicyMode::Plan && !tools::is_read_only(name) {
        return Ruling::Decline(
            "Not run: in plan mode you may only read, list and search files. Reply with the plan.".into(),
        );
    }
    if !tools::runs_a_command(name) {
        return Ruling::Run;
    }
    // A call with no command is left to the tool, which tells the model what is wrong with it.
    let Some(command) = call.input["command"].as_str() else { return Ruling::Run };
    if let Some(answer) = answer {
        let note = answer.note.as_ref().map(|note| format!(" They said: {note}")).unwrap_or_default();
        return match answer.decision {
            Decision::Approved => Ruling::Run,
            _ => Ruling::Decline(format!("Not run: the owner denied this command. Go on without it.{note}")),
        };
    }
    let mut hosts = match declared_hosts(&call.input["hosts"]) {
        Ok(declared) => declared,
        Err(why) => return Ruling::Decline(format!("Not run: {why}. Correct `hosts`, and call again.")),
    };
    hosts.extend(fetched_hosts(command));
    let hosts: Vec<_> = hosts.into_iter().filter(|host| !reachable.contains(host)).collect();
    match hosts.len() {
        0 if mode != PolicyMode::Ask => Ruling::Run,
        0..=MAX_HOSTS => Ruling::Ask { command: command.into(), hosts },
        _ => Ruling::Decline(format!("Not run: a command may ask for at most {MAX_HOSTS} new hosts.")),
    }
}

/// Whether a path is one of the flows that a reviewer may leave.
pub fn is_review_flow(path: &str) -> bool {
    path.starts_with("e2e/review-") && path.ends_with(".e2e.ts")
}

fn declared_hosts(hosts: &Value) -> Result<BTreeSet<Host>, String> {
    let hosts: Option<Vec<String>> = serde_json::from_value(hosts.clone()).map_err(|error| error.to_string())?;
    hosts.into_iter().flatten().map(|host| host.parse()).collect()
}

/// Spares the model a refusal where it is plain what a command will fetch. The proxy is what enforces the list, so a
/// host that this misses is just not reached.
fn fetched_hosts(command: &str) -> Vec<Host> {
    static FETCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(?:^|[;&|(])\s*(?:curl|wget|git|npm|npx)\s[^;&|\n]*").expect("the pattern is valid")
    });
    static URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"https?://[\w.-]+(?::\d+)?").expect("the pattern is valid"));
    let urls = FETCH.find_iter(command).flat_map(|fetch| URL.find_iter(fetch.as_str()));
    let is_outside =
        |host: &Host| host.address().map_or(host.host.contains('.') && !host.host.ends_with(".localhost"), is_public);
    urls.filter_map(|url| Host::of(&url.as_str().parse().ok()?)).filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use siesta_events::EffectId;

    use super::*;

    fn asked_hosts(input: Value) -> Option<Vec<String>> {
        let call = ToolCall { tool_call_id: EffectId("t".into()), tool_name: "run_command".into(), input };
        match rule_on(&call, PolicyMode::Auto, &["known.example".parse().unwrap()], None) {
            Ruling::Run => Some(Vec::new()),
            Ruling::Ask { hosts, .. } => Some(hosts.iter().map(Host::to_string).collect()),
            Ruling::Decline(_) => None,
        }
    }

    #[test]
    fn a_host_is_asked_for_if_it_is_new_and_declared_or_plainly_fetched() {
        let command =
            "cd src && curl -s 'https://A.example/x?y' http://b.example | head; npm i https://known.example/p";
        let asked = asked_hosts(json!({"command": command, "hosts": ["c.example:8443", "a.example"]}));
        assert_eq!(asked.unwrap(), ["a.example:443", "b.example:80", "c.example:8443"]);
    }

    #[test]
    fn a_url_that_is_only_text_or_is_local_asks_for_nothing() {
        for command in [
            "echo https://a.example > links",
            "curl http://localhost:5173 http://10.0.0.1",
            "grep curl https://a.example",
        ] {
            assert_eq!(asked_hosts(json!({"command": command, "hosts": null})), Some(Vec::new()), "{command}");
        }
    }

    #[test]
    fn malformed_hosts_are_declined() {
        let many: Vec<_> = (0..=MAX_HOSTS).map(|number| format!("h{number}.example")).collect();
        for hosts in [json!("a.example"), json!(["*.example"]), json!(["https://a.example/"]), json!(many)] {
            assert_eq!(asked_hosts(json!({"command": "ls", "hosts": hosts})), None, "{hosts}");
        }
    }
}
