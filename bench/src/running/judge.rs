//! Asks a model to grade screenshots, through the same adapters as a job's calls.

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::*;
use siesta_agent::{
    context::{Image, Message},
    models::{Client, Endpoint, Models, StreamLimits},
};
use siesta_events::{
    ModelErrorKind,
    payload::{ContextConfigured, ModelResult},
};

use super::Settings;
use crate::scoring::{
    fault::{Blame, Fault, Kind},
    report::Screenshot,
    rubric::{self, Judgement},
};

const MAX_CALLS: usize = 2;

pub struct Judge {
    client: Client,
    endpoint: Endpoint,
}

impl Judge {
    pub fn new(model: &str, settings: &Settings) -> Result<Self> {
        let endpoint = settings.endpoint(model, "SIESTA_JUDGE").context("--judge")?;
        Ok(Self { client: Client::new(StreamLimits::default())?, endpoint })
    }

    /// Grades the screenshots. It also returns the cost in dollars, which is owed even if no grades came of it.
    pub async fn grade(
        &self,
        purpose: &str,
        screenshots: &[Screenshot],
        folder: &Path,
    ) -> (Result<Judgement, Fault>, f64) {
        let mut dollars = 0.0;
        (self.ask_until_valid(purpose, screenshots, folder, &mut dollars).await, dollars)
    }

    async fn ask_until_valid(
        &self,
        purpose: &str,
        screenshots: &[Screenshot],
        folder: &Path,
        dollars: &mut f64,
    ) -> Result<Judgement, Fault> {
        let names: Vec<_> = screenshots.iter().map(|shot| shot.file.as_str()).collect();
        let image = |name: &&str| {
            let base64 = BASE64_STANDARD.encode(std::fs::read(folder.join(name))?);
            Ok(Image { name: name.to_string(), media_type: "image/png".into(), base64 })
        };
        let images: Vec<_> = names.iter().map(image).collect::<Result<_>>().blame(Kind::Browser)?;
        let mut text = format!("What the app is for: {purpose}");
        let mut why = String::new();
        for _ in 0..MAX_CALLS {
            let message = Message::Illustrated { text: text.clone(), images: images.clone() };
            let result = self.call(message, &names).await.blame(Kind::Configuration)?;
            *dollars += result.cost_usd.unwrap_or_default();
            if let Some(error) = result.error.as_ref().filter(|error| error.kind == ModelErrorKind::Rejected) {
                return Err(Kind::Configuration.fault(format!("The judge: {}", error.message)));
            }
            match self.read(&result, &names) {
                Ok(judgement) => return Ok(judgement),
                Err(error) => why = format!("{error:#}"),
            }
            text += &format!("\n\nAn earlier answer was refused. {why}");
        }
        Err(Kind::Evaluator.fault(format!("The judge gave no valid grades in {MAX_CALLS} calls. {why}")))
    }

    async fn call(&self, message: Message, screenshots: &[&str]) -> Result<ModelResult> {
        let configuration = ContextConfigured {
            system_prompt: rubric::INSTRUCTIONS.into(),
            tools: vec![rubric::tool(screenshots)],
            settings: Models::default().settings(&self.endpoint.model),
        };
        Ok(self.client.ask(&self.endpoint, configuration, message).await?)
    }

    fn read(&self, result: &ModelResult, screenshots: &[&str]) -> Result<Judgement> {
        if let Some(error) = &result.error {
            anyhow::bail!("{}", error.message);
        }
        let call =
            result.tool_calls.iter().find(|call| call.tool_name == rubric::TOOL).context("It did not call `grade`.")?;
        Judgement::parse(&self.endpoint.model.to_string(), &call.input, screenshots)
    }
}
