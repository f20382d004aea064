//! How much money the next model call may use.

use siesta_agent::models::Price;
use siesta_events::{FailureReason, Job, Payer, ProjectId, UserId};
use siesta_store::{Committed, SessionRow, SessionTx};
use siesta_workflows::TurnFailure;

use super::{Account, Models};
use crate::{Error, Result, folds::Fold};

/// A shorter reply could do no work, so its prompt is not worth paying for.
const MIN_OUTPUT_TOKENS: u64 = 256;
/// Sums of the same costs differ by less than this.
const ROUNDING_USD: f64 = 1e-6;

#[derive(Clone, Copy)]
enum Limit {
    ServerJobCap,
    JobCap,
    PlanCap,
    ProjectCap,
    Allowance,
}

#[derive(Clone, Copy)]
pub struct Budget {
    limit: Limit,
    cap_usd: f64,
    spent_usd: f64,
}

pub struct Budgets {
    /// The budget that leaves least.
    pub tightest: Budget,
    /// The budgets that other jobs draw on too.
    shared: Vec<Budget>,
    author: UserId,
}

impl Models {
    /// Budgets are read before every call, so that a lowered cap holds for a running job.
    pub async fn budgets(
        &self,
        job: &Job,
        session: &SessionRow,
        account: Account,
        payer: Payer,
        plan: Option<Budget>,
    ) -> Result<Budgets> {
        let by_job = job.spend().cost_usd.unwrap_or(0.0);
        let mut budget = Budget { limit: Limit::ServerJobCap, cap_usd: self.limits.dollars_per_job, spent_usd: by_job };
        if let Some(cap_usd) = session.policy.job_cap_usd {
            budget = budget.min(Budget { limit: Limit::JobCap, cap_usd, spent_usd: by_job });
        }
        budget = plan.map_or(budget, |plan| budget.min(plan));
        let mut shared = Vec::new();
        if let Some(cap_usd) = session.policy.project_cap_usd {
            let spent_usd = self.store.committed_by_project(session.project).await?.spent_usd;
            shared.push(Budget { limit: Limit::ProjectCap, cap_usd, spent_usd });
        }
        if payer == Payer::Operator && !account.is_operator {
            let allowance = self.store.allowance(account.id, &self.user_limits).await?;
            if let Some(cap_usd) = allowance.usd {
                shared.push(Budget { limit: Limit::Allowance, cap_usd, spent_usd: allowance.spent_usd });
            }
        }
        Ok(Budgets { tightest: shared.iter().copied().fold(budget, Budget::min), shared, author: account.id })
    }
}

/// Money that a call holds until it ends, so that jobs which share a limit cannot pass it together.
pub struct Hold {
    shared: Vec<Budget>,
    author: UserId,
    owner: UserId,
    project: ProjectId,
    highest_cost_usd: f64,
    pub beyond_estimate_usd: f64,
}

impl Budgets {
    /// A call needs no hold if no other job draws on its limits.
    pub fn hold(&self, session: &SessionRow, estimate_usd: f64, highest_cost_usd: f64) -> Option<Hold> {
        (!self.shared.is_empty()).then(|| Hold {
            shared: self.shared.clone(),
            author: self.author,
            owner: session.owner,
            project: session.project,
            highest_cost_usd,
            beyond_estimate_usd: highest_cost_usd - estimate_usd,
        })
    }
}

impl Hold {
    /// The call must fit beside all that other jobs have spent or hold by now. If it does not, it is for a later try,
    /// when their calls have ended and what is left is known.
    pub async fn require_room(&self, tx: &mut SessionTx) -> Result<()> {
        tx.lock_spending([self.author, self.owner]).await?;
        for budget in &self.shared {
            let Committed { spent_usd, held_usd } = match budget.limit {
                Limit::Allowance => tx.committed_by_user(self.author).await?,
                _ => tx.committed_by_project(self.project).await?,
            };
            if spent_usd + held_usd + self.highest_cost_usd > budget.cap_usd + ROUNDING_USD {
                return Err(Error::MoneyHeld);
            }
        }
        Ok(())
    }
}

impl Budget {
    /// What the cap of the job's plan leaves, if it is part of one.
    pub fn of_plan(fold: &Fold, job: &Job) -> Option<Self> {
        let plan = fold.plan.as_ref().filter(|plan| plan.has_job(job.id))?;
        Some(Self { limit: Limit::PlanCap, cap_usd: plan.cap_usd, spent_usd: plan.spent_usd(&fold.jobs) })
    }

    /// The longest reply that can be paid for after this prompt. The turn fails if that is too short.
    pub fn output_tokens(self, price: Price, input_tokens: u64) -> Result<u64> {
        let affordable = price.affordable_output(input_tokens, self.left_usd());
        if self.left_usd() > 0.0 && affordable >= MIN_OUTPUT_TOKENS {
            return Ok(affordable);
        }
        let Self { limit, cap_usd: cap, spent_usd: spent } = self;
        let state = match limit {
            Limit::ServerJobCap => format!("The job has cost ${spent:.2}, and the server's limit is ${cap:.2}."),
            Limit::JobCap => format!("The job has cost ${spent:.2}, and its cap is ${cap:.2}."),
            Limit::PlanCap => format!("The plan has cost ${spent:.2}, and its cap is ${cap:.2}."),
            Limit::ProjectCap => format!("The project has cost ${spent:.2}, and its cap is ${cap:.2}."),
            Limit::Allowance => {
                format!("You have used ${spent:.2} of this month's ${cap:.2} of the operator's models.")
            }
        };
        let remedy = match limit {
            Limit::ServerJobCap => "The operator sets that with SIESTA_MAX_JOB_USD.",
            Limit::JobCap | Limit::ProjectCap => "Raise the cap in the project's settings to go on.",
            Limit::PlanCap => "Raise it to go on.",
            Limit::Allowance => "Add a key of your own in the model settings, or ask an admin for more.",
        };
        let reason =
            if matches!(limit, Limit::PlanCap) { FailureReason::PlanCapReached } else { FailureReason::BudgetExceeded };
        let outlasts_the_job = matches!(limit, Limit::ProjectCap | Limit::Allowance);
        let failed = |message| Err(Error::TurnFailed(TurnFailure { reason, message, outlasts_the_job }));
        if self.left_usd() <= 0.0 {
            return failed(format!("{state} {remedy}"));
        }
        let needed = price.highest_cost(input_tokens, MIN_OUTPUT_TOKENS);
        let basis = if price.is_assumed() { " at an assumed price" } else { "" };
        failed(format!("{state} The next call could cost ${needed:.2} or more{basis}, so it was not made. {remedy}"))
    }

    fn left_usd(self) -> f64 {
        self.cap_usd - self.spent_usd
    }

    fn min(self, other: Self) -> Self {
        if other.left_usd() <= self.left_usd() { other } else { self }
    }
}
