//! One Postgres and one Temporal for all of a process's stacks that do nothing to either. Starting them costs more than
//! most tests do. Each stack has a database and a task queue of its own.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering},
    },
};

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};

use crate::{lock, process::inherited_environment};

/// Runs the services until its standard input closes, which it does however this process ends. Then it tidies up.
const SUPERVISOR: &str = r#"
    folder=$(mktemp -d -t siesta-shared-XXXXXX) && chmod 755 "$folder" || exit
    "$0" services --data-dir "$folder/data" </dev/null &
    exec >/dev/null 2>&1
    read -r _
    kill $!; wait; rm -rf "$folder"
"#;

static SERVICES: Mutex<Option<Services>> = Mutex::new(None);

struct Services {
    database_url: String,
    temporal_address: String,
    temporal_ui: String,
    _supervisor: Child,
}

/// One stack's part of the shared services. Dropping it removes the database and the sweep's schedule.
pub struct Share {
    pub database_url: String,
    pub temporal_address: String,
    pub temporal_ui: String,
    /// The name of both its database and its task queue.
    pub name: String,
    admin_url: String,
}

impl Services {
    fn start(binary: &Path) -> Result<Self> {
        let mut command = Command::new("sh");
        command.args(["-c", SUPERVISOR]).arg(binary).env_clear().envs(inherited_environment());
        let mut supervisor = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut printed = BufReader::new(supervisor.stdout.take().context("no output")?).lines();
        // Each line is `export NAME='value'`.
        let mut setting = || -> Result<String> {
            let line = printed.next().context("the shared services did not start; try `siesta services`")??;
            Ok(line.split('\'').nth(1).context("no value")?.into())
        };
        Ok(Self {
            database_url: setting()?,
            temporal_address: setting()?,
            temporal_ui: setting()?,
            _supervisor: supervisor,
        })
    }
}

impl Share {
    pub async fn take(binary: &Path) -> Result<Self> {
        static TAKEN: AtomicU32 = AtomicU32::new(0);
        let name = format!("siesta_{}", TAKEN.fetch_add(1, Ordering::Relaxed));
        let share = {
            let mut services = lock(&SERVICES);
            let services = match &mut *services {
                Some(services) => services,
                none => none.insert(Services::start(binary)?),
            };
            Self {
                database_url: services.database_url.replace("/postgres?", &format!("/{name}?")),
                temporal_address: services.temporal_address.clone(),
                temporal_ui: services.temporal_ui.clone(),
                admin_url: services.database_url.clone(),
                name,
            }
        };
        run_sql(&share.admin_url, format!("CREATE DATABASE {}", share.name)).await?;
        Ok(share)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let (admin_url, temporal_address, name) =
            (self.admin_url.clone(), self.temporal_address.clone(), self.name.clone());
        // Nothing waits for this. Postgres drops no database while a connection is half made, and one of the caller's
        // could not go on while its runtime was blocked. Whatever is left over goes with the services.
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(give_back(&admin_url, &temporal_address, &name))
        });
    }
}

async fn give_back(admin_url: &str, temporal_address: &str, name: &str) -> Result<()> {
    run_sql(admin_url, format!("DROP DATABASE {name} WITH (FORCE)")).await?;
    let options = ConnectionOptions::new(reqwest::Url::parse(&format!("http://{temporal_address}"))?).build();
    let client = Client::new(Connection::connect(options).await?, ClientOptions::new("default").build())?;
    Ok(client.get_schedule_handle(format!("{name}-sweep")).delete(Default::default()).await?)
}

async fn run_sql(url: &str, sql: String) -> Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    Ok(connection.close().await?)
}
