//! The commands for a published app: its address, its log and its data.

use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use reqwest::Method;
use serde_json::json;
use siesta_api::wire::{self, Address, DataRestored, Databases, LiveLog, SiteSettings};
use siesta_events::SessionId;

use super::{Client, plain, shipping::read_value};

#[derive(clap::Args)]
pub struct Site {
    pub session: SessionId,
    /// Who may open it. For `password`, that is read from standard input
    #[arg(long, value_parser = ["link", "public", "password"])]
    access: Option<String>,
    /// A readable name, or "" for none
    #[arg(long)]
    name: Option<String>,
    /// A domain of its own, or "" for none
    #[arg(long)]
    domain: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Live {
    /// Say how the app stands
    Status { session: SessionId },
    /// Print the latest of its log
    Log { session: SessionId },
    /// Print the link that makes you its admin
    AdminLink { session: SessionId },
    /// List its databases and their tables
    Tables { session: SessionId },
    /// Save a database, or one table of it as CSV
    Download {
        session: SessionId,
        database: String,
        table: Option<String>,
        #[arg(long, short)]
        output: PathBuf,
    },
    /// Take its data back to a time, such as 2026-03-01T09:30:00Z
    Restore { session: SessionId, at: DateTime<Utc> },
}

impl Live {
    pub fn session(&mut self) -> &mut SessionId {
        let (Self::Status { session }
        | Self::Log { session }
        | Self::AdminLink { session }
        | Self::Tables { session }
        | Self::Download { session, .. }
        | Self::Restore { session, .. }) = self;
        session
    }
}

impl Client {
    pub async fn site(self, Site { session, access, name, domain }: Site) -> Result<()> {
        let mut changes = json!({"access": access});
        if access.as_deref() == Some("password") {
            changes["password"] = read_value("Password")?.into();
        }
        for (field, given) in [("name", name), ("domain", domain)] {
            if let Some(text) = given {
                changes[field] = Some(text).filter(|text| !text.is_empty()).into();
            }
        }
        let site: SiteSettings =
            self.call(Method::PATCH, &self.project_route(session, "site/settings").await?, changes).await?;
        if site.access == siesta_events::SiteAccess::Link && (site.name.is_some() || site.domain.is_some()) {
            eprintln!("Its name and its domain lead to it only with --access public or --access password.");
        }
        if site.is_local {
            eprintln!(
                "This address works only on this computer, until SIESTA_PREVIEW_URL says where others find apps."
            );
        }
        println!("{}", site.url);
        Ok(())
    }

    pub async fn live(self, mut command: Live) -> Result<()> {
        let route = self.project_route(*command.session(), "live").await?;
        match command {
            Live::Status { .. } => {
                print_status(self.get::<wire::Live>(&route).await?.app.context("it has no live app")?)
            }
            Live::Log { .. } => {
                for entry in self.get::<LiveLog>(&format!("{route}/log")).await?.entries {
                    println!("{} {}", entry.at.format("%F %T"), plain(&entry.text));
                }
            }
            Live::AdminLink { .. } => println!("{}", self.get::<Address>(&format!("{route}/admin-link")).await?.url),
            Live::Tables { .. } => {
                for database in self.get::<Databases>(&format!("{route}/tables")).await?.databases {
                    for table in database.tables {
                        println!("{}\t{}\t{}", plain(&database.path), plain(&table.name), table.rows);
                    }
                }
            }
            Live::Download { database, table, output, .. } => {
                let query = url::form_urlencoded::Serializer::new(String::new())
                    .append_pair("database", &database)
                    .extend_pairs(table.map(|table| ("table", table)))
                    .finish();
                let content = self.exchange(Method::GET, &format!("{route}/download?{query}"), json!({})).await?;
                std::fs::write(&output, content).with_context(|| format!("{} cannot be written", output.display()))?;
            }
            Live::Restore { at, .. } => {
                let restored: DataRestored =
                    self.transfer(Method::POST, &format!("{route}/restore"), json!({"at": at})).await?;
                println!(
                    "The data is as it was at {:?}. To undo that, restore to {:?}",
                    restored.restored_to, restored.undo_at
                );
            }
        }
        Ok(())
    }
}

fn print_status(app: wire::LiveApp) {
    let state = if app.is_awake { "awake" } else { "asleep" };
    let most = app.max_data_bytes >> 20;
    match app.data_bytes.div_ceil(1 << 20) {
        // The data may only be unmeasured so far.
        0 => println!("It is {state}, and may keep up to {most} MB of data."),
        used => println!("It is {state}, with {used} of its {most} MB of data."),
    }
    if let Some(trouble) = app.trouble {
        println!("{trouble}");
    }
    if let Some(held) = app.held {
        println!("A release waits for `siesta publish --accept-loss`. {}", plain(&held.losses.join(" ")));
    }
    for backup in app.backups {
        println!(
            "Backed up before a {}: {:?}",
            if backup.is_before_restore { "restore" } else { "release" },
            backup.at
        );
    }
}
