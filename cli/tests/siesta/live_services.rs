//! What Siesta does for a live app: its mail, and its scheduled tasks.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::{
    harness::*,
    live_apps::{QUICK_SLEEP, asleep, notes_app},
};

/// A mail server that takes any mail but one for `refused@`. Returns its address, and all that it has been sent.
pub async fn mail_server() -> Result<(String, Arc<Mutex<String>>)> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let (address, heard) = (listener.local_addr()?, Arc::<Mutex<String>>::default());
    let record = heard.clone();
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            let (reader, mut writer) = connection.into_split();
            let mut lines = BufReader::new(reader).lines();
            let mut is_in_data = false;
            writer.write_all(b"220 mail\r\n").await.unwrap();
            while let Ok(Some(line)) = lines.next_line().await {
                *record.lock().unwrap() += &format!("{line}\n");
                let answer = match line.split(' ').next().unwrap() {
                    "." => "250 Taken",
                    _ if is_in_data => continue,
                    "EHLO" => "250-mail\r\n250 AUTH PLAIN",
                    "AUTH" => "235 Welcome",
                    "RCPT" if line.contains("refused@") => "550 No such user",
                    "DATA" => "354 Go on",
                    "QUIT" => "221 Bye",
                    _ => "250 OK",
                };
                is_in_data = answer.starts_with("354");
                let _ = writer.write_all(format!("{answer}\r\n").as_bytes()).await;
            }
        }
    });
    Ok((format!("smtp://apps%40example.test:the-mail-password@{address}"), heard))
}

/// Has Temporal run the first task now, as soon as it has that schedule.
pub async fn trigger_task(world: &World) -> Result<()> {
    let (temporal, id) = (world.stack.temporal().await?, format!("task-{}-0", world.session.project));
    let trigger =
        || async { temporal(&["schedule", "trigger", "-s", &id]).output().await.ok()?.status.success().then_some(()) };
    eventually("the schedule", trigger).await
}

#[tokio::test]
async fn live_mail_is_sent_as_the_operator_within_a_limit_and_a_previews_stays_in_the_outbox() -> Result<()> {
    let (url, heard) = mail_server().await?;
    with_up(&[NO_BROWSER, ("SIESTA_SMTP_URL", &url), ("SIESTA_APP_MAILS_PER_HOUR", "2")], async |world| {
        let app = notes_app(world).await?;
        app.run_in_preview().await?;
        let preview = LiveApp { url: world.session.preview_url().await?, ..app.clone() };
        assert_eq!(preview.post("/mail", "tester@example.test").await?.text, "250 OK");
        let outbox = world.session.get("/preview/outbox").await?.ok()?;
        assert_eq!(
            (&outbox["mails"][0]["to"], &outbox["mails"][0]["text"]),
            (&json!(["tester@example.test"]), &json!(".A note\r\n"))
        );
        assert_eq!(*heard.lock().unwrap(), "");

        assert_eq!(app.post("/mail", "member@example.test").await?.text, "250 OK");
        let sent = heard.lock().unwrap().clone();
        for part in [
            "AUTH PLAIN",
            "MAIL FROM:<apps@example.test>",
            "From: Notes <apps@example.test>",
            "RCPT TO:<member@",
            "Subject: Hello",
        ] {
            assert_has(&sent, part);
        }
        ["elsewhere.test", "X-Own"].iter().for_each(|part| assert_lacks(&sent, part));
        assert_has(
            &app.post("/mail", "refused@example.test").await?.text,
            "554 The operator's mail server refused it with 550",
        );
        assert_has(&app.post("/mail", "third@example.test").await?.text, "554 This app has sent its 2 mails");
        assert_lacks(&heard.lock().unwrap(), "third@");
        assert_lacks(&app.post("/shell", "env; cat /proc/*/environ").await?.text, "the-mail-password");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_scheduled_task_wakes_its_app_and_ends_with_its_publication() -> Result<()> {
    with_up(&[NO_BROWSER, QUICK_SLEEP], async |world| {
        let task = |name, timezone| json!({"name": name, "cron": "0 8 29 2 *", "timezone": timezone, "path": "/task"});
        let tasks = json!({"tasks": [task("remind", "Europe/Paris"), task("lost", "Nowhere/Town")]});
        let app = LiveApp::publish_notes(&world.session, json!({"version": 1}), tasks).await?;
        assert_eq!((app.post("/task", "").await?.status, app.get("/env/SMTP_URL").await?.text), (500, String::new()));
        app.logged("The task lost in package.json will not run").await?;
        asleep(&world.stack, &app).await?;
        trigger_task(world).await?;
        app.logged("The task remind has run").await?;
        assert_eq!(app.notes().await?, ["from the task"]);

        let (temporal, id) = (world.stack.temporal().await?, format!("task-{}-0", world.session.project));
        let describe = async || temporal(&["schedule", "describe", "-s", &id, "-o", "json"]).output().await.unwrap();
        assert_has(&String::from_utf8(describe().await.stdout)?, "Europe/Paris");
        world.siesta(&["unpublish", &world.session.id]).await?;
        eventually("the schedule's end", || async { (!describe().await.status.success()).then_some(()) }).await
    })
    .await
}
