//! The calls of `fbs.v1.FbsService`.

use std::sync::Arc;

use fbs_core::Params;
use fbs_proto::v1;
use fbs_proto::v1::fbs_service_server::FbsService;
use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::{Request, Response, Status, Streaming};

use crate::evaluate::{self, Reply};
use crate::failure::Failure;
use crate::inbound::Inbound;
use crate::state::State;
use crate::store::KeyName;
use crate::upload::upload;

pub(crate) struct Service(pub(crate) Arc<State>);

impl Service {
    async fn answer<T>(
        &self,
        name: &'static str,
        call: impl Future<Output = Result<T, Failure>>,
    ) -> Result<Response<T>, Status> {
        match self.0.until_stopped(call).await {
            Ok(reply) => Ok(Response::new(reply)),
            Err(failure) => Err(self.0.report(name, &failure)),
        }
    }

    fn inbound<T>(&self, request: Request<Streaming<T>>) -> Inbound<T> {
        Inbound::new(request.into_inner(), self.0.config.limits.stall_timeout)
    }
}

#[tonic::async_trait]
impl FbsService for Service {
    type EvaluateStream = BoxStream<'static, Reply>;

    async fn get_info(&self, _: Request<v1::GetInfoRequest>) -> Result<Response<v1::GetInfoResponse>, Status> {
        let config = &self.0.config;
        let limits = &config.limits;
        Ok(Response::new(v1::GetInfoResponse {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            simd: config.backend.to_string(),
            workers: config.workers as u32,
            parameter_sets: Params::all().iter().map(|&params| params.into()).collect(),
            limits: Some((&limits.clone().in_force(false)).into()),
            tenant: "default".to_owned(),
        }))
    }

    async fn upload_key(
        &self,
        request: Request<Streaming<v1::UploadKeyRequest>>,
    ) -> Result<Response<v1::UploadKeyResponse>, Status> {
        let messages = self.inbound(request);
        let call = async {
            let info = Some(upload(&self.0, messages).await?);
            Ok(v1::UploadKeyResponse { info })
        };
        self.answer("UploadKey", call).await
    }

    async fn get_key(&self, request: Request<v1::GetKeyRequest>) -> Result<Response<v1::GetKeyResponse>, Status> {
        let found = async {
            let name = KeyName::parse(request.get_ref().key.as_ref())?;
            let info = Some(self.0.store.find(name).await?.into());
            Ok(v1::GetKeyResponse { info })
        };
        match found.await {
            // Asking before an upload is routine, so "no" is not counted as a failure.
            Err(absent @ Failure::UnknownKey { .. }) => Err(absent.to_status()),
            other => self.answer("GetKey", async { other }).await,
        }
    }

    async fn list_keys(&self, _: Request<v1::ListKeysRequest>) -> Result<Response<v1::ListKeysResponse>, Status> {
        let call = async {
            let keys = self.0.store.list().await?.into_iter().map(Into::into).collect();
            Ok(v1::ListKeysResponse { keys })
        };
        self.answer("ListKeys", call).await
    }

    async fn delete_key(
        &self,
        request: Request<v1::DeleteKeyRequest>,
    ) -> Result<Response<v1::DeleteKeyResponse>, Status> {
        let call = async {
            let name = KeyName::parse(request.get_ref().key.as_ref())?;
            // In its own task, so that a client leaving now cannot part the store from the cache.
            let state = Arc::clone(&self.0);
            let deleted = tokio::spawn(async move {
                state.store.delete(name).await?;
                state.cache.forget(name);
                tracing::info!(key = %name.id, params = name.params.name(), "key deleted");
                Ok(v1::DeleteKeyResponse {})
            });
            deleted.await?
        };
        self.answer("DeleteKey", call).await
    }

    async fn evaluate(
        &self,
        request: Request<Streaming<v1::EvaluateRequest>>,
    ) -> Result<Response<Self::EvaluateStream>, Status> {
        let mut replies = evaluate::start(Arc::clone(&self.0), self.inbound(request));
        let stream = stream::poll_fn(move |context| replies.poll_recv(context));
        Ok(Response::new(stream.boxed()))
    }

    type GetJobResultStream = BoxStream<'static, Result<v1::GetJobResultResponse, Status>>;

    async fn submit_job(
        &self,
        _: Request<Streaming<v1::SubmitJobRequest>>,
    ) -> Result<Response<v1::SubmitJobResponse>, Status> {
        Err(Status::unimplemented("detached jobs"))
    }

    async fn get_job(&self, _: Request<v1::GetJobRequest>) -> Result<Response<v1::GetJobResponse>, Status> {
        Err(Status::unimplemented("detached jobs"))
    }

    async fn list_jobs(&self, _: Request<v1::ListJobsRequest>) -> Result<Response<v1::ListJobsResponse>, Status> {
        Err(Status::unimplemented("detached jobs"))
    }

    async fn cancel_job(&self, _: Request<v1::CancelJobRequest>) -> Result<Response<v1::CancelJobResponse>, Status> {
        Err(Status::unimplemented("detached jobs"))
    }

    async fn delete_job(&self, _: Request<v1::DeleteJobRequest>) -> Result<Response<v1::DeleteJobResponse>, Status> {
        Err(Status::unimplemented("detached jobs"))
    }

    async fn get_job_result(
        &self,
        _: Request<v1::GetJobResultRequest>,
    ) -> Result<Response<Self::GetJobResultStream>, Status> {
        Err(Status::unimplemented("detached jobs"))
    }
}
