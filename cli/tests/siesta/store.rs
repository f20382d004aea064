//! The log's invariants, on a real Postgres.

use futures_util::future::try_join_all;
use siesta_events::{
    Body, EffectId, Event, FailureReason, Hash, JobId, NewEvent, ProjectId, Seq, SessionId, Trim, TurnId, TurnSource,
    Usage, payload::*,
};
use siesta_store::{Epoch, Feed, Lease, PackKind, PackRecord, Store, StoreError, Topic};
use sqlx::{Executor, PgPool, SqlSafeStr, postgres::PgListener};

use crate::harness::*;

pub struct Fixture {
    pub store: Store,
    session: SessionId,
    pub sql: PgPool,
    _stack: Stack,
}

pub async fn fixture() -> Result<Fixture> {
    let mut stack = Stack::new(binary(), &[])?;
    stack.share_services().await?;
    let url = stack.database_url()?;
    // At once, as the processes of a cluster migrate.
    let (store, _) = tokio::try_join!(Store::connect(&url), Store::connect(&url))?;
    let first = PackRecord { tip: "0".repeat(40).try_into().unwrap(), kind: PackKind::Commit };
    let session =
        store.create_project(store.set_first_owner("token").await?, ProjectId::random(), None, &first).await?;
    Ok(Fixture { store, session, sql: PgPool::connect(&url).await?, _stack: stack })
}

fn note(key: impl std::fmt::Display, text: &str) -> NewEvent {
    NewEvent::new(key, None, Body::note(text))
}

#[tokio::test]
async fn a_hundred_appenders_leave_no_gap_and_one_chain() -> Result<()> {
    let Fixture { store, session, _stack, .. } = fixture().await?;
    let append = |number| {
        let store = store.clone();
        tokio::spawn(async move { store.append(session, note(number, &format!("{number} \0 é"))).await })
    };
    let appended = try_join_all((0..100).map(append)).await?.into_iter().collect::<Result<Vec<_>, _>>()?;
    let (stored, mut hash) = (store.page(session, Seq(0), 1000).await?, Hash::START);
    assert_eq!(stored.iter().map(|row| row.seq.0).collect::<Vec<_>>(), (1..=100).collect::<Vec<_>>());
    for row in &stored {
        hash = hash.then(row.json.as_bytes());
        assert_eq!(row.hash, hash);
        assert!(appended.contains(&Event::read(&row.json)?));
    }
    Ok(())
}

#[tokio::test]
async fn an_append_is_idempotent_conditional_and_final() -> Result<()> {
    let Fixture { store, session, sql, _stack } = fixture().await?;
    let first = store.append(session, note("key", "same")).await?;
    let later = NewEvent { created_at: first.created_at + chrono::Duration::seconds(1), ..note("key", "same") };
    assert_eq!(store.append(session, later).await?, first);
    assert!(matches!(store.append(session, note("key", "other")).await, Err(StoreError::Conflict(_))));
    for change in ["UPDATE events SET bytes = ''", "DELETE FROM events"] {
        assert_has(&sqlx::query(change).execute(&sql).await.unwrap_err().to_string(), "append-only");
    }
    assert_eq!(store.lock(session).await?.head(), Seq(1));
    Ok(())
}

/// Opens a job, as only such a session's tip is remembered.
async fn open_job(store: &Store, session: SessionId) -> Result<Epoch> {
    let message = json!({"text": "x", "jobId": JobId::random(), "model": "a/b"});
    let mut tx = store.lock(session).await?;
    tx.admit(Body::UserMessage(serde_json::from_value(message)?)).await?;
    let epoch = tx.raise_epoch();
    tx.commit().await?;
    Ok(epoch)
}

async fn append_optimistically(store: &Store, epoch: Epoch, event: NewEvent) -> Result<(), StoreError> {
    let mut tx = store.lock_optimistically(epoch.session, Some(epoch)).await?;
    tx.append(event).await?;
    tx.commit().await
}

fn streamed(key: &str) -> NewEvent {
    NewEvent::new(key, None, Body::AgentMessage(AgentText { text: key.into(), call_id: EffectId("m".into()) }))
}

