//! The calls of `fbs.v1.FbsService`.

use std::sync::Arc;

use fbs_core::Params;
use fbs_proto::v1;
use fbs_proto::v1::fbs_service_server::FbsService;
use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::{Request, Response, Status, Streaming};

use crate::attached;
use crate::detached::{self, JobName};
use crate::edge::{Caller, Inbound};
use crate::failure::Failure;
use crate::keys::{self, KeyName};
use crate::state::State;

pub(crate) struct Service(pub(crate) Arc<State>);

type Answer<T> = Result<Response<T>, Status>;

impl Service {
    async fn answer<T>(
        &self,
        name: &'static str,
        caller: &Caller,
        call: impl Future<Output = Result<T, Failure>>,
    ) -> Answer<T> {
        match self.0.supervise(caller.deadline, call).await {
            Ok(reply) => Ok(Response::new(reply)),
            // Asking before an upload is routine, so "no" is not counted as a failure.
            Err(absent @ Failure::UnknownKey { .. }) if name == "GetKey" => Err(absent.to_status()),
            Err(failure) => Err(self.0.report(name, &failure)),
        }
    }

    fn open_stream<T>(&self, request: Request<Streaming<T>>) -> (Caller, Inbound<T>) {
        let (caller, stream) = open(request);
        (caller, Inbound::new(stream, self.0.config.limits.stall_timeout))
    }
}

fn open<T>(request: Request<T>) -> (Caller, T) {
    let (_, mut extensions, message) = request.into_parts();
    (extensions.remove().expect("the gate names the caller of every call"), message)
}

#[tonic::async_trait]
impl FbsService for Service {
    type EvaluateStream = BoxStream<'static, attached::Reply>;
    type GetJobResultStream = BoxStream<'static, Result<v1::GetJobResultResponse, Status>>;

    async fn get_info(&self, request: Request<v1::GetInfoRequest>) -> Answer<v1::GetInfoResponse> {
        let config = &self.0.config;
        let loadable = Params::all().iter().filter(|params| self.0.cache.check_fits(params).is_ok());
        Ok(Response::new(v1::GetInfoResponse {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            simd: config.backend.to_string(),
            workers: config.workers as u32,
            parameter_sets: loadable.map(|&params| params.into()).collect(),
            limits: Some((&config.limits).into()),
            tenant: open(request).0.tenant.to_string(),
        }))
    }

    async fn upload_key(&self, request: Request<Streaming<v1::UploadKeyRequest>>) -> Answer<v1::UploadKeyResponse> {
        let (caller, messages) = self.open_stream(request);
        let call = async {
            let info = keys::upload(&self.0, &caller.tenant, messages).await?;
            Ok(v1::UploadKeyResponse { info: Some(info) })
        };
        self.answer("UploadKey", &caller, call).await
    }

    async fn get_key(&self, request: Request<v1::GetKeyRequest>) -> Answer<v1::GetKeyResponse> {
        let (caller, request) = open(request);
        let call = async {
            let name = KeyName::parse(&caller.tenant, request.key.as_ref())?;
            Ok(v1::GetKeyResponse { info: Some(self.0.keys.find(&name).await?.into()) })
        };
        self.answer("GetKey", &caller, call).await
    }

    async fn list_keys(&self, request: Request<v1::ListKeysRequest>) -> Answer<v1::ListKeysResponse> {
        let (caller, _) = open(request);
        let call = async {
            let keys = self.0.keys.list(&caller.tenant).await?.into_iter().map(Into::into).collect();
            Ok(v1::ListKeysResponse { keys })
        };
        self.answer("ListKeys", &caller, call).await
    }

    async fn delete_key(&self, request: Request<v1::DeleteKeyRequest>) -> Answer<v1::DeleteKeyResponse> {
        let (caller, request) = open(request);
        let call = async {
            let name = KeyName::parse(&caller.tenant, request.key.as_ref())?;
            let deleted = self.0.commit(|state| async move {
                state.keys.delete(&name).await?;
                state.cache.forget(&name);
                tracing::info!(tenant = %name.tenant, key = %name.id, params = name.params.name(), "key deleted");
                Ok(v1::DeleteKeyResponse {})
            });
            deleted.await
        };
        self.answer("DeleteKey", &caller, call).await
    }

    async fn evaluate(&self, request: Request<Streaming<v1::EvaluateRequest>>) -> Answer<Self::EvaluateStream> {
        let (caller, messages) = self.open_stream(request);
        let mut replies = attached::start(Arc::clone(&self.0), caller, messages);
        Ok(Response::new(stream::poll_fn(move |context| replies.poll_recv(context)).boxed()))
    }

    async fn submit_job(&self, request: Request<Streaming<v1::SubmitJobRequest>>) -> Answer<v1::SubmitJobResponse> {
        let (caller, messages) = self.open_stream(request);
        self.answer("SubmitJob", &caller, detached::submit(&self.0, &caller.tenant, messages)).await
    }

    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Answer<v1::GetJobResponse> {
        let (caller, request) = open(request);
        let call = async {
            let job = detached::describe(&self.0, &JobName::parse(&caller.tenant, &request.id)?).await?;
            Ok(v1::GetJobResponse { job: Some(job) })
        };
        self.answer("GetJob", &caller, call).await
    }

    async fn list_jobs(&self, request: Request<v1::ListJobsRequest>) -> Answer<v1::ListJobsResponse> {
        let (caller, request) = open(request);
        self.answer("ListJobs", &caller, detached::list(&self.0, &caller.tenant, request)).await
    }

    async fn cancel_job(&self, request: Request<v1::CancelJobRequest>) -> Answer<v1::CancelJobResponse> {
        let (caller, request) = open(request);
        let call = async {
            let name = JobName::parse(&caller.tenant, &request.id)?;
            let job = self.0.commit(|state| async move { detached::cancel(&state, &name).await }).await?;
            Ok(v1::CancelJobResponse { job: Some(job) })
        };
        self.answer("CancelJob", &caller, call).await
    }

    async fn delete_job(&self, request: Request<v1::DeleteJobRequest>) -> Answer<v1::DeleteJobResponse> {
        let (caller, request) = open(request);
        let call = async {
            let name = JobName::parse(&caller.tenant, &request.id)?;
            self.0.commit(|state| async move { detached::delete(&state, &name).await }).await?;
            Ok(v1::DeleteJobResponse {})
        };
        self.answer("DeleteJob", &caller, call).await
    }

    async fn get_job_result(&self, request: Request<v1::GetJobResultRequest>) -> Answer<Self::GetJobResultStream> {
        let (caller, request) = open(request);
        let call = async {
            let parts = detached::result(&self.0, &JobName::parse(&caller.tenant, &request.id)?).await?;
            let state = Arc::clone(&self.0);
            let reply = move |part| match part {
                Ok(part) => Ok(v1::GetJobResultResponse { part: Some(part) }),
                Err(failure) => Err(state.report("GetJobResult", &failure)),
            };
            Ok(parts.map(reply).boxed())
        };
        self.answer("GetJobResult", &caller, call).await
    }
}
