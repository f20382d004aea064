//! The news that has yet to reach its channels, and who is watching and so needs none.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::{ChannelId, News, NewsKind, ProjectId, SessionId, UserId};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Result, Sealer, Store, Target, choice_name, log, require_found, stored_choice};

/// A tab that is looked at says so every 15 seconds. If it has not by now, its user has left.
const PRESENCE_LAPSES_AFTER: Duration = Duration::from_secs(20);

pub struct Delivery {
    /// It is the same at each try, so that a receiver can tell a repeat.
    pub id: Uuid,
    pub channel: ChannelId,
    pub user: UserId,
    pub by_operator: bool,
    /// It is `None` if the server's secret has changed since the channel was added.
    pub target: Option<Target>,
    pub kind: NewsKind,
    pub text: String,
    pub place: Option<(ProjectId, SessionId)>,
    pub project_name: Option<String>,
    pub created_at: DateTime<Utc>,
    /// This one included.
    pub tries: u32,
    /// The user may no longer see the project, or has been disabled.
    pub is_barred: bool,
}

/// Makes a delivery for each channel of whoever should hear of a new event. One whose user was just watching waits, as
/// their next sign of presence drops it.
pub(crate) async fn announce(
    db: &mut PgConnection,
    session: SessionId,
    News { kind, text, about }: News,
) -> Result<()> {
    let request = match about {
        Some(job) => log::request_of(&mut *db, session, job).await?,
        None => None,
    };
    let query = sqlx::query!(
        "INSERT INTO deliveries (channel_id, session_id, kind, text, due_at)
         SELECT c.id, s.id, $3, $4, greatest(now(), w.seen_at + $5::interval)
         FROM sessions s JOIN projects p ON p.id = s.project_id
         JOIN channels c ON c.user_id = coalesce($2, p.owner_id)
         LEFT JOIN watchers w ON w.session_id = s.id AND w.user_id = c.user_id
         WHERE s.id = $1",
        session.0,
        request.and_then(|request| Some(request.body.author()?.user_id.0)),
        choice_name(kind),
        text,
        PRESENCE_LAPSES_AFTER as _,
    );
    query.execute(db).await?;
    Ok(())
}

impl Store {
    /// Records that the user is looking at the session, and so has seen whatever they were yet to be told of it.
    pub async fn mark_seen(&self, session: SessionId, user: UserId) -> Result<()> {
        let query = sqlx::query!(
            "WITH seen AS (DELETE FROM deliveries d USING channels c
                           WHERE d.session_id = $1 AND c.id = d.channel_id AND c.user_id = $2)
             INSERT INTO watchers VALUES ($1, $2, now())
             ON CONFLICT (session_id, user_id) DO UPDATE SET seen_at = now()",
            session.0,
            user.0,
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// An earlier failure is forgotten, so that any which shows afterwards is news.
    pub async fn add_test_delivery(&self, user: UserId, channel: ChannelId, text: &str) -> Result<()> {
        let query = sqlx::query!(
            "WITH channel AS (UPDATE channels SET failure = NULL WHERE id = $1 AND user_id = $2 RETURNING id)
             INSERT INTO deliveries (channel_id, kind, text) SELECT id, $3, $4 FROM channel",
            channel.0,
            user.0,
            choice_name(NewsKind::Test),
            text,
        );
        require_found(query.execute(&self.pool).await?.rows_affected())
    }

    /// Each is the caller's for `lease`, and is then due again.
    pub async fn claim_deliveries(&self, sealer: &Sealer, at_most: usize, lease: Duration) -> Result<Vec<Delivery>> {
        let query = sqlx::query!(
            r#"WITH due AS (
                   UPDATE deliveries SET due_at = now() + $1::interval, tries = tries + 1
                   WHERE id IN (SELECT id FROM deliveries WHERE due_at <= now() ORDER BY due_at LIMIT $2
                                FOR UPDATE SKIP LOCKED)
                   RETURNING *)
               SELECT d.id AS "id!", d.channel_id AS "channel_id!", d.kind AS "kind!", d.text AS "text!",
                      d.created_at AS "created_at!", d.tries AS "tries!", d.session_id AS "session_id?",
                      c.user_id, c.sealed_target, u.operator, p.id AS "project_id?", p.name AS "project_name?",
                      u.disabled OR (p.id IS NOT NULL AND NOT EXISTS (
                          SELECT FROM roles r WHERE r.project_id = p.id AND r.user_id = u.id)) AS "is_barred!"
               FROM due d JOIN channels c ON c.id = d.channel_id JOIN users u ON u.id = c.user_id
               LEFT JOIN sessions s ON s.id = d.session_id LEFT JOIN projects p ON p.id = s.project_id"#,
            lease as _,
            at_most as i64,
        );
        let mut claimed = Vec::new();
        for row in query.fetch_all(&self.pool).await? {
            let channel = ChannelId(row.channel_id);
            claimed.push(Delivery {
                id: row.id,
                channel,
                user: UserId(row.user_id),
                by_operator: row.operator,
                target: Target::open(sealer, channel, &row.sealed_target),
                kind: stored_choice(row.kind)?,
                text: row.text,
                place: row.project_id.map(ProjectId).zip(row.session_id.map(SessionId)),
                project_name: row.project_name,
                created_at: row.created_at,
                tries: row.tries as u32,
                is_barred: row.is_barred,
            });
        }
        Ok(claimed)
    }

    /// It is not tried again. With no `failure`, it has arrived.
    pub async fn end_delivery(&self, delivery: &Delivery, failure: Option<&str>) -> Result<()> {
        let query = sqlx::query!(
            "WITH ended AS (DELETE FROM deliveries WHERE id = $1)
             UPDATE channels SET failure = $3, delivered_at = CASE WHEN $3::text IS NULL THEN now() ELSE delivered_at END
             WHERE id = $2",
            delivery.id,
            delivery.channel.0,
            failure,
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn postpone_delivery(&self, delivery: &Delivery, failure: &str, pause: Duration) -> Result<()> {
        let query = sqlx::query!(
            "WITH later AS (UPDATE deliveries SET due_at = now() + $4::interval WHERE id = $1)
             UPDATE channels SET failure = $3 WHERE id = $2",
            delivery.id,
            delivery.channel.0,
            failure,
            pause as _,
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn drop_delivery(&self, delivery: &Delivery) -> Result<()> {
        sqlx::query!("DELETE FROM deliveries WHERE id = $1", delivery.id).execute(&self.pool).await?;
        Ok(())
    }
}
