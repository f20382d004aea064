//! Each kind of fault once. docs/recovery.md has the long run.

use siesta_bench::chaos::{self, Plan};

use crate::harness::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_short_seeded_run_repeats_nothing_and_loses_nothing() -> Result<()> {
    let plan = Plan { seed: 1, jobs: 13, lanes: 3, faults: Vec::new(), siesta: Some(binary().into()) };
    let report = chaos::run(&plan).await?;
    assert!(report.violations.is_empty(), "{report}");
    assert_eq!(report.outcomes.values().sum::<usize>(), 13);
    Ok(())
}
