//! An `fbs serve` process on this machine. The benchmark uses it too.

use std::{
    error::Error,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

/// It is killed on drop.
pub struct Server {
    pub process: Child,
    pub url: String,
}

impl Server {
    pub fn start(binary: &str, store: &Path, workers: usize) -> Result<Self, Box<dyn Error>> {
        let mut command = Command::new(binary);
        command.env_clear().args(["serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]);
        command.args(["--workers", &workers.to_string(), "--store"]).arg(store);
        let process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let process = process.map_err(|error| format!("cannot run {binary}: {error}"))?;
        let (mut server, mut line) = (Self { process, url: String::new() }, String::new());
        BufReader::new(server.process.stdout.as_mut().ok_or("no output")?).read_line(&mut line)?;
        server.url = line.trim().strip_prefix("listening on ").ok_or("the server did not start")?.into();
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
