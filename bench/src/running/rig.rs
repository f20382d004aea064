//! Everything that a run's attempts share: a Siesta, a browser, a judge and a budget.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Plan, Settings, browser::Browser, judge::Judge};
use crate::scoring::fault::{Blame, Fault, Kind};
use siesta_testkit::{
    Stack,
    model::{Reply, ScriptedModel},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Script {
    /// Write each task's reference solution
    Reference,
    /// Leave the starting files as they are
    Nothing,
}

pub struct Rig {
    pub stack: Stack,
    pub browser: Browser,
    /// What is left under the run's spending cap, if it has one.
    pub dollars_left: Option<f64>,
    pub(super) judge: Option<Judge>,
    pub(super) script: Option<(Script, ScriptedModel)>,
    pub(super) tasks: PathBuf,
}

impl Rig {
    /// Starts Siesta and the browser, and finds as many wrong settings as it can before anything is paid for.
    pub async fn start(siesta: &Path, plan: &Plan, mut settings: Settings) -> Result<Self, Fault> {
        let judge =
            plan.judge.as_deref().map(|model| Judge::new(model, &settings)).transpose().blame(Kind::Configuration)?;
        let mut script = None;
        if let Some(chosen) = plan.script {
            let model = ScriptedModel::answering(|_| Reply::done()).await.blame(Kind::Runtime)?;
            settings.0.retain(|name, _| !name.contains("MODEL") && !name.ends_with("_KEY"));
            let own = [
                ("SIESTA_MODEL", "compatible/scripted"),
                ("SIESTA_MODEL_URL", &model.url),
                ("SIESTA_MODEL_PRICE", "0/0"),
            ];
            settings.0.extend(own.map(|(name, value)| (name.into(), value.into())));
            script = Some((chosen, model));
        }
        check_model(&settings).blame(Kind::Configuration)?;

        let passed_on = settings.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        // No project may be put away while it is being scored, and a deleted one's sandbox should soon go.
        let passed_on: Vec<_> =
            passed_on.chain([("SIESTA_IDLE_SECONDS", "86400"), ("SIESTA_SWEEP_SECONDS", "2")]).collect();
        let mut stack = Stack::new(siesta, &passed_on).blame(Kind::Runtime)?;
        if let Err(error) = stack.start_up().await {
            let names_a_setting = settings.0.keys().any(|name| error.to_string().contains(&format!("{name}:")));
            return Err(if names_a_setting { Kind::Configuration } else { Kind::Runtime }.fault(error));
        }
        let browser = Browser::prepare(&stack, &settings).await.blame(Kind::Browser)?;
        Ok(Self { stack, browser, dollars_left: plan.max_usd, judge, script, tasks: plan.tasks.clone() })
    }

    pub(super) fn pay(&mut self, dollars: f64) {
        self.dollars_left = self.dollars_left.map(|left| left - dollars);
    }

    pub(super) fn is_out_of_money(&self) -> bool {
        self.dollars_left.is_some_and(|left| left <= 0.0)
    }
}

fn check_model(settings: &Settings) -> Result<()> {
    let model = settings.get("SIESTA_MODEL").context("Set SIESTA_MODEL to the model to measure, or give --script.")?;
    settings.endpoint(model, "SIESTA_MODEL").map(drop).context("SIESTA_MODEL")
}
