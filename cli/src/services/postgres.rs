//! The embedded Postgres. Other users of the machine can reach its port, so it has a password.

use std::{ffi::OsString, fs, process::Command};

use anyhow::Result;

use super::Service;
use crate::{
    folders::Folders,
    install::{self, Installed},
};

const PASSWORD_FILE: &str = "postgres-password";

/// Returns its URL too.
pub(super) fn start(folders: &Folders, installed: &Installed, port: u16) -> Result<(Service, String)> {
    let password = folders.kept_secret(PASSWORD_FILE)?;
    let cluster = folders.database();
    if !cluster.exists() {
        // Made aside and then moved, so that an interrupted first start leaves nothing half made.
        let staged = tempfile::tempdir_in(&folders.data)?;
        let mut initdb = Command::new(installed.programs.join("bin/initdb"));
        initdb.env_clear().args(["--username=siesta", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
        install::run(initdb.arg("--pwfile").arg(folders.data.join(PASSWORD_FILE)).arg("--pgdata").arg(staged.path()))?;
        fs::rename(staged.keep(), &cluster)?;
    }
    let mut command: Vec<OsString> = vec![installed.programs.join("bin/postgres").into(), "-D".into(), cluster.into()];
    let options = [
        &format!("--port={port}"),
        "--listen_addresses=127.0.0.1",
        "--unix_socket_directories=",
        "--max_connections=200",
        // As durable as the default, in one call to the kernel and not two.
        #[cfg(target_os = "linux")]
        "--wal_sync_method=open_datasync",
    ];
    command.extend(options.map(OsString::from));
    let url = format!("postgres://siesta:{password}@127.0.0.1:{port}/postgres?sslmode=disable");
    Ok((Service::start("Postgres", folders, installed, command, &[])?, url))
}
