//! Everything that a sandbox can see, as one bubblewrap command.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use siesta_guest::PROXY_PORT;
use siesta_sandbox::{
    CLEAN_ROOM_MARKER, MISSED_HOSTS, Scratch, WORKSPACE,
    app::{LIVE_MARKER, SMTP_PORT},
    browser,
};

use crate::{
    Config, Overlay, disk,
    folder::{Folder, PROXY_SOCKET},
};

pub const PROXY_SOCKET_INSIDE: &str = "/siesta/proxy.sock";

const PACKAGE_CACHE: &str = "/siesta/package-cache";
const SYSTEM_FOLDERS: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/// What programs need of the host's configuration to link, trust certificates and draw text.
const SYSTEM_FILES: &[&str] = &[
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/chromium",
    "/etc/chromium.d",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/pki/ca-trust/extracted",
    "/etc/pki/tls/certs",
    "/etc/ssl/certs",
    "/var/cache/fontconfig",
];

impl Overlay {
    /// Tries a mount in `scratch`, which must be on the file system that sandboxes will use.
    pub fn detect(bubblewrap: &Path, scratch: &Path) -> Self {
        let [lower, upper, work] = ["lower", "upper", "work"].map(|name| scratch.join(name));
        let prepared = [&lower, &upper, &work].iter().try_for_each(fs::create_dir_all).is_ok();
        let mut trial = isolated(bubblewrap);
        trial.arg("--overlay-src").arg(lower).arg("--overlay").args([upper, work]).arg(WORKSPACE);
        trial.args(["--chdir", WORKSPACE, "/bin/sh", "-c", "mkdir made"]).stderr(Stdio::null());
        let mounted = prepared && trial.status().is_ok_and(|status| status.success());
        let _ = disk::remove(scratch);
        if mounted { Self::Mount } else { Self::Copy }
    }
}

/// Whether this user may make a sandbox at all. The error is bubblewrap's own.
pub fn check_namespaces(bubblewrap: &Path) -> Result<(), String> {
    let output = isolated(bubblewrap).args(["/bin/sh", "-c", ":"]).output().map_err(|error| error.to_string())?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()) }
}

