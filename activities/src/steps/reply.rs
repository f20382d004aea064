//! What is logged of a model call once it has been sent, by the worker that sent it or by one that has taken it over.

use siesta_agent::{
    context::Conversation,
    models::{Delta, ModelName, Provider, blame_pictures, was_read_in_part},
};
use siesta_calls::{HostedCall, Outcome};
use siesta_events::{
    Body, EffectId, Event, Job, ModelError, ModelErrorKind, NewEvent, NoticeCode, SessionId, TurnId, Usage, clip,
    payload::{AgentText, ContextCompacted, ModelCall, ModelResult},
};
use siesta_workflows::Limits;
use tokio::sync::mpsc::unbounded_channel;

use crate::{
    Error, Result,
    journal::{Effect, Piece},
    measures,
    models::{Models, wait_after},
};

/// A claimed call, in the hands of the worker that holds its lease.
pub struct OpenCall<'a> {
    pub effect: Effect<'a>,
    pub call: ModelCall,
    /// It has the call open.
    pub job: Job,
    pub session: SessionId,
    /// Whether any of the request's pictures are the owner's own.
    pub shows_attachments: bool,
    pub limits: &'a Limits,
}

impl OpenCall<'_> {
    /// Logs the call's stream and its result. `logged` is what an earlier worker has logged of the stream.
    pub async fn collect(&self, models: &Models, mut hosted: HostedCall, logged: &[Event]) -> Result<()> {
        let Self { effect, call, job, .. } = self;
        let (live, mut whole) = unbounded_channel::<Delta>();
        let (news, unlogged) = unbounded_channel();
        let mut bytes_to_skip: usize = logged.iter().map(streamed_bytes).sum();
        let skip = async move {
            while let Some(delta) = whole.recv().await {
                let (Delta::Text(text) | Delta::Thinking(text)) = &delta;
                if bytes_to_skip > 0 {
                    // A batch is made of whole deltas.
                    bytes_to_skip = bytes_to_skip.saturating_sub(text.len());
                } else if call.compaction.is_none() {
                    // A summary is not something that the agent says.
                    let _ = news.send(delta);
                }
            }
            Ok(())
        };
        let follow = async { hosted.follow(live, effect.cancelled()).await.map_err(Error::CallHostCutOff) };
        let streaming = async { tokio::try_join!(follow, skip, effect.stream(unlogged, logged.len())) };
        let (outcome, (), ()) = effect.hold(streaming).await?;

        let Outcome { mut result, url, had_pictures } = outcome;
        // A summary is offered no tools, so none that it asks for is owed a result.
        if call.compaction.is_some() {
            result.tool_calls.clear();
        }
        if had_pictures && let Some(error) = &mut result.error {
            blame_pictures(error);
        }
        models.note_reachability(job, &url, &mut result).await;
        let warning = if had_pictures { None } else { dropped_context(effect.turn, call, &result) };
        // Recording ends the claim. Under its lease, that could look like a takeover, and the call would not be released.
        self.record(result, warning).await?;
        hosted.release().await;
        Ok(())
    }

    /// The provider never saw the call, so it cost nothing, and another is made as after any outage.
    pub async fn record_as_never_sent(&self, hosted: HostedCall) -> Result<()> {
        let error = ModelError::new(ModelErrorKind::Unavailable, "Siesta was interrupted before it sent the request.");
        let result = ModelResult {
            call_id: self.call.call_id.clone(),
            ok: false,
            usage: Usage::default(),
            cost_usd: Some(0.0),
            cost_source: self.call.cost_source,
            blocks: Vec::new(),
            text: String::new(),
            tool_calls: Vec::new(),
            error: Some(error),
            quirk: None,
        };
        self.record(result, None).await?;
        hosted.release().await;
        Ok(())
    }

    async fn record(&self, result: ModelResult, warning: Option<NewEvent>) -> Result<()> {
        let Self { effect, call, .. } = self;
        measures::model_call(&result, call.payer);
        let mut following = following_events(call, &result, self.shows_attachments);
        following.extend(wait_after(self.limits, self.session, self.job.clone(), call, &result));
        let mut events = vec![effect.event(Body::ModelResult(result))];
        events.extend(following.into_iter().map(|body| effect.event(body)));
        events.extend(warning);
        effect.record(events).await
    }
}

