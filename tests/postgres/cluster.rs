//! A real PostgreSQL server in a temporary folder, for the engine's tests and the whole product's.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

/// The server refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;

/// Stops the server and removes its folder once its input closes, which happens however the tests end.
const JANITOR: &str = r#"trap '' INT TERM HUP; read -r _; "$0" stop -D "$1/data" -m immediate; rm -rf "$1""#;

pub struct Cluster {
    /// It holds the socket, the log and `data`.
    pub folder: PathBuf,
    port: u16,
    databases: AtomicUsize,
    janitor: Child,
}

/// One of the server's programs: from `PATH`, or from where Debian or Homebrew puts them.
fn program(name: &str) -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let parents = ["/usr/lib/postgresql", "/opt/homebrew/opt", "/usr/local/opt"];
    let installed = parents.into_iter().filter_map(|parent| fs::read_dir(parent).ok()).flatten();
    let mut folders = installed.map(|entry| entry.unwrap().path().join("bin")).chain(std::env::split_paths(&path));
    let folder = folders.find(|folder| folder.join("postgres").exists() && folder.join("initdb").exists());
    assert!(folder.is_some(), "PostgreSQL is not installed; run `scripts/setup tests`");
    unprivileged(folder.unwrap().join(name))
}

fn unprivileged(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C").current_dir("/");
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn hand_over(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    if rustix::process::geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

impl Cluster {
    /// A server on a Unix socket alone, with these further settings.
    pub fn new(settings: &str) -> Self {
        Self::with_files(5432, settings, &[])
    }

    /// The files go into its data folder.
    pub fn with_files(port: u16, settings: &str, files: &[(&str, &[u8])]) -> Self {
        // A socket's path must be short, and `nobody` must be able to reach it.
        let folder = tempfile::Builder::new().prefix("aura-postgres").tempdir_in("/tmp").unwrap().keep();
        hand_over(&folder, 0o700);
        let mut janitor = unprivileged("/bin/sh");
        janitor.args(["-c", JANITOR]).arg(program("pg_ctl").get_program()).arg(&folder).process_group(0);
        let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let (data, cluster) = (folder.join("data"), Self { folder, port, databases: AtomicUsize::new(0), janitor });
        cluster.run(program("initdb").args(["--no-sync", "--auth=trust", "--username=aura"]).arg(&data));
        for (name, contents) in files {
            fs::write(data.join(name), contents).unwrap();
            hand_over(&data.join(name), 0o600);
        }
        let mut file = fs::File::options().append(true).open(data.join("postgresql.conf")).unwrap();
        let sockets = cluster.folder.display();
        writeln!(file, "listen_addresses = ''\nport = {port}\nunix_socket_directories = '{sockets}'").unwrap();
        writeln!(file, "max_connections = 300\nshared_buffers = 32MB\n{settings}").unwrap();
        cluster.start();
        cluster
    }

    pub fn start(&self) {
        self.run(self.control("start").arg("--log").arg(self.folder.join("log")));
    }

    /// Ends the server without a checkpoint, so that it must recover from its log.
    pub fn crash(&self) {
        self.run(self.control("stop").arg("--mode=immediate"));
    }

    /// Makes an empty database, and gives its URL.
    pub fn database(&self) -> String {
        let name = format!("store_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql(&self.url("postgres"), &format!("CREATE DATABASE {name}"));
        self.url(&name)
    }

    /// What `psql` prints.
    pub fn sql(&self, url: &str, sql: &str) -> String {
        self.run(program("psql").args(["-XAtq", "--dbname", url, "--command", sql]))
    }

    /// The database, as statements that [`Self::sql`] can run.
    #[allow(dead_code, reason = "only one of the test binaries that include this file dumps")]
    pub fn dump(&self, url: &str) -> String {
        let dump = self.run(program("pg_dump").args(["--inserts", "--no-owner", "--dbname", url]));
        let statements = dump.lines().filter(|line| !line.is_empty() && !line.starts_with(['\\', '-']));
        statements.map(|line| format!("{line}\n")).collect()
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://aura@/{database}?host={}&port={}", self.folder.display(), self.port)
    }

    fn control(&self, action: &str) -> Command {
        let mut command = program("pg_ctl");
        command.args([action, "--wait", "--timeout=300", "--pgdata"]).arg(self.folder.join("data"));
        command
    }

    fn run(&self, command: &mut Command) -> String {
        let output = command.output().unwrap();
        let log = || fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        assert!(output.status.success(), "{command:?}: {}{}", String::from_utf8_lossy(&output.stderr), log());
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its input first.
        _ = self.janitor.wait();
    }
}