/// New namespaces that hold only the system's programs, read-only.
fn isolated(bubblewrap: &Path) -> Command {
    let mut command = Command::new(bubblewrap);
    command.env_clear().args(["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]);
    command.args(["--die-with-parent", "--new-session", "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]);
    for folder in SYSTEM_FOLDERS {
        match fs::read_link(folder) {
            Ok(target) => command.arg("--symlink").arg(target).arg(folder),
            Err(_) => command.args(["--ro-bind-try", folder, folder]),
        };
    }
    command
}

pub fn command(config: &Config, folder: &Folder) -> Command {
    let mut command = isolated(&config.bubblewrap);
    let mut mount = |how: &str, outside: &Path, inside: &Path| {
        command.arg(how).arg(outside).arg(inside);
    };
    SYSTEM_FILES.iter().map(Path::new).for_each(|path| mount("--ro-bind-try", path, path));
    folder.etc_files().for_each(|(name, path)| mount("--ro-bind", &path, &Path::new("/etc").join(name)));
    mount("--ro-bind", &config.node, "/opt/node".as_ref());
    mount("--ro-bind", &config.program, "/siesta/guest".as_ref());
    mount("--ro-bind", &folder.0.join(PROXY_SOCKET), PROXY_SOCKET_INSIDE.as_ref());
    mount("--bind", &folder.tmp(), "/tmp".as_ref());
    mount("--bind", &folder.home(), "/home/app".as_ref());
    mount("--ro-bind", &config.browser_programs, browser::FOLDER.as_ref());
    mount("--ro-bind", &folder.missed_hosts(), MISSED_HOSTS.as_ref());
    if let Some(cache) = &config.package_cache {
        mount("--bind", cache, PACKAGE_CACHE.as_ref());
    }
    if let Some(certificates) = &config.extra_certificates {
        mount("--ro-bind", certificates, "/siesta/certificates.pem".as_ref());
    }
    if let Some(browser) = config.chromium.as_deref().and_then(Path::parent).filter(|path| !path.starts_with("/usr")) {
        mount("--ro-bind", browser, browser);
    }
    for private in config.private.iter().filter(|path| path.starts_with("/usr")) {
        command.args(["--size", "4096", "--tmpfs"]).arg(private);
    }
    match config.overlay {
        Overlay::Mount => (command.arg("--overlay-src").arg(&config.installed_template))
            .arg("--overlay")
            .args([folder.workspace(), folder.overlay_scratch()]),
        Overlay::Copy => command.arg("--bind").arg(folder.workspace()),
    }
    .arg(WORKSPACE);
    // Memory that no process holds would escape the watchdog, so every tmpfs is small or read-only.
    command.args(["--size", "268435456", "--tmpfs", "/dev/shm", "--remount-ro", "/dev", "--remount-ro", "/"]);

    set_environment(&mut command, config);
    command.args(["--as-pid-1", "--chdir", WORKSPACE, "/siesta/guest", "sandbox-guest"]);
    command.args([config.max_processes, config.max_memory_bytes, config.max_disk_bytes].map(|limit| limit.to_string()));
    command
}

fn set_environment(command: &mut Command, config: &Config) {
    let own = format!("{}/bin", browser::FOLDER);
    let path = format!("/workspace/node_modules/.bin:{own}/first:/opt/node/bin:{own}:/usr/local/bin:/usr/bin:/bin");
    command.envs([
        ("PATH", path.as_str()),
        ("HOME", "/home/app"),
        ("LANG", "C.UTF-8"),
        ("NO_COLOR", "1"),
        ("npm_config_registry", config.npm_registry.as_str()),
        ("npm_config_audit", "false"),
        ("npm_config_fund", "false"),
        ("npm_config_update_notifier", "false"),
        // Otherwise a lock file would name this machine's registry, and install nowhere else.
        ("npm_config_omit_lockfile_registry_resolved", "true"),
    ]);
    // A tool that reports home would be refused, and the owner then asked for its host.
    command.envs(
        ["DO_NOT_TRACK", "NEXT_TELEMETRY_DISABLED", "ASTRO_TELEMETRY_DISABLED", "CHECKPOINT_DISABLE"]
            .map(|name| (name, "1")),
    );
    if config.package_cache.is_some() {
        command.env("PACKAGE_CACHE", PACKAGE_CACHE).env("npm_config_cache", format!("{PACKAGE_CACHE}/npm"));
    }
    if config.is_clean_room {
        command.env(CLEAN_ROOM_MARKER, "1");
    }
    if config.is_live {
        command.env(LIVE_MARKER, "1");
    } else {
        command.env("CI", "true");
        command.env("SMTP_URL", format!("smtp://127.0.0.1:{SMTP_PORT}")).env("MAIL_OUTBOX", Scratch::Outbox.path());
        command.env("TASK_TOKEN", uuid::Uuid::new_v4().simple().to_string());
    }
    let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
    command.envs(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, &proxy)));
    // A registry on the host's loopback is reached through the proxy like any other.
    let is_direct = |host: &&str| config.is_live || config.npm_registry.host_str() != Some(host);
    let direct: Vec<_> = ["localhost", "127.0.0.1"].into_iter().filter(is_direct).collect();
    command.envs(["NO_PROXY", "no_proxy"].map(|name| (name, direct.join(","))));
    if config.extra_certificates.is_some() {
        command.env("NODE_EXTRA_CA_CERTS", "/siesta/certificates.pem");
    }
    if let Some(chromium) = &config.chromium {
        command.env("CHROMIUM", chromium);
    }
    if config.is_browser_off {
        command.env(browser::TURNED_OFF, "1");
    }
}
