//! Server processes, and the key and jobs that the tests give them.
#![allow(dead_code, reason = "two test binaries share it")]

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use fbs_client::{
    Ciphertext, Client, ClientBuilder, EvaluationKey, JobInfo, JobState, Method, Operation, Params, Program, Reason,
    SecretKey,
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

pub static KEYS: LazyLock<Keys> = LazyLock::new(Keys::new);

pub struct Keys {
    pub secret: SecretKey,
    pub evaluation: EvaluationKey,
}

impl Keys {
    pub fn new() -> Self {
        let secret = SecretKey::generate(Params::DEFAULT);
        Self { evaluation: secret.evaluation_key(|_, _| {}), secret }
    }

    pub fn encrypt(&self, ty: &str, values: &[i128]) -> Ciphertext {
        self.secret.encrypt(ty.parse().unwrap(), values).unwrap()
    }

    /// A vector of `u8` plus one value, which can be cut into shards.
    pub fn add(&self, len: i128) -> Job<'_> {
        let values: Vec<_> = (0..len).map(|index| (index * 37 + len) % 256).collect();
        let inputs = vec![self.encrypt("u8", &values), self.encrypt("u8", &[99])];
        let expected = values.iter().map(|value| (value + 99) % 256).collect();
        Job { keys: self, program: Program::step(Operation::Add, Method::Auto), inputs, expected }
    }

    pub fn sort(&self, ty: &str, len: i128) -> Job<'_> {
        let mut expected: Vec<_> = (0..len).map(|index| index * 37 % 251).collect();
        let inputs = vec![self.encrypt(ty, &expected)];
        expected.sort_unstable();
        Job { keys: self, program: Program::step(Operation::Sort, Method::Auto), inputs, expected }
    }

    /// It would take many minutes.
    pub fn endless(&self) -> Job<'_> {
        self.sort("u16", 1024)
    }
}

pub struct Job<'a> {
    pub keys: &'a Keys,
    pub program: Program,
    pub inputs: Vec<Ciphertext>,
    pub expected: Vec<i128>,
}

impl Job<'_> {
    /// Runs it attached, and checks the answer.
    pub async fn run(&self, client: &Client) -> fbs_client::Result<()> {
        let outputs = client.evaluate(&self.program, &self.inputs).await?.outputs;
        assert_eq!(self.keys.secret.decrypt(&outputs[0]).unwrap(), self.expected);
        Ok(())
    }

    pub async fn submit(&self, client: &Client) -> fbs_client::Result<JobInfo> {
        Ok(client.submit(&self.program, &self.inputs).await?.job)
    }

    /// Waits for it, checks the answer, and gives the result's bytes.
    pub async fn check(&self, client: &Client, job: &JobInfo) -> Vec<u8> {
        let waited = tokio::time::timeout(PATIENCE, client.wait_job(job)).await.expect("the job never ended");
        let output = waited.unwrap().outputs.remove(0);
        assert_eq!(self.keys.secret.decrypt(&output).unwrap(), self.expected);
        output.to_bytes()
    }
}

/// A working folder, with nothing of the user's environment.
pub struct Site {
    folder: TempDir,
    pub variables: Vec<(&'static str, String)>,
}

impl Site {
    pub fn new() -> Self {
        // Making the key blocks the test's one thread, so it must come before any call is in flight.
        LazyLock::force(&KEYS);
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { folder, variables: vec![("FBS_STORE", "store".into()), ("FBS_WORKERS", "2".into())] }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `script` is for the shell, in which `$0` is the binary.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_fbs")]).current_dir(self.folder.path()).env_clear();
        command.envs(self.variables.iter().cloned()).stdin(Stdio::null());
        command
    }

