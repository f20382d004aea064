//! A disk that can be filled and freed: a tmpfs that only one stack's processes see.
//!
//! It is mounted in a namespace of its own, so the kernel removes it with the last of them, however they end.

use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Mutex,
};

use anyhow::{Context, Result, ensure};
use nix::{sys::statvfs::statvfs, unistd::geteuid};

use crate::lock;

/// Memory is taken only for what is written.
const SIZE_BYTES: u64 = 4 << 30;
/// Mounts with each line of options that it reads, and answers with one line, which is empty if that worked.
/// The folder is given in the environment, as a process that names it is taken for a part of Siesta.
const HOLDER: &str =
    r#"while read -r options; do echo $(mount -t tmpfs -o "$options" siesta "$FOLDER" 2>&1 || echo "[$?]"); done"#;

pub struct Disk {
    /// Keeps the namespace, and the right to mount in it, for as long as its input stays open.
    holder: Mutex<Child>,
    folder: PathBuf,
}

impl Disk {
    pub fn mount(folder: &Path) -> Result<Self> {
        std::fs::create_dir(folder).with_context(|| format!("making {} for a disk", folder.display()))?;
        let mut unshare = Command::new("unshare");
        if !geteuid().is_root() {
            unshare.args(["--map-current-user", "--keep-caps"]);
        }
        unshare.args(["--mount", "sh", "-c", HOLDER]).env("FOLDER", folder);
        let holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let holder = holder.context("running `unshare`, which is part of util-linux")?;
        let disk = Self { holder: Mutex::new(holder), folder: folder.into() };
        disk.set_options(&format!("size={SIZE_BYTES},mode=700"))
            .context("a disk that can be filled needs root, or a user who may make user namespaces")?;
        Ok(disk)
    }

    /// Where processes that were not started by `command` find its files.
    pub fn seen_from_outside(&self) -> PathBuf {
        format!("/proc/{}/root{}", lock(&self.holder).id(), self.folder.display()).into()
    }

    /// Runs a program, named by its absolute path, where it sees the disk. Its working folder is `/`.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--mount", "--target", &lock(&self.holder).id().to_string()]);
        if !geteuid().is_root() {
            command.args(["--user", "--preserve-credentials"]);
        }
        command.arg(program);
        command
    }

    /// Shrinks the disk to what it holds, which takes no time however large it is.
    pub fn fill(&self) -> Result<()> {
        let mut outcome = Ok(());
        // The kernel refuses if more has been written since the disk was measured.
        for _ in 0..100 {
            let disk = statvfs(&self.seen_from_outside())?;
            let used_bytes = (disk.blocks() - disk.blocks_free()) * disk.fragment_size();
            // A size of 0 would mean no limit.
            outcome = self.set_options(&format!("remount,size={}", used_bytes.max(1)));
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    pub fn free(&self) -> Result<()> {
        self.set_options(&format!("remount,size={SIZE_BYTES}"))
    }

    fn set_options(&self, options: &str) -> Result<()> {
        let mut holder = lock(&self.holder);
        writeln!(holder.stdin.as_mut().context("the disk's holder has no input")?, "{options}")?;
        let mut answer = String::new();
        BufReader::new(holder.stdout.as_mut().context("the disk's holder has no output")?).read_line(&mut answer)?;
        ensure!(!answer.is_empty(), "the process that holds the disk has ended");
        ensure!(answer == "\n", "mounting with {options} failed: {}", answer.trim());
        Ok(())
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        let _ = lock(&self.holder).wait();
    }
}
