//! Keys, servers and raw calls for the tests.

use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use bytes::Bytes;
use fbs_client::{Ciphertext, Client, EvaluationKey, Method, Operation, Params, Program, SecretKey};
use fbs_proto::v1::fbs_service_client::FbsServiceClient;
use fbs_proto::v1::{self, ErrorReason, evaluate_request};
use fbs_server::{Config, Server};
use futures_util::{Stream, StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};
use tonic_types::StatusExt;

pub struct Keys {
    pub secret: SecretKey,
    pub evaluation: EvaluationKey,
}

pub static KEYS: LazyLock<Keys> = LazyLock::new(|| Keys::new(Params::DEFAULT));
pub static BLOCK_KEYS: LazyLock<Keys> = LazyLock::new(|| Keys::new(Params::by_name("block").unwrap()));

impl Keys {
    fn new(params: &'static Params) -> Self {
        let secret = SecretKey::generate(params);
        let evaluation = secret.evaluation_key(|_, _| {});
        Self { secret, evaluation }
    }

    pub fn encrypt(&self, ty: &str, values: &[i128]) -> Ciphertext {
        self.secret.encrypt(ty.parse().unwrap(), values).unwrap()
    }

    /// Encrypts, evaluates and decrypts.
    pub async fn run(&self, client: &Client, program: &Program, ty: &str, operands: &[&[i128]]) -> Vec<i128> {
        let inputs: Vec<_> = operands.iter().map(|values| self.encrypt(ty, values)).collect();
        let evaluation = client.evaluate(program, &inputs).await.unwrap();
        self.secret.decrypt(&evaluation.outputs[0]).unwrap()
    }

    pub async fn assert_served_by(&self, client: &Client) {
        assert_eq!(self.run(client, &auto(Operation::Relu), "i4", &[&[-3, 5]]).await, [0, 5]);
    }
}

pub fn auto(operation: Operation) -> Program {
    Program::step(operation, Method::Auto)
}

/// A server that has both keys. It has its own runtime, as each test's ends with that test.
pub static SHARED_URL: LazyLock<String> = LazyLock::new(|| {
    let (sender, url) = mpsc::channel();
    std::thread::spawn(move || {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (server, client) = own_server(|_| {}).await;
            client.upload_key(&KEYS.evaluation).await.unwrap();
            client.upload_key(&BLOCK_KEYS.evaluation).await.unwrap();
            sender.send(server.url()).unwrap();
            std::future::pending::<()>().await;
        });
    });
    url.recv().unwrap()
});

pub async fn shared_client() -> Client {
    Client::connect(&SHARED_URL).await.unwrap()
}

/// A server with no keys, for a test that changes its settings or its state.
pub async fn own_server(configure: impl FnOnce(&mut Config)) -> (Server, Client) {
    // Making a key blocks the test's one thread, so it must come before any call is in flight.
    LazyLock::force(&KEYS);
    LazyLock::force(&BLOCK_KEYS);
    let mut config = Config::default();
    config.workers = 2;
    config.metrics_listen = Some(config.listen);
    configure(&mut config);
    let server = Server::start(config).await.unwrap();
    let client = Client::builder(&server.url()).retries(0).connect().await.unwrap();
    (server, client)
}

pub async fn channel(url: &str) -> Channel {
    Endpoint::from_shared(url.to_owned()).unwrap().connect().await.unwrap()
}

pub async fn raw_client(url: &str) -> FbsServiceClient<Channel> {
    FbsServiceClient::new(channel(url).await)
}

/// A well-formed request, for a test to spoil.
#[derive(Clone)]
pub struct RawJob {
    pub header: v1::EvaluateHeader,
    pub chunks: Vec<v1::VectorChunk>,
}

impl RawJob {
    pub fn new(operation: Operation, inputs: &[Ciphertext]) -> Self {
        let chunks = inputs.iter().zip(0..).flat_map(|(input, vector)| {
            input
                .chunks()
                .iter()
                .map(move |chunk| v1::VectorChunk { vector, data: Bytes::copy_from_slice(chunk.as_bytes()) })
        });
        Self {
            header: v1::EvaluateHeader {
                key: Some(v1::KeyRef::new(inputs[0].key_id(), inputs[0].params())),
                program: Some((&auto(operation)).into()),
                inputs: inputs.iter().map(Into::into).collect(),
            },
            chunks: chunks.collect(),
        }
    }

    pub fn step(&mut self) -> &mut v1::Step {
        let program = self.header.program.as_mut().unwrap();
        let Some(v1::program::Kind::Step(step)) = &mut program.kind else { panic!("not a named operation") };
        step
    }

    pub fn messages(self) -> Vec<v1::EvaluateRequest> {
        let chunks = self.chunks.into_iter().map(evaluate_request::Part::Chunk);
        let parts = [evaluate_request::Part::Header(self.header)].into_iter().chain(chunks);
        parts.map(|part| v1::EvaluateRequest { part: Some(part) }).collect()
    }

    /// The header, and then neither inputs nor an end.
    pub fn header_only(self) -> impl Stream<Item = v1::EvaluateRequest> {
        stream::iter(self.messages()).take(1).chain(stream::pending())
    }
}

/// The status that a job ends with, which must be an error.
pub async fn refusal_of(url: &str, messages: impl Stream<Item = v1::EvaluateRequest> + Send + 'static) -> Status {
    let mut replies = raw_client(url).await.evaluate(messages).await.unwrap().into_inner();
    loop {
        match replies.message().await {
            Ok(reply) => assert!(reply.is_some(), "the job succeeded"),
            Err(status) => return status,
        }
    }
}

#[track_caller]
pub fn assert_status(status: &Status, code: Code, reason: ErrorReason, words: &str) {
    let found = status.get_details_error_info().map(|info| info.reason);
    assert_eq!((status.code(), found.as_deref()), (code, Some(reason.as_str_name())), "{status}");
    assert!(status.message().contains(words), "{:?} lacks {words:?}", status.message());
}

pub async fn metric(server: &Server, series: &str) -> f64 {
    let mut socket = tokio::net::TcpStream::connect(server.metrics_address().unwrap()).await.unwrap();
    socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await.unwrap();
    let mut page = String::new();
    socket.read_to_string(&mut page).await.unwrap();
    assert!(page.ends_with("# EOF\n"), "{page}");
    let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value.map_or(f64::NAN, |value| value.parse().unwrap())
}

/// Waits for what the server does on its own. The bound only keeps a failure from hanging.
pub async fn await_metric(server: &Server, series: &str, expected: f64) {
    for _ in 0..6000 {
        if metric(server, series).await == expected {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("{series} never became {expected}");
}