    pub fn fbs(&self, arguments: &str) -> String {
        let output = self.shell(&format!("exec \"$0\" {arguments}")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn token(&self, tenant: &str) -> String {
        self.fbs(&format!("token create {tenant} --tokens tokens"))
    }

    pub fn serve(&self, flags: &str) -> Served {
        self.serve_after("", flags)
    }

    pub fn serve_after(&self, prelude: &str, flags: &str) -> Served {
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut command = self.shell(&format!("{prelude} exec \"$0\" serve --json --listen 127.0.0.1:0 {flags}"));
        let mut process = Process(command.stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let said: serde_json::Value = serde_json::from_str(&line).expect("the server did not start");
        let probes = said["metrics_url"].as_str().unwrap().split('/').nth(2).unwrap().to_owned();
        Served { process, url: said["url"].as_str().unwrap().to_owned(), probes }
    }

    /// Gives all that it said.
    #[track_caller]
    pub fn refuses_to_serve(&self, status: i32, flags: &str, words: &str) -> String {
        let mut command = self.shell(&format!("exec \"$0\" serve --metrics-listen 127.0.0.1:0 {flags}"));
        let mut process = Process(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let (mut printed, mut message) = (String::new(), String::new());
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut printed).unwrap();
        assert_eq!(printed, "", "{flags}");
        process.0.stderr.as_mut().unwrap().read_to_string(&mut message).unwrap();
        assert!(process.wait().code() == Some(status) && message.contains(words), "{flags}: {message}");
        message
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    /// The files under a folder, at any depth.
    pub fn files(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten().map(|entry| entry.path());
        entries.flat_map(|path| if path.is_dir() { self.files(path) } else { vec![path] }).collect()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("the servers' log ends:\n{}", lines[lines.len().saturating_sub(40)..].join("\n"));
        }
    }
}

/// Gets SIGKILL on drop.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, name: &str) {
        let sent = Command::new("/bin/sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status();
        assert!(sent.unwrap().success());
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.0.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Served {
    pub process: Process,
    pub url: String,
    probes: String,
}

impl Served {
    /// Of a client that hides no failure.
    pub fn builder(&self) -> ClientBuilder {
        Client::builder(&self.url).retries(0)
    }

    pub async fn client(&self) -> Client {
        self.builder().connect().await.unwrap()
    }

    pub async fn client_with_key(&self) -> Client {
        let client = self.client().await;
        client.upload_key(&KEYS.evaluation).await.unwrap();
        client
    }

    pub async fn tenant(&self, token: &str) -> Client {
        self.builder().token(token).connect().await.unwrap()
    }

    /// The whole reply of the metrics port.
    pub fn get(&self, path: &str) -> String {
        let (mut socket, mut reply) = (TcpStream::connect(&self.probes).unwrap(), String::new());
        socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        socket.read_to_string(&mut reply).unwrap();
        reply
    }

    /// NaN for a series that is not there.
    pub fn metric(&self, series: &str) -> f64 {
        let page = self.get("/metrics");
        let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.map_or(f64::NAN, |value| value.parse().unwrap())
    }

    pub async fn await_metric(&self, series: &str, value: f64) {
        eventually(&format!("{series} is {value}"), async || self.metric(series) == value).await;
    }

    /// The most resident memory that it has had.
    pub fn peak_bytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() << 10
    }
}

/// A certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for this machine, and its key.
    pub fn issue(&self) -> (String, String) {
        let (params, key) = (CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(), KeyPair::generate().unwrap());
        (params.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem())
    }

    pub fn issue_to(&self, cert: PathBuf, key: PathBuf) {
        let issued = self.issue();
        fs::write(cert, issued.0).unwrap();
        fs::write(key, issued.1).unwrap();
    }
}

/// Waits for what a server does on its own. The bound only keeps a failure from hanging.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(start.elapsed() < PATIENCE, "it never came true that {what}");
        tokio::time::sleep((start.elapsed() / 20).clamp(Duration::from_millis(5), Duration::from_millis(200))).await;
    }
}

pub async fn await_state(client: &Client, job: &JobInfo, state: JobState) -> JobInfo {
    eventually(&format!("the job is {state:?}"), async || client.job(job.id).await.unwrap().state == state).await;
    client.job(job.id).await.unwrap()
}

#[track_caller]
pub fn assert_refused<T>(result: fbs_client::Result<T>, reason: Reason, words: &str) {
    let error = result.err().expect("the call succeeded");
    assert!(error.reason() == Some(reason) && error.to_string().contains(words), "{error:?}");
}

const PATIENCE: Duration = Duration::from_secs(300);
