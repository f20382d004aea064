//! A job's events, as lines in a terminal.

use std::io::Write;

use chrono::{DateTime, Utc};
use console::{Term, style};
use siesta_events::{
    Body, CheckName, CheckOutcome, CheckResult, Event, Job, JobKind, JobOutcome, MAX_REPAIRS, NoticeCode, NoticeLevel,
    PauseReason, TurnSource, WaitCause,
    payload::{JobWaiting, SystemNotice, TurnShelved},
    prefix,
};

const FAILURE_LINES: usize = 12;
const LINE_BYTES: usize = 160;

pub struct Progress {
    out: Term,
    mid_line: bool,
    /// The last model call's error, which is shown only if the call is tried again.
    model_error: Option<String>,
}

/// Strips escape codes and control characters, so that what a model or a command wrote cannot steer the terminal.
pub fn plain(text: &str) -> String {
    console::strip_ansi_codes(text).chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

pub fn first_line(text: &str) -> String {
    plain(prefix(text.trim().lines().next().unwrap_or_default(), LINE_BYTES))
}

fn escape(c: char) -> String {
    if "'\"\\".contains(c) { c.into() } else { c.escape_debug().collect() }
}

fn describe_wait(waiting: &JobWaiting, now: DateTime<Utc>) -> String {
    let awaited = match waiting.cause {
        WaitCause::Model => "the model",
        WaitCause::Sandbox => "the sandbox",
        WaitCause::Storage => "storage",
        WaitCause::Other => "a service",
    };
    format!(
        "Waiting for {awaited}. {}\n  The next try is in {:.0} s, at {}. The job gives up at {}.",
        plain(&waiting.text),
        (waiting.retry_at - now).as_seconds_f64(),
        waiting.retry_at.format("%H:%M:%S UTC"),
        waiting.give_up_at.format("%H:%M UTC"),
    )
}

impl Progress {
    pub fn on_stdout() -> Self {
        Self { out: Term::stdout(), mid_line: false, model_error: None }
    }

    pub fn on_stderr() -> Self {
        Self { out: Term::stderr(), mid_line: false, model_error: None }
    }

    pub fn remark(&mut self, text: &str) {
        self.line(style(text).dim());
    }

    pub fn heading(&mut self, text: &str) {
        self.line(style(format!("\n{text}")).bold());
    }

    /// Shows what an import had to say. Such a notice is logged before its job, so `show` never gets it.
    pub fn show_import_notice(&mut self, body: &Body) {
        let Body::SystemNotice(SystemNotice { code, text, .. }) = body else { return };
        match code {
            NoticeCode::ImportTidied => self.line(style(plain(text)).cyan()),
            NoticeCode::SecretsInHistory => self.line(style(plain(text)).yellow()),
            _ => {}
        }
    }

    pub fn show(&mut self, event: &Event, job: &Job) {
        match &event.body {
            Body::AgentMessage(said) => {
                let _ = write!(self.out, "{}", plain(&said.text));
                self.mid_line = !said.text.ends_with('\n');
            }
            Body::JobQueued(_) => self.remark("Queued behind another job."),
            Body::TurnStarted(turn) if turn.source == TurnSource::Verification => {
                self.line(style(format!("\nRepair {} of {MAX_REPAIRS}", job.repairs())).bold());
            }
            Body::ToolCall(call) => {
                let subject = ["command", "pattern", "path"].iter().find_map(|name| call.input[name].as_str());
                self.remark(&format!("  {} {}", first_line(&call.tool_name), first_line(subject.unwrap_or_default())));
            }
            Body::ToolResult(result) if !result.ok => {
                self.line(style(format!("    {}", first_line(&result.output))).yellow())
            }
            // A failure that ends the turn is shown once, with `turn.failed`.
            Body::ModelResult(result) if result.quirk.is_some() => {}
            Body::ModelResult(result) => {
                self.model_error = result.error.as_ref().map(|error| first_line(&error.message))
            }
            Body::ModelCall(_) => {
                if let Some(text) = self.model_error.take() {
                    self.line(style(text).yellow());
                }
            }
            Body::TurnFailed(failed) => {
                self.line(style(plain(&failed.message)).red());
                if job.model.is_some() && !job.is_merging() {
                    self.remark(&format!("To carry it on: siesta continue {}", event.session_id));
                }
                if let Some(shelf) = &failed.shelf_sha {
                    self.remark(&format!(
                        "Its work is shelved. To have it: siesta restore {} {shelf}",
                        event.session_id
                    ));
                }
            }
            Body::JobWaiting(waiting) => {
                self.model_error = None;
                self.line(style(describe_wait(waiting, event.created_at)).yellow());
            }
            Body::TurnShelved(TurnShelved { shelf_sha }) => self.remark(&format!(
                "Uncommitted changes are shelved. To have them: siesta restore {} {shelf_sha}",
                event.session_id
            )),
            Body::UserSteered(steer) => self.remark(&format!("You added: {}", first_line(&steer.text))),
            Body::ReviewCompleted(review) if review.failed_flows.is_empty() => self.remark("Nothing was sent back."),
            Body::ContextCompacted(_) => self.remark("Older turns were summarized."),
            Body::PlanProposed(_) => {
                self.line(style(format!("\nTo carry this plan out: siesta accept {}", event.session_id)).cyan())
            }
            Body::ApprovalRequested(request) => {
                self.line(style("This command waits for your approval:").yellow());
                for line in request.command.lines() {
                    // Control characters are escaped and not stripped, as the owner must see all that would run.
                    let line: String = line.chars().map(escape).collect();
                    self.line(format!("  {line}"));
                }
                for host in &request.hosts {
                    self.line(style(format!("It opens {} for this session.", plain(host))).yellow());
                }
                let which = format!("{} {}", event.session_id, plain(&request.tool_call_id.0));
                self.line(format!("siesta approve {which}\nsiesta deny {which}"));
            }
            Body::VerificationStarted(_) => self.line(style("\nChecking").bold()),
            Body::VerificationCompleted(verification) => {
                for check in &verification.checks {
                    let since = if check.is_old_failure { ", as it did at import" } else { "" };
                    let line = style(format!("  {:10} {}{since}", check.name.to_string(), check.outcome));
                    self.line(match check.outcome {
                        CheckOutcome::Passed => line.green(),
                        CheckOutcome::Failed if check.is_old_failure => line.yellow(),
                        CheckOutcome::Failed => line.red(),
                        CheckOutcome::Absent => line.dim(),
                    });
                    for tried in &check.tried {
                        self.remark(&format!("    {:7} {}", tried.outcome.to_string(), first_line(&tried.title)));
                    }
                    for advice in &check.advice {
                        self.remark(&format!("    Advice: {}", first_line(advice)));
                    }
                }
                let output = verification.failure().map(|failure| plain(&failure.output)).unwrap_or_default();
                for line in output.lines().take(FAILURE_LINES) {
                    self.remark(&format!("    {line}"));
                }
            }
            Body::SystemNotice(notice) if notice.code == NoticeCode::ChecksErrored => {
                self.line(style(format!("{} Run: siesta check {}", plain(&notice.text), event.session_id)).yellow())
            }
            Body::SystemNotice(notice) if notice.code == NoticeCode::MergeConflict => {
                let advice = format!("{} Run: siesta pull {} --resolve", plain(&notice.text), event.session_id);
                self.line(style(advice).yellow())
            }
            Body::SystemNotice(notice) if notice.level == NoticeLevel::Warning => {
                self.line(style(plain(&notice.text)).yellow())
            }
            Body::SystemNotice(notice) => self.line(style(plain(&notice.text)).cyan()),
            Body::JobPaused(paused) if paused.reason == PauseReason::Interrupted => {
                let advice = format!(
                    "Paused: a model call was lost, and may have been billed. To go on: siesta open {}",
                    event.session_id
                );
                self.line(style(advice).yellow());
            }
            Body::JobPaused(paused) if paused.reason == PauseReason::Blocked => {
                let advice = format!("Paused, with the queue. Once that is mended: siesta open {}", event.session_id);
                self.line(style(advice).yellow());
            }
            Body::JobContinued(_) => self.remark("Continued."),
            _ => {}
        }
    }

    pub fn conclude(&mut self, job: &Job, preview_url: Option<&str>) {
        if job.kind == JobKind::Publish {
            return;
        }
        let Some(outcome) = job.outcome else { return };
        let spend = job.spend();
        let basis = if spend.assumed { " at an assumed price" } else { "" };
        let cost = spend.cost_usd.map(|dollars| format!(", ${dollars:.2}{basis}")).unwrap_or_default();
        let word = style(outcome).bold();
        let word = if outcome == JobOutcome::Verified { word.green() } else { word.yellow() };
        self.line(format!(
            "\nThe job ended {word}. Repairs: {}. Tokens: {}{cost}.",
            job.repairs(),
            spend.usage.total()
        ));
        let is_a_flow_run = |check: &CheckResult| check.name == CheckName::E2e && check.outcome == CheckOutcome::Passed;
        if outcome == JobOutcome::Verified && !job.view().checks.iter().any(is_a_flow_run) {
            self.line(style("No flow was run, so nothing that you asked for was tried step by step.").yellow());
        }
        if let Some(url) = preview_url {
            self.line(format!("Preview: {}", plain(url)));
        }
    }

    /// Prints on a line of its own. Errors are ignored, as a closed pipe only means that nobody is reading.
    pub fn line(&mut self, text: impl std::fmt::Display) {
        let _ = writeln!(self.out, "{}{text}", if std::mem::take(&mut self.mid_line) { "\n" } else { "" });
    }
}
