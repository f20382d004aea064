//! Each kind of fault once, and a plan that nobody watches. docs/performance.md has the long runs.

use clap::ValueEnum;
use siesta_bench::{
    afternoon,
    chaos::{self, Fault, Plan},
};

use crate::harness::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_short_seeded_run_repeats_nothing_and_loses_nothing() -> Result<()> {
    let siesta = Some(binary().into());
    let plan = Plan { seed: 1, jobs: 6, per_job: 3, lanes: 3, faults: Vec::new(), max_minutes: None, siesta };
    let report = chaos::run(&plan).await?;
    assert!(report.violations.is_empty(), "{report}");
    assert_eq!((report.faults.len(), report.total().injected), (Fault::value_variants().len(), 18), "{report}");
    assert!(report.total().in_publication > 0 && report.total().in_browser_check > 0, "{report}");
    assert!(report.rows > 0 && report.files > 0 && report.live_writes > 0 && report.plans > 0, "{report}");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_ends_verified_through_kills_and_an_outage_with_one_notification() -> Result<()> {
    let report = afternoon::run(binary(), &afternoon::Plan { outage_seconds: 3, quick: true }).await?;
    assert_eq!(report.answered, 18);
    assert!(report.refused > 0);
    Ok(())
}
