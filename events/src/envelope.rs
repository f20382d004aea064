//! An event as it is stored and served.

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};
use serde::{Deserialize, Serialize, Serializer, ser::SerializeStruct};
use serde_json::value::RawValue;
use ts_rs::TS;
use utoipa::ToSchema;

use crate::{Body, InvalidEvent, Seq, SessionId, TurnId};

#[derive(Debug, Clone, PartialEq, TS, ToSchema)]
#[ts(rename = "SessionEvent", rename_all = "camelCase")]
#[schema(rename_all = "camelCase")]
pub struct Event {
    pub session_id: SessionId,
    pub turn_id: Option<TurnId>,
    pub seq: Seq,
    pub created_at: DateTime<Utc>,
    #[ts(flatten)]
    #[schema(ignore)]
    pub body: Body,
}

/// An event that has no `seq` yet. Appending the same `key` again adds nothing.
#[derive(Debug, Clone, PartialEq)]
pub struct NewEvent {
    pub key: String,
    pub turn_id: Option<TurnId>,
    pub created_at: DateTime<Utc>,
    pub body: Body,
}

impl NewEvent {
    /// `scope` tells this event from the session's others of its type.
    pub fn new(scope: impl std::fmt::Display, turn_id: Option<TurnId>, body: Body) -> Self {
        let key = format!("{}:{scope}", body.type_name());
        Self { key, turn_id, created_at: Utc::now().trunc_subsecs(3), body }
    }

    pub fn at(self, session_id: SessionId, seq: Seq) -> Event {
        Event { session_id, turn_id: self.turn_id, seq, created_at: self.created_at, body: self.body }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    r#type: String,
    session_id: SessionId,
    turn_id: Option<TurnId>,
    seq: Seq,
    created_at: DateTime<Utc>,
    #[serde(borrow)]
    payload: &'a RawValue,
}

impl Event {
    /// Reads a stored event, passing over keys and types that a later version wrote.
    pub fn read(json: &str) -> Result<Self, InvalidEvent> {
        let Envelope { r#type, session_id, turn_id, seq, created_at, payload } = InvalidEvent::parse(json, "")?;
        Ok(Self { session_id, turn_id, seq, created_at, body: Body::parse(&r#type, payload.get())? })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("events hold only string-keyed data")
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Payload<'a>(&'a Body);

        impl Serialize for Payload<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.0.serialize_payload(serializer)
            }
        }

        let mut envelope = serializer.serialize_struct("Event", 6)?;
        envelope.serialize_field("type", self.body.type_name())?;
        envelope.serialize_field("sessionId", &self.session_id)?;
        envelope.serialize_field("turnId", &self.turn_id)?;
        envelope.serialize_field("seq", &self.seq)?;
        envelope.serialize_field("createdAt", &self.created_at.to_rfc3339_opts(SecondsFormat::Millis, true))?;
        envelope.serialize_field("payload", &Payload(&self.body))?;
        envelope.end()
    }
}
