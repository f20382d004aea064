//! The activities' names and signatures. Running workflows hold these, so they are a stored format.

use std::time::Duration;

use temporalio_macros::activity_definitions;
use temporalio_sdk::{ActivityOptions, LocalActivityOptions, activities::ActivityError};
use temporalio_workflow::RetryPolicy;

use crate::{Errand, ErrandOutcome, JobAddress, Next, Order};

/// How soon a dead worker is noticed.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(6);
/// Only a backstop: models, commands and checks have deadlines of their own.
const LONGEST_ACTIVITY: Duration = Duration::from_secs(2 * 3600);

pub use self::activities::*;

pub struct Activities;

macro_rules! definitions {
    ($($name:literal => $function:ident($input:ty) -> $output:ty;)*) => {
        #[activity_definitions]
        impl Activities {$(
            #[activity(name = $name)]
            pub fn $function(input: $input) -> Result<$output, ActivityError> {
                unimplemented!()
            }
        )*}
    };
}

definitions! {
    "read_job" => read_job(JobAddress) -> Next;
    "start_turn" => start_turn(Order) -> Next;
    "call_model" => call_model(Order) -> Next;
    "run_tool" => run_tool(Order) -> Next;
    "settle_effect" => settle_effect(Order) -> Next;
    "commit_turn" => commit_turn(Order) -> Next;
    "fail_turn" => fail_turn(Order) -> Next;
    "verify" => verify(Order) -> Next;
    "end_job" => end_job(Order) -> Next;
    "run_errand" => run_errand(Errand) -> ErrandOutcome;
    "sweep" => sweep(()) -> ();
}

pub(crate) fn options(summary: String, attempts: u32) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(LONGEST_ACTIVITY)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(RetryPolicy::builder().maximum_attempts(attempts).build())
        .summary(summary)
        .build()
}

pub(crate) fn local_options(summary: String) -> LocalActivityOptions {
    LocalActivityOptions::builder()
        .schedule_to_close_timeout(LONGEST_ACTIVITY)
        .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
        .summary(summary)
        .build()
}
