//! One conformance suite, run on every sandbox adapter through the whole product.

use std::{os::unix::fs::PermissionsExt, process::Command};

use futures_util::StreamExt;
use siesta_testkit::Process;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::{
    harness::*,
    live_apps::{self, QUICK_SLEEP},
};

const QUICK_SWEEP: Settings = &[("SIESTA_SWEEP_SECONDS", "2"), QUICK_SLEEP];

async fn conforms(world: &mut World) -> Result<()> {
    files_commands_and_checks(world).await?;
    the_preview(world).await?;
    the_allow_list(world).await?;
    cancel_and_a_crashed_worker(world).await?;
    live_apps::conforms(world).await?;
    put_away_a_restart_and_the_sweep(world).await
}

async fn files_commands_and_checks(world: &World) -> Result<()> {
    let make = "mkdir data; echo row >data/db; head -c 3000000 /dev/urandom >big.bin; md5sum big.bin >sum; echo oops >&2; exit 3";
    let edit = ("edit_file", json!({"path": "src/App.tsx", "old_string": "appear here", "new_string": "conform"}));
    let log = world.does(&[run(DROP_CHECKS), write("été.txt", "é\n"), edit, run(make), write("../out", "")]).await?;
    assert_eq!(failed_checks(&log), [""]);
    assert!(check_of(&log, 0, "render")["tried"][0]["picture"].is_object());
    assert_eq!(
        (results(&log)[3], log.last_text("command.output", "stream")),
        ((false, "oops\nExit code 3."), "stderr")
    );
    assert_has(results(&log)[4].1, "outside the workspace");
    assert_eq!(world.session.file("été.txt").await?.unwrap(), "é\n");
    assert_lacks(&world.shell("env; cat /proc/[0-9]*/environ").await?, "SIESTA_");
    Ok(())
}

async fn the_preview(world: &World) -> Result<()> {
    assert_has(&world.preview("/src/App.tsx").await?.text, "conform");
    let mut request = world.stack.api.url.replacen("http", "ws", 1).into_client_request()?;
    request.headers_mut().insert("host", world.session.preview_url().await?[7..].trim_end_matches('/').parse()?);
    request.headers_mut().insert("sec-websocket-protocol", "vite-hmr".parse()?);
    assert_has(tokio_tungstenite::connect_async(request).await?.0.next().await.unwrap()?.to_text()?, "connected");
    Ok(())
}

async fn the_allow_list(world: &World) -> Result<()> {
    let outside = ScriptedModel::start().await?;
    let fetch = ScriptedModel::witnessed(outside.authority(), "fetch");
    assert_has(&world.shell(&fetch).await?, "403");
    let known = ("run_command", json!({"command": "true", "hosts": [world.model.authority()]}));
    world.model.will_do(&[known, ("run_command", json!({"command": fetch, "hosts": [outside.authority()]}))]);
    let job = world.session.send("Fetch").await?;
    let asked = world.session.wait_for(1, "approval.requested").await?;
    assert_eq!(asked.all("approval.requested", "hosts"), [&json!([outside.authority()])]);
    let approval = json!({"toolCallId": asked.last_text("approval.requested", "toolCallId"), "approve": true});
    world.session.post("/approval", approval).await?.ok()?;
    world.session.finish(&job).await?;
    assert_eq!(outside.received().len(), 1);

    // The build may reach that host too, and the tests may not.
    let log = world.does(&[write("fetch.sh", &fetch), run("npm pkg set scripts.{build,test}='bash fetch.sh'")]).await?;
    assert_has(output_of(&log, 0, "build"), "200");
    assert_has(output_of(&log, 0, "test"), "403");
    Ok(())
}

async fn cancel_and_a_crashed_worker(world: &mut World) -> Result<()> {
    world.model.will([Reply::calls(&[run(&format!("{}; sleep 600", world.witnessed()))])]);
    let job = world.session.send("Wait").await?;
    until("the command", || world.marks() == 1).await?;
    world.session.ask("/cancel").await?;
    assert_has(world.session.finish(&job).await?.last_text("tool.result", "output"), "stopped");

    world.model.will_do(&[run(&format!("{}; sleep 3; echo the-outcome", world.witnessed()))]);
    let job = world.session.send("Outlive the worker").await?;
    until("the command", || world.marks() == 2).await?;
    // In case the kill comes late, and meets the next model call.
    world.session.configure(json!({"unattendedRetries": true})).await?;
    world.stack.kill_workers().await?;
    world.stack.start_worker().await?;
    assert_has(world.session.finish(&job).await?.last_text("tool.result", "output"), "the-outcome");
    assert_eq!(world.marks(), 2);
    Ok(())
}

async fn put_away_a_restart_and_the_sweep(world: &World) -> Result<()> {
    let keepers = || {
        let processes = siesta_testkit::processes_mentioning(&world.stack.path(""));
        let keepers = processes.iter().filter(|(_, command)| command.contains("sandbox-keeper"));
        // A warm sandbox lies in another folder, and a machine at E2B must have none.
        keepers.filter(|(_, command)| command.contains("/sandboxes/") || command.contains("/e2b/")).count()
    };
    assert_eq!((keepers(), world.session.ask("/close").await?), (1, 204));
    until("its end", || keepers() == 0).await?;
    assert_eq!(world.shell("cat data/db; md5sum -c sum").await?, "row\nbig.bin: OK\nExit code 0.");

    // No save holds /tmp, so only the same folder has this.
    world.shell("echo same >/tmp/folder").await?;
    assert!(world.stack.kill_sandbox(&world.session.id));
    let log = world.does(&[run("cat été.txt /tmp/folder")]).await?;
    assert_eq!(results(&log), [(true, "é\nsame\nExit code 0.")]);
    assert_notice(&world.session.log().await?, "sandbox_restarted");

    // As if their rows were lost. There are more than fit on one page of E2B's listing.
    for _ in 0..2 {
        let another = world.stack.api.create_project().await?;
        another.ask("/open").await?;
        another.preview_url().await?;
    }
    assert_eq!(keepers(), 3);
    sqlx::query("UPDATE sandboxes SET state = 'gone'").execute(&world.database().await?).await?;
    until("the sweep", || keepers() == 0).await
}

