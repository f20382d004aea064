//! `siesta e2b-template`: builds the template that sandboxes at E2B start from.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use siesta_sandbox::SandboxError;
use siesta_sandbox_e2b::template::{self, Plan};

use crate::{client::plain, platform, settings::sandboxes::e2b_account};

/// ELF's magic number, and its machine field for x86-64.
const ELF: &[u8] = b"\x7fELF";
const X86_64: &[u8] = &[0x3e, 0];

#[derive(clap::Args)]
pub struct Template {
    #[arg(long, default_value = "siesta")]
    name: String,
    /// A Linux x86-64 build of this version of Siesta. Left out, this program
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// It needs apt-get, and a C library as new as the program's
    #[arg(long, default_value = "debian:trixie-slim")]
    image: String,
    #[arg(long, default_value_t = 2)]
    cpus: u32,
    #[arg(long, default_value_t = 4096)]
    memory_mb: u32,
}

pub async fn build_template(Template { name, program, image, cpus, memory_mb }: Template) -> Result<()> {
    siesta_agent::models::use_ring_for_tls();
    let account = e2b_account()?;
    let path = program.map_or_else(platform::own_binary, Ok)?;
    let program = std::fs::read(&path).with_context(|| format!("{} cannot be read", path.display()))?;
    ensure!(
        program.starts_with(ELF) && program.get(18..20) == Some(X86_64),
        "E2B runs Linux on x86-64, and {} is not built for that. Name a build that is with --program",
        path.display()
    );
    let plan = Plan { name: name.clone(), image, program, cpus, memory_mb };
    template::build(account, plan, |line| eprintln!("{}", plain(line))).await.map_err(|error| match error {
        SandboxError::Unreachable(why) => anyhow!(why),
        SandboxError::NoRoom => anyhow!("E2B takes no more builds just now"),
        _ => anyhow!("E2B does not know that route. Check E2B_API_URL"),
    })?;
    println!("The template is ready. Start Siesta with SIESTA_E2B_TEMPLATE={name}");
    Ok(())
}
