//! Binds the workflows' activity names to the runtime.
#![expect(dead_code, reason = "the macro makes a handle for each activity, and the workflows use the declared ones")]

use std::{sync::Arc, time::Duration};

use siesta_workflows::{Errand, ErrandOutcome, JobAddress, Next, Order, definitions as declared};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::{Error, Result, Runtime};

/// Each is a write in Temporal. One that comes too late costs nothing: the claim's lease says who holds an effect.
const HEARTBEAT_EVERY: Duration = Duration::from_millis(2500);

pub struct Registered(pub Arc<Runtime>);

macro_rules! register {
    ($($step:ident: $definition:ident),*) => {
        #[activities]
        impl Registered {
            $(
                #[activity(definition = declared::$definition)]
                async fn $step(self: Arc<Self>, ctx: ActivityContext, order: Order) -> Result<Next, ActivityError> {
                    self.attend(&ctx, self.0.take_step(&order)).await
                }
            )*

            #[activity(definition = declared::ReadJob)]
            async fn read_job(self: Arc<Self>, _ctx: ActivityContext, address: JobAddress) -> Result<Next, ActivityError> {
                Ok(self.0.next_step(address).await?)
            }

            #[activity(definition = declared::RunErrand)]
            async fn run_errand(self: Arc<Self>, ctx: ActivityContext, errand: Errand) -> Result<ErrandOutcome, ActivityError> {
                self.attend(&ctx, self.0.run_errand(errand)).await
            }

            #[activity(definition = declared::Sweep)]
            async fn sweep(self: Arc<Self>, ctx: ActivityContext, _input: ()) -> Result<(), ActivityError> {
                self.attend(&ctx, self.0.sweep()).await
            }
        }
    };
}

register!(
    start_turn: StartTurn,
    call_model: CallModel,
    run_tool: RunTool,
    settle_effect: SettleEffect,
    commit_turn: CommitTurn,
    fail_turn: FailTurn,
    verify: Verify,
    end_job: EndJob
);

impl Registered {
    /// Temporal's cancel is not obeyed. If a workflow is reset or lost, an effect in flight is still best finished
    /// and recorded; only the log stops one.
    async fn attend<T>(
        &self,
        ctx: &ActivityContext,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T, ActivityError> {
        let heartbeat = async {
            loop {
                tokio::time::sleep(HEARTBEAT_EVERY).await;
                let _ = ctx.record_heartbeat(()).await;
            }
        };
        tokio::select! {
            done = work => Ok(done?),
            never = heartbeat => never,
            () = self.0.out_of_time.cancelled() => Err(Error::Internal("the worker is stopping".into()).into()),
        }
    }
}
