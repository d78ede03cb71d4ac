//! Runs the binary in a scratch folder, away from the user's own keys and settings.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

/// A working folder that is also the home and temporary folder. Keys are in `keys`.
pub struct User {
    folder: TempDir,
    pub server: Option<String>,
}

impl User {
    pub fn new() -> Self {
        Self { folder: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), server: None }
    }

    /// A user with a copy of the one key that this test binary makes.
    pub fn with_keys() -> Self {
        static FILES: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
            let maker = User::new();
            maker.ok("keygen");
            let read = |name: String| (Path::new("keys").join(&name), fs::read(maker.path("keys").join(name)).unwrap());
            maker.list("keys").into_iter().map(read).collect()
        });
        let user = Self::new();
        fs::create_dir(user.path("keys")).unwrap();
        for (name, bytes) in FILES.iter() {
            fs::write(user.path(name), bytes).unwrap();
        }
        user
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn evaluation_key_file(&self) -> String {
        self.key_file(".eval")
    }

    pub fn key_file(&self, ending: &str) -> String {
        let name = self.list("keys").into_iter().find(|name| name.ends_with(ending));
        format!("keys/{}", name.unwrap())
    }

    /// The arguments are parted by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fbs"));
        command.args(arguments.split(' '));
        self.confined(command)
    }

    /// A bash script that finds `fbs` on its path, and stops at the first failure.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_fbs")).parent().unwrap();
        let mut command = self.confined(Command::new("bash"));
        command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        command.args(["-euo", "pipefail", "-c", script]);
        command
    }

    fn confined(&self, mut command: Command) -> Command {
        let folder = self.folder.path();
        command.current_dir(folder).env_clear();
        command.env("HOME", folder).env("TMPDIR", folder).env("FBS_KEYS", "keys");
        command.envs(self.server.iter().map(|url| ("FBS_SERVER", url)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The output of a command that succeeds, its lines joined by spaces.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        succeeded(self.command(arguments).output().unwrap())
    }

    #[track_caller]
    pub fn piped(&self, input: &[u8], arguments: &str) -> String {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        succeeded(child.wait_with_output().unwrap())
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json"))).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, status: i32, arguments: &str, words: &[&str]) {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {message}");
        assert!(output.stdout.is_empty(), "{arguments}");
        for word in words {
            assert!(message.contains(word), "{arguments}: {message:?} lacks {word:?}");
        }
    }

    /// Starts `fbs serve`, and points this user's commands at it.
    pub fn serve(&mut self, flags: &str) -> Served {
        let arguments = format!("serve --listen 127.0.0.1:0 --store store {flags}");
        let mut served = Served(self.command(&arguments).stderr(Stdio::null()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(served.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        self.server = Some(line.trim_end().strip_prefix("listening on ").unwrap().to_owned());
        served
    }
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().collect::<Vec<_>>().join(" ")
}

/// A server process, killed on drop.
pub struct Served(pub Child);

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[cfg(unix)]
pub fn signal(name: &str, child: &Child) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}
