//! What every call passes before the service sees it: authentication, and bounds on its cost.

use std::sync::Arc;
use std::time::Duration;

use fbs_proto::v1::fbs_service_server::FbsServiceServer;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::AUTHORIZATION;
use hyper::service::Service as _;
use hyper::{HeaderMap, Request, Response};
use hyper_util::service::TowerToHyperService;
use tokio::time::{Instant, timeout};
use tonic::body::Body;
use tonic::service::Routes;
use tonic::{Code, Status};
use tonic_health::pb::health_server::{Health, HealthServer};

use super::connections::{Connection, MAX_HEALTH_CALLS};
use crate::failure::Failure;
use crate::limits::{Bound, MAX_MESSAGE_BYTES, Resource};
use crate::service::Service;
use crate::state::State;
use crate::tenant::Tenant;

/// Who makes a call, and how long they wait for it.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) tenant: Tenant,
    pub(crate) deadline: Option<Instant>,
}

#[derive(Clone)]
pub(crate) struct Gate {
    pub(super) state: Arc<State>,
    routes: TowerToHyperService<Routes>,
}

impl Gate {
    pub(crate) fn new(state: Arc<State>, health: HealthServer<impl Health>) -> Self {
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(fbs_proto::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let built_in = "the descriptors are built into the program";
        let service = FbsServiceServer::new(Service(Arc::clone(&state)));
        let routes = Routes::new(service.max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(health.max_decoding_message_size(MAX_SINGLE_REQUEST_BYTES))
            .add_service(reflection().build_v1().expect(built_in).max_decoding_message_size(MAX_SINGLE_REQUEST_BYTES))
            .add_service(
                reflection().build_v1alpha().expect(built_in).max_decoding_message_size(MAX_SINGLE_REQUEST_BYTES),
            );
        Self { state, routes: TowerToHyperService::new(routes.prepare()) }
    }

    pub(super) async fn pass(self, connection: Arc<Connection>, request: Request<Incoming>) -> Response<Body> {
        let answer = self.try_pass(&connection, request).await;
        answer.unwrap_or_else(|failure| self.state.report("any", &failure).into_http())
    }

    async fn try_pass(
        &self,
        connection: &Arc<Connection>,
        mut request: Request<Incoming>,
    ) -> Result<Response<Body>, Failure> {
        if request.uri().path().starts_with("/grpc.health.v1.Health/") {
            let bound = Bound::fixed("health calls on a connection", MAX_HEALTH_CALLS as u64);
            let place = Arc::clone(&connection.health_calls).try_acquire_owned();
            let place = place.map_err(|_| Failure::Busy { bound, retry_after: Duration::from_secs(1) })?;
            return Ok(holding(self.route(request).await?, place));
        }
        let tenant = self.authenticate(request.headers())?;
        let mut ticket = self.state.admission.ticket(&tenant);
        ticket.take(Resource::Calls, 1)?;
        let places = (ticket, connection.begin_call(), self.state.work.token());
        let deadline = timeout_of(request.headers()).and_then(|timeout| Instant::now().checked_add(timeout));
        request.extensions_mut().insert(Caller { tenant, deadline });
        Ok(holding(self.route(request).await?, places))
    }

    fn authenticate(&self, headers: &HeaderMap) -> Result<Tenant, Failure> {
        let Some(tokens) = self.state.credentials.tokens() else {
            return Ok(Tenant::default());
        };
        let header = headers.get(AUTHORIZATION).ok_or(Failure::Unauthenticated("the call has none"))?;
        let token = match header.as_bytes().split_at_checked(BEARER.len()) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case(BEARER) => token.trim_ascii(),
            _ => return Err(Failure::Unauthenticated("the call's `authorization` is not `Bearer TOKEN`")),
        };
        tokens.tenant_of(token).ok_or(Failure::Unauthenticated("the call's is unknown or revoked"))
    }

    /// Tonic would wait for a single request for ever, and call a malformed one an internal error.
    async fn route(&self, request: Request<Incoming>) -> Result<Response<Body>, Failure> {
        let (parts, body) = request.into_parts();
        let is_stream = CLIENT_STREAMS.iter().any(|method| parts.uri.path().ends_with(method));
        let body = if is_stream { Body::new(body) } else { self.read_whole(body).await? };
        let Ok(response) = self.routes.call(Request::from_parts(parts, body)).await;
        let unexplained = Status::from_header_map(response.headers()).filter(|status| status.details().is_empty());
        match unexplained {
            Some(status) if status.code() == Code::Internal => Err(Failure::Malformed(status.message().to_owned())),
            Some(status) if status.code() == Code::OutOfRange => {
                Err(Failure::MessageTooLarge(MAX_SINGLE_REQUEST_BYTES))
            }
            _ => Ok(response),
        }
    }

    async fn read_whole(&self, body: Incoming) -> Result<Body, Failure> {
        let limit = self.state.config.limits.stall_timeout;
        match timeout(limit, Limited::new(body, MAX_SINGLE_REQUEST_BYTES).collect()).await {
            Ok(Ok(whole)) => Ok(Body::new(Full::new(whole.to_bytes()))),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Failure::MessageTooLarge(MAX_SINGLE_REQUEST_BYTES)),
            Ok(Err(error)) => Err(Failure::Incomplete(format!("with an error: {error}"))),
            Err(_) => Err(Failure::Stalled { what: "did not finish its request", limit }),
        }
    }
}

/// Keeps `places` until the last of the reply is sent.
fn holding(response: Response<Body>, places: impl Send + 'static) -> Response<Body> {
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _ = &places;
            frame
        }))
    })
}

/// gRPC writes a timeout as up to eight digits and a unit.
fn timeout_of(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}

const BEARER: &[u8] = b"Bearer ";
const CLIENT_STREAMS: [&str; 4] = ["/UploadKey", "/Evaluate", "/SubmitJob", "/ServerReflectionInfo"];
/// A request that is not a stream only names something.
const MAX_SINGLE_REQUEST_BYTES: usize = 16 << 10;