#[tokio::test]
async fn an_optimistic_append_stores_nothing_over_another_process_or_a_repeat() -> Result<()> {
    let Fixture { store, session, _stack: stack, .. } = fixture().await?;
    let other = Store::connect(&stack.database_url()?).await?;
    let kinds: [fn(&str) -> NewEvent; 2] = [|key| note(key, "text"), streamed];
    let mut epoch = open_job(&store, session).await?;
    for event in kinds {
        let head = store.lock(session).await?.head();
        other.append(session, event("theirs")).await?;
        for key in ["ours", "ours"] {
            assert!(matches!(append_optimistically(&store, epoch, event(key)).await, Err(StoreError::Stale)));
            append_optimistically(&store, epoch, event(key)).await?;
        }
        let mut tx = other.lock(session).await?;
        tx.raise_epoch();
        tx.commit().await?;
        assert!(matches!(append_optimistically(&store, epoch, event("late")).await, Err(StoreError::Stale)));
        assert!(matches!(append_optimistically(&store, epoch, event("late")).await, Err(StoreError::Fenced)));
        assert_eq!(store.page(session, head, 10).await?.len(), 2);

        let mut tx = store.lock(session).await?;
        epoch = tx.raise_epoch();
        tx.commit().await?;
    }
    Ok(())
}

#[tokio::test]
async fn many_streams_share_a_commit_and_a_locked_session_holds_up_no_other() -> Result<()> {
    let Fixture { store, session, sql, _stack } = fixture().await?;
    let first = PackRecord { tip: "0".repeat(40).try_into().unwrap(), kind: PackKind::Commit };
    let owner = store.session(session).await?.owner;
    let mut epochs = Vec::new();
    for _ in 0..20 {
        epochs.push(open_job(&store, store.create_project(owner, ProjectId::random(), None, &first).await?).await?);
    }
    let locked = open_job(&store, session).await?;
    let _holder = store.lock(session).await?;
    let others = try_join_all(epochs.iter().map(|epoch| append_optimistically(&store, *epoch, streamed("text"))));
    let (refused, others) = tokio::join!(append_optimistically(&store, locked, streamed("text")), others);
    assert!(matches!(refused, Err(StoreError::Stale)));
    others?;
    let counts = sqlx::query_as("SELECT count(*), count(DISTINCT xmin::text) FROM events WHERE type = 'agent.message'");
    assert_eq!(counts.fetch_one(&sql).await.map(|counts: (i64, i64)| counts)?, (20, 1));
    for epoch in epochs {
        let log = store.page(epoch.session, Seq(0), 10).await?;
        assert_eq!(log.iter().fold(Hash::START, |hash, row| hash.then(row.json.as_bytes())), log[2].hash);
        store.append(epoch.session, note("next", "The row agrees with the log")).await?;
    }
    Ok(())
}

#[tokio::test]
async fn nothing_is_published_before_it_is_stored() -> Result<()> {
    let Fixture { store, session, sql, _stack } = fixture().await?;
    let mut listener = PgListener::connect_with(&sql).await?;
    listener.listen("siesta_events").await?;
    let marker = || sqlx::query("SELECT pg_notify('siesta_events', 'marker')").execute(&sql);

    store.lock(session).await?.append(note("dropped", "never committed")).await?;
    let mut tx = store.lock(session).await?;
    tx.append(note("kept", "committed")).await?;
    marker().await?;
    assert_eq!(listener.recv().await?.payload(), "marker");
    assert!(store.page(session, Seq(0), 9).await?.is_empty());

    let (_, published) = tokio::try_join!(tx.commit(), async {
        let payload = listener.recv().await?.payload().to_owned();
        Ok((payload, store.page(session, Seq(0), 9).await?.len()))
    })?;
    assert_eq!(published, (format!("{session} 1"), 1));
    Ok(())
}

#[tokio::test]
async fn a_tail_from_any_seq_gets_the_rest_even_if_wake_ups_are_lost() -> Result<()> {
    let Fixture { store, session, sql, _stack } = fixture().await?;
    let feed = Feed::start(store.clone(), Topic::Events).await?;
    let follow = async |after| {
        let (mut tail, mut seen) = (feed.tail(session, Seq(after)), Vec::new());
        while seen.last() != Some(&20) {
            match tail.stored().await? {
                (events, _) if events.is_empty() => tail.grown().await?,
                (events, _) => seen.extend(events.iter().map(|event| event.seq.0)),
            }
        }
        assert_eq!(seen, (after + 1..=20).collect::<Vec<_>>());
        anyhow::Ok(())
    };
    let write = async |numbers: std::ops::Range<u8>| {
        for number in numbers {
            store.append(session, note(number, "")).await?;
        }
        anyhow::Ok(())
    };
    write(0..10).await?;
    let write_the_rest = async {
        write(10..19).await?;
        let end = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'
            AND datname = current_database()";
        assert_eq!(sqlx::query(end).execute(&sql).await?.rows_affected(), 1);
        write(19..20).await
    };
    let all = async { tokio::try_join!(try_join_all((0..20).map(&follow)), write_the_rest) };
    tokio::time::timeout(siesta_testkit::WAIT_TIMEOUT, all).await??;
    Ok(())
}

