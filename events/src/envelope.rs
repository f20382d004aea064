//! An event as stored and served: lenient when read, strict when it comes from outside.

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};
use serde::{Deserialize, Serialize, Serializer, ser::SerializeStruct};
use serde_json::{Value, value::RawValue};
use ts_rs::TS;
use utoipa::ToSchema;

use crate::{Body, Seq, SessionId, TurnId};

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

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct InvalidEvent {
    pub path: String,
    pub problem: String,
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

    /// Reads an event on its way in: it must have a known type and exactly that type's keys.
    pub fn accept(json: &str) -> Result<Self, InvalidEvent> {
        let event = Self::read(json)?;
        if event.body == Body::Unknown {
            return Err(InvalidEvent::at("type", "unknown event type"));
        }
        let given: Value = InvalidEvent::parse(json, "")?;
        same_keys(&given, &serde_json::json!(event), "")?;
        Ok(event)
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

impl InvalidEvent {
    fn at(path: &str, problem: impl ToString) -> Self {
        Self { path: path.trim_matches('.').to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str, root: &str) -> Result<T, Self> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| Self::at(&format!("{root}.{}", error.path()), error.inner()))
    }
}

/// `written` is `given` parsed and written again, so a key in only one of them is unknown or was left out.
fn same_keys(given: &Value, written: &Value, path: &str) -> Result<(), InvalidEvent> {
    match (given, written) {
        (Value::Object(given), Value::Object(written)) => {
            if let Some(key) = given.keys().find(|key| !written.contains_key(*key)) {
                return Err(InvalidEvent::at(&format!("{path}.{key}"), "unknown key"));
            }
            written.iter().try_for_each(|(key, value)| {
                let path = format!("{path}.{key}");
                match given.get(key) {
                    Some(given) => same_keys(given, value, &path),
                    None => Err(InvalidEvent::at(&path, "missing key; write null for no value")),
                }
            })
        }
        (Value::Array(given), Value::Array(written)) => (given.iter().zip(written).enumerate())
            .try_for_each(|(index, (given, written))| same_keys(given, written, &format!("{path}[{index}]"))),
        _ => Ok(()),
    }
}
