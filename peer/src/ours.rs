//! Our side: the `fbs` command against `fbs serve`.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Result,
    case::{Case, Inputs, Run},
    programs::Job,
    server::Server,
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
        let start = |workers| Server::start(binary, &folder.path().join(format!("store-{workers}")), workers);
        let servers = [start(1)?, start(2)?];
        Ok(Self { label, binary: binary.into(), params, servers, folder })
    }

    /// The server's own time, from the job's start to its packed result.
    pub fn run(&self, case: &Case, inputs: &Inputs) -> Result<Run> {
        self.run_by(self.params, "auto", case, inputs)
    }

    pub fn run_by(&self, params: &str, method: &str, case: &Case, inputs: &Inputs) -> Result<Run> {
        let mut command = self.command(case.command(), params, case.threads);
        command.args(["--type", &case.ty(), "--method", method]);
        if let Some(table) = &inputs.table {
            let path = self.folder.path().join("table");
            fs::write(&path, joined(table, "\n"))?;
            command.args(["--out-type", &format!("u{}", case.out_bits()), "--table"]).arg(path);
        }
        command.args(inputs.operands.iter().map(|values| joined(values, ",")));
        checked(command, &case.name(), json!([case.expected(inputs)]))
    }

    /// On one worker.
    pub fn eval(&self, job: &Job) -> Result<Run> {
        let mut command = self.command("eval", self.params, 1);
        command.arg(job.text);
        for (name, values) in &job.inputs {
            command.args(["--input", &format!("{name}={}", joined(values, ","))]);
        }
        command.args(job.constant.iter().flat_map(|(name, value)| ["--const".into(), format!("{name}={value}")]));
        checked(command, job.text, job.expected.iter().map(|value| json!([value])).collect())
    }

    fn command(&self, name: &str, params: &str, workers: usize) -> Command {
        let mut command = Command::new(&self.binary);
        command.args([name, "--json", "--params", params, "--server", &self.servers[workers - 1].url]);
        command.arg("--keys").arg(self.folder.path().join("keys"));
        command
    }
}

fn checked(mut command: Command, what: &str, expected: Value) -> Result<Run> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let reply: Value = serde_json::from_slice(&output.stdout)?;
    assert_eq!(reply["outputs"], expected, "fbs is wrong on {what}");
    let (ms, rotations) = (reply["stats"]["compute_ms"].as_f64(), reply["stats"]["rotations"].as_u64());
    Ok(Run { ms: ms.ok_or("no compute_ms")?, rotations: rotations.ok_or("no rotations")? })
}

fn joined(values: &[i64], separator: &str) -> String {
    values.iter().map(i64::to_string).collect::<Vec<_>>().join(separator)
}