fn streamed_bytes(event: &Event) -> usize {
    match &event.body {
        Body::AgentMessage(batch) | Body::AgentThinking(batch) => batch.text.len(),
        _ => 0,
    }
}

/// What is logged together with a result.
fn following_events(call: &ModelCall, result: &ModelResult, shows_attachments: bool) -> Vec<Body> {
    if let Some(compaction) = &call.compaction {
        let summary = clip(result.text.trim(), Conversation::summary_bytes(call.token_limit)).into_owned();
        if !result.ok || summary.is_empty() {
            return Vec::new();
        }
        let compacted = ContextCompacted { call_id: call.call_id.clone(), summary, turns: compaction.turns };
        return vec![Body::ContextCompacted(compacted)];
    }
    let Some(error) = &result.error else { return Vec::new() };
    if error.kind == ModelErrorKind::NoVision && !shows_attachments {
        let text = format!("{} does not accept pictures, so it uses the app by its text alone.", call.model);
        let note = "You cannot be shown pictures. Go by the text that `browse` and the checks print.";
        return vec![Body::note(note), Body::info(NoticeCode::NoVision, text)];
    }
    let mut events: Vec<_> = advice(error.kind).map(Body::note).into_iter().collect();
    if error.kind == ModelErrorKind::NoVision {
        let text = format!(
            "{} did not accept your images, so it goes on without seeing them. It can still put the files in the app. To \
             have them seen, attach them again with a model that has vision. {}",
            call.model, error.message
        );
        events.push(Body::warning(NoticeCode::NoVision, text));
    }
    events
}

/// This is only a warning, since some gateways leave cached tokens out of their count. Its key makes it appear once in
/// a turn.
fn dropped_context(turn: TurnId, call: &ModelCall, result: &ModelResult) -> Option<NewEvent> {
    let is_compatible = call.model.parse().is_ok_and(|model: ModelName| model.provider == Provider::Compatible);
    if !is_compatible || !result.ok || !was_read_in_part(call.estimated_tokens, result.usage) {
        return None;
    }
    let text = format!(
        "{} counted far fewer tokens than it was sent, so its server may be dropping part of the conversation. Give \
         it a larger context, or lower SIESTA_CONTEXT_TOKENS. If the server is Ollama, connect it as Ollama.",
        call.model
    );
    let notice = Body::warning(NoticeCode::ContextDropped, text);
    Some(NewEvent::new(format!("dropped:{turn}:{}", call.model), Some(turn), notice))
}

fn advice(after: ModelErrorKind) -> Option<&'static str> {
    match after {
        ModelErrorKind::CutOff => Some(
            "Your last reply was cut off before it ended, so none of it was run. Write in smaller parts: fewer calls \
             in a reply, and several short files in place of a long one.",
        ),
        ModelErrorKind::Empty => {
            Some("Your last reply was empty. Call a tool, or say what you did if you have finished.")
        }
        ModelErrorKind::NoVision => {
            Some("You cannot be shown the attached images. Do not guess what they show, and tell the owner so.")
        }
        _ => None,
    }
}

impl Piece for Delta {
    fn absorb(&mut self, next: Self) -> Option<Self> {
        match (self, next) {
            (Self::Text(text), Self::Text(more)) | (Self::Thinking(text), Self::Thinking(more)) => text.push_str(&more),
            (_, next) => return Some(next),
        }
        None
    }

    fn into_body(self, call_id: EffectId) -> Body {
        match self {
            Self::Text(text) => Body::AgentMessage(AgentText { text, call_id }),
            Self::Thinking(text) => Body::AgentThinking(AgentText { text, call_id }),
        }
    }
}
