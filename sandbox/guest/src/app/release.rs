//! Unpacks a release into the workspace, around the data.

use std::{collections::HashMap, fs, io, path::Path};

use siesta_sandbox::{Scratch, WORKSPACE, app::DATA_FOLDER, proto::Install};

use super::seeds;
use crate::processes::Processes;

const INSTALLED: &str = "/home/app/.installed";
const INSTALLED_SEEDS: &str = "/home/app/.installed-seeds";
/// The release's own data folder is unpacked under this name.
const SEEDS_FOLDER: &str = ".siesta-seeds";

/// The id of the release that is unpacked, or nothing. A release is not flushed to the disk, as it can be fetched
/// again, so it counts only until the machine restarts.
pub fn installed() -> String {
    let mark = fs::read_to_string(INSTALLED).unwrap_or_default();
    mark.strip_prefix(&boot_id()).unwrap_or_default().into()
}

pub async fn install(processes: &Processes, Install { release, plants_seeds }: Install) -> io::Result<()> {
    fs::write(INSTALLED, "")?;
    let archive = Scratch::Release.path();
    let unpack = format!(
        r"set -eo pipefail
        chmod u+w .
        find . -mindepth 1 -maxdepth 1 ! -name {DATA_FOLDER} ! -type l -exec chmod -R u+rwX {{}} +
        find . -mindepth 1 -maxdepth 1 ! -name {DATA_FOLDER} -exec rm -rf {{}} +
        cat {archive}/{release}/* |
            tar --extract --gzip --transform='flags=rh;s,^\./{DATA_FOLDER}(/|$),./{SEEDS_FOLDER}\1,x'
        rm -rf {archive}"
    );
    processes.run(&unpack, &HashMap::new()).await?;

    let [unpacked, data] = [SEEDS_FOLDER, DATA_FOLDER].map(|folder| Path::new(WORKSPACE).join(folder));
    let brought = seeds::list(&unpacked)?;
    if plants_seeds {
        seeds::plant(&unpacked, &data, &fs::read(INSTALLED_SEEDS).unwrap_or_default())?;
    }
    fs::write(INSTALLED_SEEDS, seeds::to_bytes(&brought))?;

    // Packages keep caches beside themselves.
    let protect = format!(
        r"rm -rf {SEEDS_FOLDER}
        find . \( -path ./{DATA_FOLDER} -o -path ./.next -o -name node_modules \) -prune \
            -o ! -type l -exec chmod a-w {{}} +"
    );
    processes.run(&protect, &HashMap::new()).await?;
    fs::write(INSTALLED, boot_id() + &release)
}

fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}
