//! What each user does: sign in, keep one project, open its socket, send a message, and wait for the job's end.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{figures::Samples, script::Profile};
use siesta_testkit::{Api, Session, Socket, WAIT_TIMEOUT};

const RECONNECTING_SHARE: usize = 10;
/// A user who reconnects stays away this long, so that there are events to catch up on.
const AWAY_FOR: Duration = Duration::from_millis(500);

pub struct User {
    pub session: Session,
    number: usize,
    socket: Socket,
    cursor: u64,
    /// Events before `ready` are a replay, and not late.
    is_live: bool,
    jobs: usize,
    pub seen: Seen,
}

#[derive(Default)]
pub struct Seen {
    pub admission: Samples,
    /// This and the next two are timed from the send. A user's first job is cold, as it has no sandbox.
    pub cold_message: Samples,
    pub warm_message: Samples,
    pub warm_started: Samples,
    pub delivery: Samples,
    pub whole_job: Samples,
    pub checks: Samples,
    pub last_job: String,
    pub lost_calls: usize,
    pub model_calls: usize,
}

impl User {
    pub async fn arrive(api: Api, email: &str, number: usize) -> Result<Self> {
        let api =
            api.signed_in_by(api.post("/api/auth/signin", json!({"email": email, "password": Api::PASSWORD})).await?)?;
        Self::at(api.create_project().await?, number).await
    }

    /// Makes a user of an existing session, and returns once its socket has caught up.
    pub async fn at(session: Session, number: usize) -> Result<Self> {
        let cursor = session.get("").await?.ok()?["head"].as_u64().context("no head")?;
        let socket = session.socket(cursor as usize).await?;
        let mut user = Self { session, number, socket, cursor, is_live: false, jobs: 0, seen: Seen::default() };
        while !user.is_live {
            user.next_frame().await?;
        }
        Ok(user)
    }

    /// Sends a message, waits for its job to be verified, and returns the job's events.
    pub async fn job(&mut self, prompt: &str) -> Result<Vec<Value>> {
        let session = self.session.clone();
        let sent = Instant::now();
        let send = async { session.send(prompt).await.map(|job| (job, sent.elapsed())) };
        let ((job, admission), events) = tokio::try_join!(send, self.follow(sent))?;
        self.seen.admission.add(admission);
        self.seen.whole_job.add(sent.elapsed());
        self.seen.checks.add(time_between(&events, "verification.started", "verification.completed")?);
        self.seen.last_job = job;
        self.jobs += 1;
        Ok(events)
    }

    pub async fn jobs(&mut self, profile: Profile, count: usize) -> Result<()> {
        for _ in 0..count {
            self.job(&profile.prompt(self.number * 1000 + self.jobs)).await?;
        }
        Ok(())
    }

    pub async fn until(&mut self, kind: &str) -> Result<Value> {
        loop {
            if let Some(event) = self.next_frame().await?.filter(|event| event["type"] == kind) {
                return Ok(event);
            }
        }
    }

    async fn follow(&mut self, sent: Instant) -> Result<Vec<Value>> {
        let mut events = Vec::new();
        let mut will_reconnect = self.number % RECONNECTING_SHARE == RECONNECTING_SHARE - 1;
        loop {
            let Some(event) = self.next_frame().await? else { continue };
            let event = events.push_mut(event);
            match event["type"].as_str().unwrap_or_default() {
                "user.message" if self.jobs == 0 => self.seen.cold_message.add(sent.elapsed()),
                "user.message" => self.seen.warm_message.add(sent.elapsed()),
                "turn.started" if self.jobs > 0 => self.seen.warm_started.add(sent.elapsed()),
                "effect.indeterminate" => self.seen.lost_calls += 1,
                "model.call" => {
                    self.seen.model_calls += 1;
                    if std::mem::take(&mut will_reconnect) {
                        self.socket.close().await;
                        tokio::time::sleep(AWAY_FOR).await;
                        self.reconnect().await?;
                    }
                }
                "job.completed" if event["payload"]["outcome"] == "verified" => return Ok(events),
                "job.completed" => anyhow::bail!("a job was not verified:\n{}", siesta_testkit::Log(events).tail()),
                _ => {}
            }
        }
    }

    async fn reconnect(&mut self) -> Result<()> {
        self.socket = self.session.socket(self.cursor as usize).await?;
        self.is_live = false;
        Ok(())
    }

    async fn next_frame(&mut self) -> Result<Option<Value>> {
        let frame = tokio::time::timeout(WAIT_TIMEOUT, self.socket.next()).await.context("a job is stuck")?;
        // The API closes a socket when the database is too busy to answer it, and a client then connects again.
        let Some(mut frame) = frame else {
            self.reconnect().await?;
            return Ok(None);
        };
        let event = frame["event"].take();
        if event.is_null() {
            self.is_live = true;
            return Ok(None);
        }
        self.cursor += 1;
        ensure!(
            event["seq"] == self.cursor,
            "a gap or a duplicate: seq {} came in place of {}",
            event["seq"],
            self.cursor
        );
        if self.is_live {
            let created: DateTime<Utc> = event["createdAt"].as_str().unwrap_or_default().parse()?;
            self.seen.delivery.add((Utc::now() - created).to_std().unwrap_or_default());
        }
        Ok(Some(event))
    }
}

/// Users arrive evenly over `ramp`, at each API in turn, and each then runs `jobs` jobs back to back.
pub async fn crowd(
    apis: &[Api],
    emails: &[String],
    ramp: Duration,
    profile: Profile,
    jobs: usize,
) -> Result<Vec<User>> {
    let journey = |(number, email): (usize, &String)| {
        let api = apis[number % apis.len()].clone();
        let email = email.clone();
        let wait = ramp * number as u32 / emails.len() as u32;
        async move {
            tokio::time::sleep(wait).await;
            let mut user = User::arrive(api, &email, number).await?;
            user.jobs(profile, jobs).await.map(|()| user)
        }
    };
    together(emails.iter().enumerate().map(journey)).await
}

/// Runs each future on a task of its own, so that none waits its turn in the driver.
pub async fn together<T: Send + 'static>(
    work: impl Iterator<Item: Future<Output = Result<T>> + Send + 'static>,
) -> Result<Vec<T>> {
    try_join_all(work.map(|work| async { AbortOnDropHandle::new(tokio::spawn(work)).await? })).await
}

/// The time from the last event of one type to the last of another.
pub fn time_between(events: &[Value], from: &str, to: &str) -> Result<Duration> {
    let time_of_last = |kind: &str| {
        let event = events.iter().rfind(|event| event["type"] == kind).context("an event is missing")?;
        anyhow::Ok(serde_json::from_value::<DateTime<Utc>>(event["createdAt"].clone())?)
    };
    Ok((time_of_last(to)? - time_of_last(from)?).to_std()?)
}

pub fn pooled(users: &[User], which: impl Fn(&Seen) -> &Samples) -> Samples {
    Samples(users.iter().flat_map(|user| &which(&user.seen).0).copied().collect())
}
