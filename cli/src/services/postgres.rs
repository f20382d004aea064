//! The embedded Postgres. Other users of the machine can reach its port, so it has a password.

use std::{
    ffi::OsString,
    fs,
    io::{Seek, Write},
    net::TcpListener,
    path::Path,
    process::Command,
};

use anyhow::{Context, Result};

use super::Service;
use crate::{
    folders::{Folders, PASSWORD_FILE, random_secret},
    install::{self, Installed},
};

/// Starts Postgres, making its cluster if need be, and returns it with its URL.
pub(super) fn start(folders: &Folders, installed: &Installed, port: u16) -> Result<(Service, String)> {
    let cluster = folders.database();
    if !cluster.exists() {
        create_cluster(folders, installed)?;
    }
    let password = folders.read_secret(PASSWORD_FILE).or_else(|_| replace_password(folders, installed))?;
    let mut command: Vec<OsString> =
        vec![installed.programs.join("bin/postgres").into(), "-D".into(), (&cluster).into()];
    let options = [
        &format!("--port={port}"),
        "--listen_addresses=127.0.0.1",
        "--unix_socket_directories=",
        "--max_connections=200",
        // This is as durable as the default, in one call to the kernel and not two.
        #[cfg(target_os = "linux")]
        "--wal_sync_method=open_datasync",
    ];
    command.extend(options.map(OsString::from));
    let url = format!("postgres://siesta:{password}@127.0.0.1:{port}/postgres?sslmode=disable");
    let before_start = move |_: &str| remove_stale_lock(&cluster);
    Ok((Service::start("Postgres", folders, installed, command, &[], before_start)?, url))
}

/// Makes the cluster aside and then moves it, so that an interrupted first start leaves nothing half made.
fn create_cluster(folders: &Folders, installed: &Installed) -> Result<()> {
    folders.ensure_secret(PASSWORD_FILE)?;
    let staged = tempfile::tempdir_in(&folders.data)?;
    let mut initdb = Command::new(installed.programs.join("bin/initdb"));
    initdb.env_clear().args(["--username=siesta", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
    // The password is long and random, so stretching it would protect nothing, and slow every new connection.
    initdb.arg("--set=scram_iterations=1");
    install::run(initdb.arg("--pwfile").arg(folders.data.join(PASSWORD_FILE)).arg("--pgdata").arg(staged.path()))?;
    fs::rename(staged.keep(), folders.database())?;
    folders.sync()
}

/// Sets a new password in single-user mode, which asks for none. Nothing is encrypted with the old one, so its loss
/// costs nothing.
fn replace_password(folders: &Folders, installed: &Installed) -> Result<String> {
    let password = random_secret();
    let mut input = tempfile::tempfile_in(&folders.data)?;
    writeln!(input, "ALTER ROLE siesta PASSWORD '{password}'")?;
    input.rewind()?;
    remove_stale_lock(&folders.database());
    let mut postgres = Command::new(installed.programs.join("bin/postgres"));
    postgres.env_clear().args(["--single", "-c", "exit_on_error=on", "-D"]).arg(folders.database()).arg("postgres");
    install::run(postgres.stdin(input)).with_context(|| format!("replacing the lost {PASSWORD_FILE}"))?;
    folders.write(PASSWORD_FILE, &password)?;
    Ok(password)
}

/// Removes the lock file of a server that is gone.
///
/// Postgres does not start while any process has the id in this file, as one may after a reboot, or if a power cut has
/// left the file empty. A server that is really there holds the port on the fourth line. Should its children outlive
/// it, Postgres finds them by their shared memory, without this file.
fn remove_stale_lock(cluster: &Path) {
    let path = cluster.join("postmaster.pid");
    let Ok(lock) = fs::read(&path) else { return };
    let port = String::from_utf8_lossy(&lock).lines().nth(3).and_then(|line| line.parse::<u16>().ok());
    if port.is_none_or(|port| TcpListener::bind(("127.0.0.1", port)).is_ok()) {
        let _ = fs::remove_file(path);
    }
}
