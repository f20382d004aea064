//! Exports, and replaying a ledger offline.

use std::{fs, path::Path, process::Command};

use crate::harness::*;

const SAVED: &str = "../events/ledgers";

/// With no data folder and no server.
fn replay(ledger: impl AsRef<[u8]>, flags: &[&str]) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, ledger).unwrap();
    let output = Command::new(binary()).env_clear().arg("replay").arg(file.path()).args(flags).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn saved_ledger() -> String {
    fs::read_to_string(format!("{SAVED}/v1-steered.jsonl")).unwrap()
}

fn sh(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn a_session_exports_as_a_bundle_a_zip_and_a_ledger_that_rebuilds_each_request() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        assert_eq!(replay(world.session.get("/export?format=ledger").await?.text, &[]).0, Some(0), "an empty log");
        let log = world.does(&[run(DROP_PACKAGES), write("notes/é.txt", "a\u{2028}b\r\n")]).await?;
        let folder = tempfile::tempdir()?;
        for format in ["bundle", "zip", "ledger"] {
            let file = folder.path().join(format);
            world.siesta(&["export", &world.session.id, "--format", format, "-o", file.to_str().unwrap()]).await?;
        }
        let cloned = sh(folder.path(), "git clone -q bundle app; cd app; git fsck; git rev-parse HEAD; cat notes/*");
        assert_eq!(cloned, format!("{}\na\u{2028}b\r\n", log.last_text("turn.completed", "commitSha")));
        zip::ZipArchive::new(fs::File::open(folder.path().join("zip"))?)?.extract(folder.path().join("source"))?;
        sh(folder.path(), "diff -r -x .git app source");

        let ledger = fs::read(folder.path().join("ledger"))?;
        let replayed: Value = serde_json::from_str(&replay(&ledger, &["--json"]).1)?;
        assert_eq!(replayed["jobs"], world.session.get("/jobs").await?.json["jobs"]);
        for (call, received) in log.all("model.call", "callId").into_iter().zip(world.model.received()) {
            let (call, sent) = (call.as_str().unwrap(), String::from_utf8(received.bytes.into())?);
            let served = world.session.get(&format!("/request?call={call}")).await?.ok()?;
            assert_eq!((&served["body"], &served["matches"]), (&json!(sent), &json!(true)));
            assert_eq!(replay(&ledger, &["--request", call]), (Some(0), sent));
        }
        assert_problem(&world.session.get("/request?call=m0").await?, 404, "not_found", "model call");
        assert_problem(&world.session.get("/export?format=tar").await?, 400, "invalid_query", "ledger");
        Ok(())
    })
    .await
}

/// A change to an adapter or to trimming that would alter the requests of stored logs fails here.
#[test]
fn saved_ledgers_replay() {
    let saved: Vec<_> = fs::read_dir(SAVED).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(saved.len() >= 4);
    for file in saved {
        let (code, said) = replay(fs::read(&file).unwrap(), &[]);
        assert_eq!(code, Some(0), "{file:?}: {said}");
    }
}

#[test]
fn a_ledger_replays_however_it_was_saved() {
    let ledger = saved_ledger();
    let clean = replay(&ledger, &[]);
    let windows = format!("\u{feff}{}\r\n", ledger.replace('\n', "\r\n"));
    assert_eq!(replay(&windows, &[]), clean);
    assert_eq!(replay(windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &[]), clean);
    assert_eq!(replay(ledger.trim_end(), &[]), clean);
}

#[test]
fn a_changed_missing_or_reordered_line_is_named_by_its_seq() {
    let ledger = saved_ledger();
    let lines: Vec<String> = ledger.lines().map(Into::into).collect();
    let head = lines.len() - 1;
    let assert_named = |seq: usize, spoil: &dyn Fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        spoil(&mut lines);
        let (code, said) = replay(lines.join("\n"), &[]);
        assert_eq!(code, Some(1));
        assert_has(&said, &format!("seq {seq}:"));
    };
    assert_named(5, &|lines| lines[5] = lines[5].replace(r#""createdAt":"2"#, r#""createdAt":"1"#));
    assert_named(5, &|lines| lines[5].truncate(60));
    assert_named(5, &|lines| drop(lines.remove(5)));
    assert_named(5, &|lines| lines.swap(5, 9));
    assert_named(6, &|lines| lines.insert(5, lines[5].clone()));
    assert_named(head - 1, &|lines| lines.truncate(head - 1));
    assert_named(head + 1, &|lines| lines.push(lines[head].clone()));
    assert_has(&replay("{}", &[]).1, "not a Siesta ledger");
    assert_has(&replay(ledger.replacen(r#""version":1"#, r#""version":9"#, 1), &[]).1, "later Siesta");
}

#[test]
fn a_forgery_with_a_sound_chain_is_caught_by_the_rules_or_a_requests_hash() {
    use siesta_events::{Event, Hash, ledger};
    let Ok(ledger::Ledger { header, events }) = ledger::verify(&saved_ledger()) else { panic!("it is whole") };
    let first = |kind| events.iter().find(|event| event.body.type_name() == kind).unwrap().seq;
    let forged = |from: &str, to: &str| {
        let (mut lines, mut hash) = (String::new(), Hash::START);
        for (event, json) in events.iter().zip(events.iter().map(Event::to_json)) {
            let json = json.replace(from, to);
            hash = hash.then(json.as_bytes());
            lines += &ledger::event_line(event.seq, 1, hash, &json);
        }
        replay(ledger::header_line(header.session_id, header.head, hash) + &lines, &[]).1
    };
    assert_has(
        &forged("You build web apps", "You break web apps"),
        &format!("seq {}: the request", first("model.call")),
    );
    assert_has(
        &forged(r#""job.started""#, r#""job.queued""#),
        &format!("seq {}: breaks a rule", first("turn.started")),
    );
}
