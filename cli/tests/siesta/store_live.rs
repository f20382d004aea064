//! The index of a live app's data and its watcher's lease, on a real Postgres: saves may be recorded in any order.

use siesta_events::ProjectId;
use siesta_store::{DataFile, Store, Ticket, Transition};
use sqlx::types::Uuid;

use crate::{
    harness::*,
    store::{Fixture, fixture},
};

const GENERATION: u64 = 0;

async fn awake_app(Fixture { sql, .. }: &Fixture) -> Result<ProjectId> {
    let insert = "INSERT INTO live_apps (project_id, state) SELECT id, 'awake' FROM projects RETURNING project_id";
    Ok(ProjectId(sqlx::query_scalar(insert).fetch_one(sql).await?))
}

fn file(path: &str, content: &str) -> DataFile {
    DataFile { path: path.into(), chunks: vec![content.into()], ..Default::default() }
}

fn replica(lineage: &str) -> [DataFile; 1] {
    [DataFile { lineage: lineage.into(), number: 1, ..file("app.db", lineage) }]
}

fn database_paths() -> [Vec<u8>; 2] {
    ["app.db".into(), "app.db-journal".into()]
}

async fn two_tickets(store: &Store, project: ProjectId) -> Result<(Ticket, Ticket)> {
    Ok((store.ticket(project, GENERATION).await?, store.ticket(project, GENERATION).await?))
}

async fn contents(store: &Store, project: ProjectId) -> Result<Vec<String>> {
    Ok(store.data_files(project).await?.into_iter().flat_map(|file| file.chunks).collect())
}

#[tokio::test]
async fn a_save_that_is_recorded_late_never_replaces_a_newer_one() -> Result<()> {
    let fixture = fixture().await?;
    let (store, app) = (&fixture.store, awake_app(&fixture).await?);

    let (slow, quick) = two_tickets(store, app).await?;
    store.record_databases(quick, vec![file("app.db", "second")], &database_paths()).await?;
    let older = vec![file("app.db", "first"), file("app.db-journal", "half done"), file("photo", "picture")];
    store.record_files(slow, older, &[]).await?;
    store.record_databases(slow, vec![file("app.db", "first")], &database_paths()).await?;
    assert_eq!(store.record_replica(slow, &replica("ended")).await?, Transition::Stale);
    assert_eq!(contents(store, app).await?, ["second", "picture"]);

    let (slow, last) = two_tickets(store, app).await?;
    store.record_files(last, vec![file("app.db", "fourth"), file("photo", "picture")], &[]).await?;
    store.record_databases(slow, vec![file("app.db", "third")], &database_paths()).await?;
    assert_eq!(store.record_replica(slow, &replica("ended")).await?, Transition::Stale);
    assert_eq!(contents(store, app).await?, ["fourth", "picture"]);

    // A replica outlasts a save that was begun before it, and gives way to the next that has its database.
    let (slow, quick) = two_tickets(store, app).await?;
    assert_eq!(store.record_replica(quick, &replica("followed")).await?, Transition::Made);
    store.record_databases(slow, vec![file("app.db", "fifth")], &database_paths()).await?;
    assert_eq!(contents(store, app).await?, ["fifth", "followed", "picture"]);
    let next = store.ticket(app, GENERATION).await?;
    store.record_databases(next, vec![file("app.db", "sixth")], &database_paths()).await?;
    assert_eq!(contents(store, app).await?, ["sixth", "picture"]);
    Ok(())
}

#[tokio::test]
async fn recent_versions_past_their_room_are_forgotten_with_any_save_that_could_name_them() -> Result<()> {
    let fixture = fixture().await?;
    let (store, app) = (&fixture.store, awake_app(&fixture).await?);
    let version = |number: u32| vec![DataFile { size: 100, ..file("app.db", &number.to_string()) }];
    let mut tickets = Vec::new();
    for number in 0..10 {
        let ticket = store.ticket(app, GENERATION).await?;
        store.record_databases(ticket, version(number), &database_paths()).await?;
        tickets.push(ticket);
    }
    assert_eq!(store.claim_apps_to_prune(1, 900).await?, []);
    assert_eq!(store.claim_apps_to_prune(1, 300).await?, [app]);

    let (named, _) = store.prune_data(app, 300).await?;
    assert!((5..10).all(|number| named.contains(&number.to_string())), "{named:?}");
    // One more stays if a tenth minute fell among the saves.
    assert!(named.len() <= 6, "{named:?}");
    assert_ne!(store.kept_moment(app, tickets[6].at).await?, Some(tickets[6].at));
    assert_eq!(store.kept_moment(app, tickets[7].at).await?, Some(tickets[7].at));
    assert!(store.record_files(tickets[2], vec![file("copy", "1")], &[]).await.is_err());
    store.record_files(tickets[8], vec![file("copy", "7")], &[]).await?;
    assert_eq!(contents(store, app).await?, ["9", "7"]);
    Ok(())
}

#[tokio::test]
async fn a_watcher_that_cannot_reach_an_app_or_is_stopping_hands_it_over() -> Result<()> {
    let fixture = fixture().await?;
    let (store, app) = (&fixture.store, awake_app(&fixture).await?);
    let (first, second) = (Uuid::from_u128(1), Uuid::from_u128(2));
    let watches = async |watcher| anyhow::Ok(!store.watch_apps(watcher, &[]).await?.is_empty());

    assert_eq!([watches(first).await?, watches(second).await?], [true, false]);
    store.watch_apps(first, &[app]).await?;
    assert_eq!([watches(second).await?, watches(first).await?], [true, false]);
    store.stop_watching_apps(second).await?;
    assert!(watches(first).await?);
    Ok(())
}
