//! The six tools, in a real sandbox.

use crate::harness::*;

fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

#[tokio::test]
async fn an_edit_changes_only_what_it_names_or_nothing() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let long = "line\n".repeat(300);
        let log = world
            .does(&[
                run(DROP_CHECKS),
                write("crlf.txt", "one\r\ntwo\r\nthree\r\n"),
                write("odd.txt", "\u{feff}\tred\n\tgreen"),
                write("long.txt", &long),
                edit("crlf.txt", "one\ntwo", "1\n2"),
                edit("odd.txt", "red", "blue"),
                edit("long.txt", "", "x"),
                edit("long.txt", "lime", "x"),
                edit("long.txt", "line", "x"),
                write("long.txt", "first\n// rest unchanged\n"),
                edit("missing.txt", "a", "b"),
            ])
            .await?;
        let results = results(&log);
        assert!(results[..6].iter().all(|(ok, _)| *ok) && results[6..].iter().all(|(ok, _)| !ok), "{results:?}");
        results[6..9].iter().for_each(|(_, output)| assert_has(output, "\tline"));
        assert_has(results[9].1, "edit_file");
        assert_has(results[10].1, "list_files");
        assert_eq!(world.session.file("crlf.txt").await?.unwrap(), "1\r\n2\r\nthree\r\n");
        let odd = world.stack.api.request(reqwest::Method::GET, &world.session.path("/file?path=odd.txt"));
        assert_eq!(odd.send().await?.bytes().await?, "\u{feff}\tblue\n\tgreen");
        assert_eq!(world.session.file("long.txt").await?.unwrap(), long);
        assert_has(log.all("file.changed", "diff")[4].as_str().unwrap(), "+\u{feff}\tblue");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_path_that_leaves_the_workspace_is_refused() -> Result<()> {
    with_up(&[], async |world| {
        let log = world
            .does(&[
                run("mkdir data; ln -s /etc data/out; ln -s /tmp/planted data/dangling"),
                read("../etc/passwd"),
                read("/etc/passwd"),
                read("data/out/passwd"),
                write("src/../../tmp/planted", "x"),
                write("data/dangling", "x"),
                ("list_files", json!({"path": "data/out"})),
                ("search_files", json!({"pattern": "app", "path": ".."})),
                run("test ! -e /tmp/planted"),
                read("/workspace/src/../package.json"),
            ])
            .await?;
        let results = results(&log);
        for (ok, output) in &results[1..8] {
            assert!(!ok && output.contains("outside the workspace"), "{output}");
        }
        assert!(results[8].0 && results[9].0, "{results:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn binary_and_endless_output_is_capped_and_the_turn_goes_on() -> Result<()> {
    with_up(&[], async |world| {
        let make = r"mkdir data; printf '\377\376h\0i\0' >data/16; printf 'a\0b\377' >data/bin
            node -e 'console.log(`start${`é`.repeat(2.5e6)}needle`)' >data/line";
        let log = world
            .does(&[
                run(make),
                run("cat data/bin; exit 3"),
                read("data/16"),
                read("data/bin"),
                ("search_files", json!({"pattern": "needle", "path": "data/line"})),
                run("cat data/line"),
                ("run_command", json!({"command": "yes", "timeout_seconds": 2})),
                ("list_files", json!({"path": "src"})),
            ])
            .await?;
        assert_ended(&log, "unverified");
        let results = results(&log);
        assert_eq!(results[1], (false, "a\0b\u{fffd}\nExit code 3."));
        assert_eq!(results[2], (true, "1\thi\n"));
        assert_has(results[3].1, "binary file");
        for (_, capped) in &results[4..6] {
            ["start", "bytes dropped", "needle"].iter().for_each(|part| assert_has(capped, part));
        }
        assert_has(results[6].1, "bytes dropped");
        assert_has(results[7].1, "src/App.tsx");
        assert!(json!(*log).to_string().len() < 250_000, "what was stored is not capped");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn no_command_can_hold_a_turn_up() -> Result<()> {
    with_up(&[], async |world| {
        let sleepers = "grep -las '^sleep.4321' /proc/[0-9]*/cmdline | wc -l";
        let log = world
            .does(&[
                run("npm run dev &"),
                run("read -p 'Sure? ' answer || echo no input; tty; echo CI=$CI"),
                ("run_command", json!({"command": "echo so far; sleep 4321 & sleep 4321", "timeout_seconds": 1})),
                run(&format!("until [ $({sleepers}) = 0 ]; do sleep 0.1; done")),
                run("setsid sleep 4321 >/dev/null 2>&1 &"),
            ])
            .await?;
        let results = results(&log);
        assert!(results[0].0 && results[3].0, "{results:?}");
        assert_has(results[1].1, "no input\nnot a tty\nCI=true");
        assert!(!results[2].0);
        assert_has(results[2].1, "so far\nIt timed out");
        assert_eq!(world.shell(sleepers).await?, "0\nExit code 0.", "a turn's processes end with it");
        Ok(())
    })
    .await
}
