//! An S3 server and a NATS server on loopback, each with a password.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use crate::fixture::*;

pub struct Cluster {
    pub s3: Option<Process>,
    pub nats: Option<Process>,
    ports: [u16; 2],
    has_tls: bool,
    pub site: Site,
}

impl Cluster {
    pub async fn start(has_tls: bool) -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let (mut site, ports) = (Site::new(), listeners.map(|listener| listener.local_addr().unwrap().port()));
        fs::create_dir_all(site.path("s3/bucket")).unwrap();
        site.variables = vec![
            ("FBS_WORKERS", "1".into()),
            ("FBS_STORE", "s3://bucket/some/prefix".into()),
            ("AWS_ENDPOINT_URL", format!("{}://127.0.0.1:{}", if has_tls { "https" } else { "http" }, ports[0])),
            ("AWS_ACCESS_KEY_ID", "tester".into()),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD.into()),
            ("FBS_QUEUE", format!("nats://tester:{PASSWORD}@127.0.0.1:{}", ports[1])),
        ];
        fs::create_dir(site.path("certs")).unwrap();
        if has_tls {
            let authority = Authority::new();
            fs::write(site.path("ca"), authority.pem()).unwrap();
            authority.issue_to(site.path("certs/public.crt"), site.path("certs/private.key"));
            authority.issue_to(site.path("client-cert"), site.path("client-key"));
        }
        let mut cluster = Self { s3: None, nats: None, ports, has_tls, site };
        cluster.start_nats().await;
        cluster.start_s3().await;
        cluster
    }

    pub async fn start_s3(&mut self) {
        let arguments = format!("server s3 --address 127.0.0.1:{} --certs-dir certs", self.ports[0]);
        let variables = [
            ("MINIO_ROOT_USER", "tester"),
            ("MINIO_ROOT_PASSWORD", PASSWORD),
            ("MINIO_BROWSER", "off"),
            ("MINIO_UPDATE", "off"),
        ];
        self.s3 = Some(self.spawn("minio", &arguments, &variables));
        // It listens before it serves.
        let said = || fs::read_to_string(self.site.path("minio.log")).unwrap();
        eventually("minio is up", async || said().contains("API:")).await;
    }

    pub async fn start_nats(&mut self) {
        let port = self.ports[1];
        let tls = " --tlsverify --tlscert certs/public.crt --tlskey certs/private.key --tlscacert ca";
        let arguments = format!("-js -sd nats -a 127.0.0.1 -p {port} --user tester --pass {PASSWORD}");
        self.nats = Some(self.spawn("nats-server", &(arguments + if self.has_tls { tls } else { "" }), &[]));
        eventually("nats-server is up", async || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
    }

    pub fn queue_url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.ports[1])
    }

    fn spawn(&self, program: &str, arguments: &str, variables: &[(&str, &str)]) -> Process {
        let log = fs::File::create(self.site.path(format!("{program}.log"))).unwrap();
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(self.site.path("")).env("HOME", self.site.path(""));
        command.envs(variables.iter().copied()).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Process(command.spawn().unwrap_or_else(|error| panic!("this test needs `{program}` on the path: {error}")))
    }
}

pub const PASSWORD: &str = "correct-horse";