#[tokio::test]
async fn an_effect_is_claimed_once_and_settled_once_by_whoever_holds_the_epoch() -> Result<()> {
    let Fixture { store, session, sql, _stack } = fixture().await?;
    let (job_id, refused) = (JobId::random(), |result| matches!(result, Err(StoreError::Refused(_))));
    let event = |key: &str, body| NewEvent::new(key, Some(TurnId::of(job_id, 0)), body);
    let (id, tool_name) = (|id: &str| EffectId(id.into()), || "run_command".to_owned());
    let call = |name| {
        event(name, Body::ToolCall(ToolCall { tool_call_id: id(name), tool_name: tool_name(), input: json!({}) }))
    };
    let result = |key, name| {
        let result = ToolResult {
            tool_call_id: id(name),
            tool_name: tool_name(),
            ok: true,
            output: String::new(),
            source_digest: None,
            picture: None,
        };
        event(key, Body::ToolResult(result))
    };
    let completed = TurnCompleted { usage: Usage::default(), duration_ms: 0, commit_sha: None };
    let failed = TurnFailed { reason: FailureReason::Cancelled, message: String::new(), shelf_sha: None };

    let mut tx = store.lock(session).await?;
    tx.admit(Body::UserMessage(serde_json::from_value(json!({"text": "x", "jobId": job_id, "model": "a/b"}))?)).await?;
    tx.append(event("", Body::TurnStarted(TurnStarted { source: TurnSource::User, job_id, brief: None }))).await?;
    let model_call = json!({
        "callId": "m3_1", "model": "a/b", "requestHash": "", "tokenLimit": 9, "trim": Trim::default(), "estimatedTokens": 1,
    });
    tx.claim(event("", Body::ModelCall(serde_json::from_value(model_call)?)), None).await?.unwrap();
    let tools = ["a", "b"].map(|name| json!({"toolCallId": name, "toolName": tool_name(), "input": {}}));
    let reply =
        json!({"callId": "m3_1", "ok": true, "usage": Usage::default(), "blocks": [], "text": "", "toolCalls": tools});
    tx.append(event("", Body::ModelResult(serde_json::from_value(reply)?))).await?;
    let first = tx.claim(call("a"), None).await?.unwrap();
    assert!(tx.claim(call("a"), None).await?.is_none());
    tx.commit().await?;
    assert!(refused(store.append(session, event("", Body::TurnFailed(failed.clone()))).await));
    sqlx::query("UPDATE claims SET lease_until = 'infinity'").execute(&sql).await?;
    assert!(store.lock(session).await?.take_over_effect().await?.is_none(), "its holder is alive");

    // The rules' state is folded from the log again, as it is after an earlier version has written.
    sqlx::query("UPDATE sessions SET log_state = NULL").execute(&sql).await?;
    sqlx::query("UPDATE claims SET lease_until = '-infinity'").execute(&sql).await?;
    let mut tx = store.lock(session).await?;
    let second = tx.take_over_effect().await?.unwrap();
    tx.commit().await?;
    assert!(matches!(store.lock_at(first.epoch).await, Err(StoreError::Fenced)));
    assert_eq!((store.renew_claim(first).await?, store.renew_claim(second).await?), (Lease::Lost, Lease::Held));

    let mut tx = store.lock_at(second.epoch).await?;
    tx.append(result("once", "a")).await?;
    let job = tx.state().open_job().unwrap();
    tx.request_cancel(job).await?;
    tx.commit().await?;
    assert!(refused(store.append(session, result("twice", "a")).await));
    assert!(matches!(store.lock(session).await?.claim(call("b"), None).await, Err(StoreError::Refused(_))));
    assert!(refused(store.append(session, event("", Body::TurnFailed(failed.clone()))).await), "a call is unanswered");
    let mut tx = store.lock(session).await?;
    tx.decline_tool(call("b"), result("declined", "b")).await?;
    tx.commit().await?;
    assert!(refused(store.append(session, event("", Body::TurnCompleted(completed))).await));
    store.append(session, event("", Body::TurnFailed(failed))).await?;
    Ok(())
}

/// The compiler checks queries against `store/.sqlx`, so that must still describe the schema.
#[tokio::test]
async fn each_query_is_described_as_the_schema_has_it() -> Result<()> {
    let Fixture { sql, _stack, .. } = fixture().await?;
    let mut described = 0;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../store/.sqlx"))? {
        let stored: Value = serde_json::from_slice(&std::fs::read(file?.path())?)?;
        let query = stored["query"].as_str().unwrap();
        let actual = sql.describe(sqlx::AssertSqlSafe(query).into_sql_str()).await?;
        let actual = serde_json::to_value(&actual)?;
        for part in ["columns", "parameters"] {
            assert_eq!(actual[part], stored["describe"][part], "run `make queries`, for: {query}");
        }
        described += 1;
    }
    assert!(described > 0);
    Ok(())
}
