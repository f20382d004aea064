//! One task, put to the model once, in a project of its own.

use std::{fs, path::Path};

use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use super::{Rig, Script, conversation::Conversation, files, inspection};
use crate::scoring::{
    fault::{Blame, Fault, Kind},
    report::{Attempt, Ending, Evidence},
    rubric::Judgement,
    score::Score,
    task::Task,
    trajectory::{Trajectory, dollars_spent},
};
use siesta_testkit::Session;

/// How a turn fails when what is left under the run's cap cannot pay for its next call.
const PROJECT_CAP: &str = "The project has cost";

fn capped() -> Ending {
    Ending::Cancelled { reason: "The run reached its spending cap.".into() }
}

impl Rig {
    /// Has the model build the task's app, and scores it. The screenshots, ledger and source go into `folder`.
    pub async fn attempt(&mut self, task: &Task, folder: &Path) -> Attempt {
        let mut evidence = Evidence::default();
        let ending = self.in_new_project(task, folder, &mut evidence).await.map_or_else(|ending| ending, Ending::from);
        Attempt { ending, evidence }
    }

    async fn in_new_project(&mut self, task: &Task, folder: &Path, evidence: &mut Evidence) -> Result<Score, Ending> {
        if self.is_out_of_money() {
            return Err(capped());
        }
        fs::create_dir_all(folder).blame(Kind::Configuration)?;
        let session = self.stack.api.create_project().await.blame(Kind::Runtime)?;
        let mut conversation = Conversation::new(session.clone());
        let built = self.build(task, &mut conversation).await;
        evidence.trajectory = Trajectory::of(&conversation.log);
        self.pay(dollars_spent(&conversation.log));
        let scored = match built {
            Ok(()) => self.score(task, &session, folder, evidence).await,
            // The cap is the operator's choice, unlike the budgets that every attempt has.
            Err(Fault { kind: Kind::Agent, message }) if self.is_out_of_money() || message.contains(PROJECT_CAP) => {
                self.dollars_left = Some(0.0);
                Err(capped())
            }
            Err(fault) => Err(fault.into()),
        };
        if let Err(error) = export_and_delete(&session, folder).await {
            eprintln!("  Its ledger and source were not saved: {error:#}");
        }
        scored
    }

    async fn build(&self, task: &Task, conversation: &mut Conversation) -> Result<(), Fault> {
        if let Some(left) = self.dollars_left {
            let cap = json!({"projectCapUsd": left});
            conversation.session.configure(cap).await.and_then(|answer| answer.ok()).blame(Kind::Runtime)?;
        }
        for (path, content) in &task.files {
            conversation.put_file(path, content).await?;
        }
        for (index, prompt) in task.prompts.iter().enumerate() {
            eprintln!("  prompt {} of {}", index + 1, task.prompts.len());
            if let Some((Script::Reference, model)) = &self.script {
                let calls = files::reference(&self.tasks.join(&task.name), index).blame(Kind::Configuration)?;
                model.will_do(&calls);
            }
            conversation.say(prompt).await?;
        }
        Ok(())
    }

    async fn score(
        &mut self,
        task: &Task,
        session: &Session,
        folder: &Path,
        evidence: &mut Evidence,
    ) -> Result<Score, Ending> {
        eprintln!("  checking");
        let (observed, screenshots) = inspection::inspect(self, session, task, folder).await?;
        evidence.observed = Some(observed.clone());
        evidence.screenshots = screenshots;
        if let Some(judge) = &self.judge
            && !evidence.screenshots.is_empty()
        {
            if self.is_out_of_money() {
                return Err(capped());
            }
            eprintln!("  judging");
            let (judged, dollars) = judge.grade(&task.purpose, &evidence.screenshots, folder).await;
            self.pay(dollars);
            evidence.judgement = Some(judged?);
        }
        Ok(Score::of(&observed, evidence.judgement.as_ref().and_then(Judgement::product)))
    }
}

async fn export_and_delete(session: &Session, folder: &Path) -> Result<()> {
    for (format, file) in [("ledger", "ledger.jsonl"), ("zip", "source.zip")] {
        let request = session.api.request(Method::GET, &session.path("/export")).query(&[("format", format)]);
        fs::write(folder.join(file), request.send().await?.error_for_status()?.bytes().await?)?;
    }
    session
        .api
        .request(Method::DELETE, &format!("/api/projects/{}", session.project))
        .send()
        .await?
        .error_for_status()?;
    Ok(())
}
