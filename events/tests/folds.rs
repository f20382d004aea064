//! The job fold against `fixtures/`, which are logs of real runs. The browser's fold is held to the same files.
#![allow(clippy::unwrap_used)]

use std::{collections::BTreeSet, fs, path::Path};

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};
use siesta_events::{Body, Event, Job, Jobs, Seq, audit};

fn read(path: &Path) -> (Vec<Event>, Value) {
    let fixture: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let events = fixture["events"].as_array().unwrap().iter();
    (events.map(|event| Event::read(&event.to_string()).unwrap()).collect(), fixture["jobs"].clone())
}

fn fixtures() -> Vec<(Vec<Event>, Value)> {
    let paths: BTreeSet<_> = fs::read_dir("fixtures").unwrap().map(|file| file.unwrap().path()).collect();
    paths.iter().map(|path| read(path)).collect()
}

fn logs() -> impl Strategy<Value = Vec<Event>> {
    select(fixtures().into_iter().map(|(events, _)| events).collect::<Vec<_>>())
}

fn views(events: &[Event]) -> Value {
    json!(Jobs::fold(events).0.iter().map(Job::view).collect::<Vec<_>>())
}

#[test]
fn each_fixture_folds_to_its_generated_jobs() {
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        for path in fs::read_dir("fixtures").unwrap().map(|file| file.unwrap().path()) {
            let (text, jobs) = (fs::read_to_string(&path).unwrap(), views(&read(&path).0));
            fs::write(path, format!("{}\n\"jobs\": {jobs}}}\n", text.split_once("\n\"jobs\": ").unwrap().0)).unwrap();
        }
    }
    for (events, jobs) in fixtures() {
        assert_eq!(audit(&events), Ok(()));
        assert_eq!(views(&events), jobs);
    }
}

#[test]
fn the_audit_notices_any_claim_or_ending_that_comes_twice() {
    let once_only = ["model.call", "model.result", "tool.call", "tool.result", "turn.completed", "job.completed"];
    for (events, _) in fixtures() {
        for (at, event) in events.iter().enumerate().filter(|(_, event)| once_only.contains(&event.body.type_name())) {
            let again = Event { seq: event.seq.next(), ..event.clone() };
            assert_eq!(audit(&[&events[..=at], &[again]].concat()).unwrap_err().seq, Seq(at as u64 + 2));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn streamed_and_unknown_events_change_no_job(events in logs(), cut in 0..100usize) {
        let events = &events[..events.len() * cut / 100];
        let mut masked = events.to_vec();
        let streamed = masked.iter_mut().filter(|event| Body::STREAMED_TYPES.contains(&event.body.type_name()));
        streamed.for_each(|event| event.body = Body::Unknown);
        prop_assert_eq!(Jobs::fold(&masked), Jobs::fold(events));
    }

    #[test]
    fn an_ended_job_never_changes_whatever_follows(events in logs(), noise in logs().prop_shuffle()) {
        let ended = Jobs::fold(&events).0.into_iter().take_while(|job| job.outcome.is_some()).collect::<Vec<_>>();
        prop_assert!(Jobs::fold(events.iter().chain(&noise)).0.starts_with(&ended));
    }
}
