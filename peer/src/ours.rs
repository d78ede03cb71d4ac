//! Our side: the `fbs` command against `fbs serve`.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{
    Result,
    case::{Case, Inputs, Run},
};

/// One build and parameter set, with a server of one worker and a server of two.
pub struct Fbs {
    pub label: &'static str,
    binary: String,
    params: &'static str,
    servers: [Server; 2],
    folder: TempDir,
}

impl Fbs {
    pub fn start(label: &'static str, binary: &str, params: &'static str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let servers = [Server::start(binary, folder.path(), 1)?, Server::start(binary, folder.path(), 2)?];
        Ok(Self { label, binary: binary.into(), params, servers, folder })
    }

    /// The server's own time, from the job's start to its packed result.
    pub fn run(&self, case: &Case, inputs: &Inputs) -> Result<Run> {
        self.run_by(self.params, "auto", case, inputs)
    }

    pub fn run_by(&self, params: &str, method: &str, case: &Case, inputs: &Inputs) -> Result<Run> {
        let joined = |values: &[i64], separator| values.iter().map(i64::to_string).collect::<Vec<_>>().join(separator);
        let mut command = Command::new(&self.binary);
        command.args([case.command(), "--json", "--type", &case.ty(), "--params", params, "--method", method]);
        command.args(["--server", &self.servers[case.threads - 1].url, "--keys"]).arg(self.folder.path().join("keys"));
        if let Some(table) = &inputs.table {
            let path = self.folder.path().join("table");
            fs::write(&path, joined(table, "\n"))?;
            command.args(["--out-type", &format!("u{}", case.out_bits()), "--table"]).arg(path);
        }
        let output = command.args(inputs.operands.iter().map(|values| joined(values, ","))).output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        let reply: Value = serde_json::from_slice(&output.stdout)?;
        assert_eq!(reply["outputs"][0], Value::from(case.expected(inputs)), "fbs is wrong on {}", case.name());
        let (ms, rotations) = (reply["stats"]["compute_ms"].as_f64(), reply["stats"]["rotations"].as_u64());
        Ok(Run { ms: ms.ok_or("no compute_ms")?, rotations: rotations.ok_or("no rotations")? })
    }
}

struct Server {
    process: Child,
    url: String,
}

impl Server {
    fn start(binary: &str, folder: &Path, workers: usize) -> Result<Self> {
        let mut command = Command::new(binary);
        command.args(["serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]);
        command.args(["--workers", &workers.to_string(), "--store"]).arg(folder.join(format!("store-{workers}")));
        let mut server =
            Self { process: command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?, url: String::new() };
        let mut line = String::new();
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