#[tokio::test]
async fn the_local_adapter_conforms() -> Result<()> {
    with_roles(QUICK_SWEEP, conforms).await
}

#[tokio::test]
async fn sandbox_hosts_conform() -> Result<()> {
    let (mut stack, model) = stack_with_model(QUICK_SWEEP).await?;
    stack.start_hosts(2).await?;
    stack.start_roles(1).await?;
    World::run(stack, model, conforms).await.map(drop)
}

/// With a template named `siesta`, whose program keeps to its machine's own folder and address.
pub async fn start_e2b(stack: &mut Stack) -> Result<Process> {
    let (programs, bin) = (stack.programs().await?, stack.path("templates/siesta/bin"));
    std::fs::create_dir_all(&bin)?;
    let script = format!(
        "#!/bin/sh\nexport SIESTA_CACHE_DIR='{}' SIESTA_DATA_DIR=\"$HOME/data\" PATH='{}'\n\
         exec '{}' $(echo \"$@\" | sed \"s/0.0.0.0/$SANDBOX_IP/\")\n",
        programs.ancestors().nth(2).unwrap().display(),
        std::env::var("PATH")?,
        binary().display(),
    );
    std::fs::write(bin.join("siesta"), script)?;
    std::fs::set_permissions(bin.join("siesta"), PermissionsExt::from_mode(0o755))?;
    let mut node = Command::new(programs.join("node"));
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../testkit/e2b/src/main.ts")).args(["--key", "e2b_0123", "--root"]);
    let mut stand_in =
        stack.spawn_other("e2b", node.arg(stack.path("e2b")).arg("--templates").arg(stack.path("templates")))?;
    let url = stand_in.url_after("stand-in at ").await?;
    let settings =
        [("E2B_API_KEY", "e2b_0123"), ("E2B_API_URL", &url), ("E2B_SANDBOX_URL", &url), ("SIESTA_SECRET", "shared")];
    stack.settings.extend(settings.map(|(name, value)| (name.into(), value.into())));
    Ok(stand_in)
}

#[tokio::test]
async fn e2b_conforms_and_its_machines_are_private() -> Result<()> {
    let (mut stack, model) =
        stack_with_model(&[QUICK_SWEEP[0], QUICK_SLEEP, ("SIESTA_E2B_TEMPLATE", "siesta")]).await?;
    let _stand_in = start_e2b(&mut stack).await?;
    stack.start_roles(1).await?;
    let test = async |world: &mut World| {
        world.shell("true").await?;
        let (http, e2b) = (&world.stack.api.http, &world.stack.settings["E2B_API_URL"]);
        let listed = Answer::to(http.get(format!("{e2b}/v2/sandboxes")).header("x-api-key", "e2b_0123")).await?.ok()?;
        let id = listed[0]["sandboxID"].as_str().unwrap();
        let knock = http.get(format!("{e2b}/livez")).header("e2b-sandbox-id", id).header("e2b-sandbox-port", 7979);
        assert_eq!(Answer::to(knock).await?.status, 403);

        Answer::to(http.delete(format!("{e2b}/sandboxes/{id}")).header("x-api-key", "e2b_0123")).await?.ok()?;
        assert_eq!(world.shell("echo back").await?, "back\nExit code 0.");
        world.session.ask("/close").await?;
        world.session = world.stack.api.create_project().await?;
        conforms(world).await
    };
    World::run(stack, model, test).await.map(drop)
}

#[tokio::test]
async fn the_e2b_template_is_built_from_a_linux_program_and_a_missing_one_is_named() -> Result<()> {
    let (mut stack, model) = stack_with_model(&[("SIESTA_E2B_TEMPLATE", "unbuilt")]).await?;
    let _stand_in = start_e2b(&mut stack).await?;
    let program = stack.path("program");
    let build = async |name, image| {
        stack.run(&["e2b-template", "--name", name, "--image", image, "--program", program.to_str().unwrap()]).await
    };
    std::fs::write(&program, "not a program")?;
    assert_exit(&build("built", "debian").await?, 1, "--program");
    let elf = [&b"\x7fELF"[..], &[0; 14], &[0x3e, 0], b"the rest"].concat();
    std::fs::write(&program, &elf)?;
    assert_exit(&build("broken", "missing").await?, 1, "the build failed");
    assert_exit(&build("built", "debian").await?, 0, "SIESTA_E2B_TEMPLATE=built");
    assert_eq!(std::fs::read(stack.path("e2b/builds/built/siesta"))?, elf);
    assert_has(&std::fs::read_to_string(stack.path("e2b/builds/built.json"))?, "siesta setup");

    stack.start_up().await?;
    let test = async |world: &mut World| {
        assert_turn_failed(&world.session.job("Do it").await?, "sandbox_unavailable", "siesta e2b-template");
        Ok(())
    };
    World::run(stack, model, test).await.map(drop)
}
