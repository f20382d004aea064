//! The order of the checks. Some run side by side, but only those that read nothing of each other's. They still share
//! cores and memory, so only a pass counts there, and anything else is run again alone.

use std::pin::pin;

use futures::future::{Either, join, join3, select};
use siesta_events::{
    CheckName::{Build, E2e, Lint, Test, Typecheck},
    CheckOutcome, CheckResult,
};

use crate::{
    Checkout, NoVerdict, Report,
    command::{self, run_script},
    install, judge, kept_build, output, preview,
    serving::{self, Serving},
};

/// Runs every check, cheapest first, and stops at the first that fails. A model that was asked for an app may not leave
/// the placeholder under a new title, though an owner's own edit may.
pub async fn run(checkout: &Checkout<'_>, is_a_models_work: bool) -> Result<Report, NoVerdict> {
    let Checkout { room, commit, template, .. } = checkout;
    let mut report = Report::default();
    if !report.passes(install::check(checkout).await?) || !report.passes(up_to_the_build(checkout).await?) {
        return Ok(report);
    }
    // From here on the app's own code runs, and it must send no mail and charge no card.
    room.disconnect().await?;
    let output = output::find(checkout).await?;
    let serving = Serving::of(output.clone(), commit);
    let has_flows = commit.command_for(E2e).is_some();
    // The tests and the dev server may write over the build, and leave data.
    if !serving.is_dev_server() || has_flows {
        let keep = format!("{} && {}", serving::keep_as_built(), kept_build::note(checkout, &output));
        command::prepare(room, &keep).await?;
    }

    let expects_app = commit.has_an_app_beyond(template) || (is_a_models_work && commit.changes_the_page_of(template));
    let (tests, early_tour) = tests_beside_the_tour(checkout, &serving, expects_app).await?;
    if !report.passes(tests) {
        return Ok(report);
    }
    let needs_a_fresh_start = early_tour.is_some() || serving.has_data();
    let tour = match early_tour {
        Some(tour) => tour,
        None => {
            if !serving.is_dev_server() {
                serving.start_afresh(room).await?;
            }
            judge::tour(checkout, &serving, expects_app).await?
        }
    };
    if !report.passes(tour) {
        return Ok(report);
    }
    if needs_a_fresh_start && has_flows {
        serving.start_afresh(room).await?;
    }
    report.passes(judge::flows(checkout, &serving).await?);
    Ok(report)
}

/// A project's own scripts may write what the next one reads. The template's are known not to.
async fn up_to_the_build(checkout: &Checkout<'_>) -> Result<Report, NoVerdict> {
    let Checkout { commit, template, .. } = checkout;
    let typecheck = || run_script(checkout, Typecheck);
    let lint = || run_script(checkout, Lint);
    let only_read = [Typecheck, Lint].into_iter().all(|check| commit.checks_as(template, check));
    if only_read && commit.checks_as(template, Build) && commit.has_the_configuration_of(template) {
        if let Some(report) = if_all_passed(join3(typecheck(), lint(), output::build(checkout)).await.into()) {
            return Ok(report);
        }
    } else if only_read && let Some(mut report) = if_all_passed(join(typecheck(), lint()).await.into()) {
        report.passes(output::build(checkout).await?);
        return Ok(report);
    }

    let may_write = !only_read && [Typecheck, Lint].into_iter().any(|check| commit.command_for(check).is_some());
    if may_write {
        kept_build::watch_for_writes(checkout).await?;
    }
    let mut report = Report::default();
    if !report.passes(typecheck().await?) || !report.passes(lint().await?) {
        return Ok(report);
    }
    if may_write {
        kept_build::forgo_if_written(checkout).await?;
    }
    report.passes(output::build(checkout).await?);
    Ok(report)
}

fn if_all_passed<const COUNT: usize>(results: [Result<CheckResult, NoVerdict>; COUNT]) -> Option<Report> {
    let checks = results.into_iter().collect::<Result<_, _>>().ok()?;
    Some(Report { checks, pictures: Vec::new() }).filter(has_only_passes)
}

fn has_only_passes(report: &Report) -> bool {
    report.checks.iter().all(|check| check.outcome == CheckOutcome::Passed)
}

/// Runs the tests and the preview. A static site is toured in its copy meanwhile, and that tour is returned if it passed.
async fn tests_beside_the_tour(
    checkout: &Checkout<'_>,
    serving: &Serving,
    expects_app: bool,
) -> Result<(Report, Option<Report>), NoVerdict> {
    let Checkout { room, commit, template, .. } = checkout;
    if let Some(copy) = serving.as_built().filter(|_| commit.checks_as(template, Test)) {
        let tour = pin!(async {
            let tour = judge::tour(checkout, &copy, expects_app).await.ok()?;
            tour.checks.iter().all(|check| check.outcome != CheckOutcome::Failed).then_some(tour)
        });
        let tests = pin!(async { tests_and_preview(checkout, serving).await.ok().filter(has_only_passes) });
        let passed = match select(tests, tour).await {
            Either::Left((Some(tests), tour)) => Some((tests, tour.await)),
            Either::Left((None, _)) => None,
            Either::Right((tour, tests)) => tests.await.map(|tests| (tests, tour)),
        };
        if let Some(passed) = passed {
            return Ok(passed);
        }
        serving.start_afresh(room).await?;
    }
    Ok((tests_and_preview(checkout, serving).await?, None))
}

async fn tests_and_preview(checkout: &Checkout<'_>, serving: &Serving) -> Result<Report, NoVerdict> {
    // It starts while the tests run.
    checkout.room.start_preview().await?;
    let mut report = Report::from(run_script(checkout, Test).await?);
    if report.failure().is_none() {
        report.passes(preview::check(checkout, serving).await?);
    }
    Ok(report)
}
