//! Unpacks a release into the workspace, around the data.

use std::{collections::HashMap, fs, io};

use siesta_sandbox::{
    Scratch,
    app::{DATA_FOLDER, SEED_TIME},
};

use crate::processes::Processes;

const INSTALLED: &str = "/home/app/.installed";

/// The id of the release that is unpacked, or nothing. A release is not flushed to the disk, as it can be fetched
/// again, so it counts only until the machine restarts.
pub fn installed() -> String {
    let mark = fs::read_to_string(INSTALLED).unwrap_or_default();
    mark.strip_prefix(&boot_id()).unwrap_or_default().into()
}

pub async fn install(processes: &Processes, id: &str) -> io::Result<()> {
    fs::write(INSTALLED, "")?;
    let archive = Scratch::Release.path();
    let before_seed_time = SEED_TIME - 1;
    // A seed that is a database may have been changed in its journal alone. Packages keep caches beside themselves.
    let script = format!(
        r#"set -eo pipefail
        chmod u+w .
        find . -mindepth 1 -maxdepth 1 ! -name {DATA_FOLDER} ! -type l -exec chmod -R u+rwX {{}} +
        find . -mindepth 1 -maxdepth 1 ! -name {DATA_FOLDER} -exec rm -rf {{}} +
        find {DATA_FOLDER} -type f -newermt @{before_seed_time} ! -newermt @{SEED_TIME} \
            ! -exec test -e {{}}-wal \; ! -exec test -e {{}}-journal \; -delete
        cat {archive}/{id}/* | tar --extract --gzip --skip-old-files
        rm -rf {archive}
        find . \( -path ./{DATA_FOLDER} -o -path ./.next -o -name node_modules \) -prune \
            -o ! -type l -exec chmod a-w {{}} +"#
    );
    processes.run(&script, &HashMap::new()).await?;
    fs::write(INSTALLED, boot_id() + id)
}

fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}
