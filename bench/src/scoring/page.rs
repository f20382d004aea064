//! A report as one HTML page that needs no other file, and no script.

use base64::prelude::*;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    report::{Attempt, Configuration, Report, SCRIPTED_WARNING, TaskReport, attempt_folder},
    rubric::Judgement,
    score::{Finding, Observed, word},
    statistics::Statistics,
    trajectory::Trajectory,
};

/// Gives a screenshot's bytes, by its path from the run's folder.
pub type Images<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

pub fn render(report: &Report, images: Images) -> String {
    let model = report.configuration.model.as_deref().unwrap_or("no model");
    let title = format!("{}SiestaBench: {model}", if report.scripted { "[Scripted] " } else { "" });
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                @if report.scripted { p.scripted { (SCRIPTED_WARNING) } }
                h1 { (title) }
                (configuration(&report.configuration))
                h2 { "Overall, by task" }
                table {
                    (figure_headings("Task"))
                    @for task in &report.tasks {
                        @let name = html! {
                            a href={ "#" (task.name) } { (task.name) }
                            small { " " (task.summary.passed) "/" (task.summary.counted) " passed" }
                        };
                        (figure_row(name, task.summary.figures.get("overall")))
                    }
                }
                @for task in &report.tasks { (task_section(task, images)) }
            }
        }
    };
    page.into_string()
}

fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Markup {
    html! { dl { @for (name, value) in facts { @if let Some(value) = value { dt { (name) } dd { (value) } } } } }
}

fn configuration(run: &Configuration) -> Markup {
    let fixed = [
        ("Started", Some(run.started_at.format("%F %R UTC").to_string())),
        ("Siesta", Some(run.siesta_version.clone())),
        ("Judge", Some(run.judge.clone().unwrap_or("none, so overall is the objective half".into()))),
        ("Rubric", run.rubric_version.map(|version| format!("version {version}"))),
        ("Repeats", Some(run.repeats.to_string())),
        ("Cap", run.max_usd.map(|dollars| format!("${dollars}"))),
    ];
    facts(fixed.into_iter().chain(run.settings.iter().map(|(name, value)| (name.as_str(), Some(value.clone())))))
}

fn figure_headings(first: &str) -> Markup {
    html! { tr { @for heading in [first, "Mean and range, 0 to 100", "Mean", "Median", "SD", "Range"] { th { (heading) } } } }
}

fn figure_row(name: Markup, figure: Option<&Statistics>) -> Markup {
    html! { tr {
        td { (name) }
        @if let Some(Statistics { mean, median, standard_deviation, min, max, .. }) = figure {
            td.chart { svg viewBox="0 0 100 10" preserveAspectRatio="none" aria-hidden="true" {
                rect.track width="100" height="10" {}
                rect.mean width=(mean) height="10" {}
                rect.range x=(min) y="4" width=(max - min) height="2" {}
            } }
            td { (format!("{mean:.1}")) }
            td { (format!("{median:.1}")) }
            td { @if let Some(deviation) = standard_deviation { (format!("{deviation:.1}")) } }
            td { (format!("{min:.0}–{max:.0}")) }
        } @else {
            td colspan="5" { "No score" }
        }
    } }
}

fn task_section(task: &TaskReport, images: Images) -> Markup {
    html! { section id=(task.name) {
        h2 { (task.name) }
        p { (task.purpose) }
        details { summary { "Prompts" } ol { @for prompt in &task.prompts { li { pre { (prompt.trim()) } } } } }
        @if !task.summary.figures.is_empty() {
            table {
                (figure_headings("Figure"))
                @for (name, figure) in &task.summary.figures { (figure_row(html! { (name) }, Some(figure))) }
            }
        }
        @if task.attempts.len() > 1 { p { "Distinct routes: " (task.summary.distinct_routes) } }
        @for (index, Attempt { ending, evidence }) in task.attempts.iter().enumerate() {
            article {
                h3 { "Attempt " (index + 1) ": " (ending) }
                div.shots {
                    @for shot in &evidence.screenshots {
                        @if let Some(png) = images(&format!("{}/{}", attempt_folder(&task.name, index), shot.file)) {
                            figure.(word(&shot.viewport)) {
                                img alt={ (shot.page) " at " (word(&shot.viewport)) " size" }
                                    src={ "data:image/png;base64," (BASE64_STANDARD.encode(png)) };
                                figcaption { (shot.file) " · " (shot.page) }
                            }
                        }
                    }
                }
                @if let Some(observed) = &evidence.observed { (checks(observed)) }
                @if let Some(judgement) = &evidence.judgement { (grades(judgement)) }
                @if let Some(trajectory) = &evidence.trajectory { (route(trajectory)) }
            }
        }
    } }
}

fn checks(observed: &Observed) -> Markup {
    let row = |name: &str, counts_as: String, finding: &Finding| {
        html! { tr {
            td { (name) @if !finding.passed { pre { (finding.detail) } } }
            td { (counts_as) }
            @if finding.passed { td.good { "passed" } } @else { td.bad { "failed" } }
        } }
    };
    html! { table {
        tr { th { "Check" } th { "Counts as" } th { "Result" } }
        (row("The preview serves", "gate".into(), &observed.preview))
        (row("It builds", "gate".into(), &observed.build))
        @for check in &observed.checks {
            @let required = if check.required { ", required" } else { "" };
            (row(&check.name, format!("{} × {}{required}", word(&check.category), check.weight), &check.finding))
        }
    } }
}

fn grades(judgement: &Judgement) -> Markup {
    html! { table {
        tr { th { "Dimension" } th { "Grade" } th { "Evidence, from " (judgement.judge) } }
        @for (name, graded) in &judgement.grades {
            tr { td { (name) } td { (word(&graded.grade)) } td { (graded.evidence) small { " " (graded.screenshot) } } }
        }
    } }
}

fn route(seen: &Trajectory) -> Markup {
    let list = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    let tokens = seen.input_tokens.zip(seen.output_tokens);
    html! {
        (facts([
            ("Siesta's verdicts", list(seen.outcomes.iter().map(word).collect())),
            ("Repairs", Some(seen.repairs.to_string())),
            ("Model calls", Some(seen.model_calls.to_string())),
            ("Tool calls", list(seen.route.tool_calls.iter().map(|(tool, count)| format!("{tool} × {count}")).collect())),
            ("Tool failures", Some(seen.route.tool_failures.to_string())),
            ("Files touched", list(seen.route.files_touched.iter().cloned().collect())),
            ("Time", seen.seconds.map(|seconds| format!("{seconds:.0} s"))),
            ("Tokens", tokens.map(|(input, output)| format!("{input} in, {output} out"))),
            ("Cost", seen.cost_usd.map(|dollars| format!("${dollars:.4}"))),
        ]))
        details {
            summary { "Each tool call" }
            ol { @for step in &seen.steps {
                li { (step.tool) " " code { (step.subject) } @if step.ok == Some(false) { span.bad { " failed" } } }
            } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scoring::report::tests::{report, scored};

    #[test]
    fn what_an_app_printed_stays_text() -> anyhow::Result<()> {
        let mut attempt = scored(false);
        attempt.evidence.observed.as_mut().unwrap().checks[0].finding.detail = "<script>x</script>".into();
        let page = render(&report(&[("a\"><script>", &[attempt])])?, &|_| None);
        assert!(page.contains("&lt;script&gt;x") && !page.contains("<script"), "{page}");
        Ok(())
    }
}
