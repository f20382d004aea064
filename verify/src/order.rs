//! The order of the checks. Some run side by side, but only those that cannot sway each other, so the report is always
//! that of running them one after another.

use std::pin::pin;

use futures::future::{Either, join, join3, select};
use siesta_events::{
    CheckName::{Build, E2e, Lint, Test, Typecheck},
    CheckOutcome,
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
    let is_workspace_used = match beside_the_tour(checkout, &serving, expects_app).await? {
        Some(more) => {
            report.passes(more);
            true
        }
        None => {
            report.passes(before_the_tour(checkout, &serving, expects_app).await?);
            serving.has_data()
        }
    };
    if report.failure().is_some() {
        return Ok(report);
    }
    if is_workspace_used && has_flows {
        serving.start_afresh(room).await?;
    }
    report.passes(judge::flows(checkout, &serving).await?);
    Ok(report)
}

/// A project's own scripts may write what the next one reads. The template's are known not to.
async fn up_to_the_build(checkout: &Checkout<'_>) -> Result<Report, NoVerdict> {
    let Checkout { commit, template, .. } = checkout;
    let (typecheck, lint, build) =
        (run_script(checkout, Typecheck), run_script(checkout, Lint), output::build(checkout));
    let only_read = [Typecheck, Lint].iter().all(|check| commit.checks_as(template, *check));
    let mut report = Report::default();
    let _ = if only_read && commit.checks_as(template, Build) && commit.has_the_configuration_of(template) {
        let (typecheck, lint, build) = join3(typecheck, lint, build).await;
        report.passes(typecheck?) && report.passes(lint?) && report.passes(build?)
    } else if only_read {
        let (typecheck, lint) = join(typecheck, lint).await;
        report.passes(typecheck?) && report.passes(lint?) && report.passes(build.await?)
    } else {
        report.passes(typecheck.await?) && report.passes(lint.await?) && report.passes(build.await?)
    };
    Ok(report)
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

/// The tests, the preview and then the tour.
async fn before_the_tour(checkout: &Checkout<'_>, serving: &Serving, expects_app: bool) -> Result<Report, NoVerdict> {
    let mut report = tests_and_preview(checkout, serving).await?;
    if report.failure().is_some() {
        return Ok(report);
    }
    if !serving.is_dev_server() {
        serving.start_afresh(checkout.room).await?;
    }
    report.passes(judge::tour(checkout, serving, expects_app).await?);
    Ok(report)
}

/// The same, with a static site toured in its copy meanwhile. It returns `None` for any other app, and also if the tests
/// or the preview did not pass, which may be because the browser took their time.
async fn beside_the_tour(
    checkout: &Checkout<'_>,
    serving: &Serving,
    expects_app: bool,
) -> Result<Option<Report>, NoVerdict> {
    let Checkout { room, commit, template, .. } = checkout;
    let Some(copy) = serving.as_built().filter(|_| commit.checks_as(template, Test)) else { return Ok(None) };
    let tour = pin!(judge::tour(checkout, &copy, expects_app));
    let others = pin!(tests_and_preview(checkout, serving));
    let have_passed = |report: &Report| report.checks.iter().all(|check| check.outcome == CheckOutcome::Passed);
    let both = match select(others, tour).await {
        Either::Left((Ok(others), tour)) if have_passed(&others) => Some((others, tour.await?)),
        Either::Left(_) => None,
        Either::Right((tour, others)) => others.await.ok().filter(have_passed).zip(tour.ok()),
    };
    let Some((mut report, tour)) = both else {
        serving.start_afresh(room).await?;
        return Ok(None);
    };
    report.passes(tour);
    Ok(Some(report))
}
