//! A connection to a server, and its calls.

use std::time::Duration;

use fbs_core::{Ciphertext, EvaluationKey, KeyId, Params, Program};
use fbs_proto::v1;
use fbs_proto::v1::fbs_service_client::FbsServiceClient;
use tonic::transport::{Channel, Endpoint, Uri};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::error::{Error, Reason, Result, root_cause};
use crate::evaluate::Evaluate;
use crate::info::{KeyInfo, ServerInfo};
use crate::upload::Upload;

/// A connection to an fbs server. Clones share it, and calls may run side by side.
#[derive(Clone, Debug)]
pub struct Client {
    channel: Channel,
}

impl Client {
    /// Connects to `http://HOST:PORT`, or to `HOST:PORT`.
    pub async fn connect(url: &str) -> Result<Self> {
        let endpoint = Endpoint::from(parse_url(url)?)
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT);
        let channel = endpoint
            .connect()
            .await
            .map_err(|error| Error::Connect { url: url.to_owned(), cause: root_cause(&error) })?;
        Ok(Self { channel })
    }

    /// The server's version, parameter sets and limits.
    pub async fn info(&self) -> Result<ServerInfo> {
        let reply = answer(self.service().get_info(v1::GetInfoRequest {})).await?;
        Ok(ServerInfo::from_message(reply))
    }

    /// Asks the standard gRPC health service whether the server takes calls.
    pub async fn is_serving(&self) -> Result<bool> {
        let request = HealthCheckRequest { service: v1::fbs_service_server::SERVICE_NAME.to_owned() };
        let reply = answer(HealthClient::new(self.channel.clone()).check(request)).await?;
        Ok(reply.status() == ServingStatus::Serving)
    }

    /// Stores an evaluation key on the server, in place of one with the same id and set.
    pub fn upload_key<'a>(&self, key: &'a EvaluationKey) -> Upload<'a> {
        Upload::new(self.service(), key)
    }

    /// Looks up a stored key.
    ///
    /// ```
    /// use fbs_client::{Client, Params, Reason, SecretKey};
    ///
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let server = fbs_server::Server::start(Default::default()).await?;
    /// let client = Client::connect(&server.url()).await?;
    /// let secret = SecretKey::generate(Params::DEFAULT);
    /// assert!(client.find_key(secret.id(), secret.params()).await?.is_none());
    ///
    /// let error = client.delete_key(secret.id(), secret.params()).await.unwrap_err();
    /// assert_eq!(error.reason(), Some(Reason::UnknownKey));
    /// # Ok(())
    /// # }
    /// ```
    pub async fn find_key(&self, id: KeyId, params: &Params) -> Result<Option<KeyInfo>> {
        let key = Some(v1::KeyRef::new(id, params));
        match answer(self.service().get_key(v1::GetKeyRequest { key })).await {
            Ok(reply) => KeyInfo::from_message(reply.info.unwrap_or_default()).map(Some),
            Err(error) if error.reason() == Some(Reason::UnknownKey) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// All stored keys, ordered by id and set.
    pub async fn list_keys(&self) -> Result<Vec<KeyInfo>> {
        let reply = answer(self.service().list_keys(v1::ListKeysRequest {})).await?;
        reply.keys.into_iter().map(KeyInfo::from_message).collect()
    }

    /// Deletes a stored key. Jobs that already run under it finish.
    pub async fn delete_key(&self, id: KeyId, params: &Params) -> Result<()> {
        let key = Some(v1::KeyRef::new(id, params));
        answer(self.service().delete_key(v1::DeleteKeyRequest { key })).await?;
        Ok(())
    }

    /// Runs a program on encrypted vectors, which must share one uploaded key.
    ///
    /// The call has no time limit of its own. Dropping its future cancels the job on the server.
    pub fn evaluate<'a>(&self, program: &'a Program, inputs: &'a [Ciphertext]) -> Evaluate<'a> {
        Evaluate::new(self.service(), program, inputs)
    }

    fn service(&self) -> Service {
        FbsServiceClient::new(self.channel.clone())
    }
}

pub(crate) type Service = FbsServiceClient<Channel>;

/// Awaits a call that has nothing to compute.
async fn answer<T>(call: impl Future<Output = tonic::Result<tonic::Response<T>>>) -> Result<T> {
    match tokio::time::timeout(ANSWER_TIMEOUT, call).await {
        Ok(reply) => Ok(reply.map_err(Error::from_status)?.into_inner()),
        Err(_) => Err(Error::Transport(format!("no answer within {ANSWER_TIMEOUT:?}"))),
    }
}

fn parse_url(url: &str) -> Result<Uri> {
    let refuse = |url: &str, problem| {
        let url = url.to_owned();
        Err(Error::Url { url, problem })
    };
    if let Some((_, host)) = url.rsplit_once('@') {
        // What comes before the sign may be a password, so the error leaves it out.
        return refuse(&format!("...@{host}"), "has a user name");
    }
    let scheme = if url.contains("://") { "" } else { "http://" };
    let Ok(uri) = format!("{scheme}{}", url.trim()).parse::<Uri>() else {
        return refuse(url, "is malformed");
    };
    let host = uri.host().unwrap_or_default();
    let has_port = uri.authority().is_some_and(|authority| authority.as_str() != host);
    if uri.scheme_str() != Some("http") {
        refuse(url, "is not plain http")
    } else if host.is_empty() {
        refuse(url, "has no host")
    } else if has_port && uri.port_u16().is_none() {
        // `Uri` reads a bad port as none, which would mean port 80.
        refuse(url, "has a port that is not a number up to 65535")
    } else if uri.path() != "/" || uri.query().is_some() {
        refuse(url, "has a path")
    } else {
        Ok(uri)
    }
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const PING_INTERVAL: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(30);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_people_type_them() {
        for url in ["localhost:50051", "http://localhost:50051/", "HTTP://localhost:50051 "] {
            assert_eq!(parse_url(url).unwrap(), "http://localhost:50051/");
        }
        assert_eq!(parse_url("[::1]:1").unwrap().port_u16(), Some(1));
    }

    #[test]
    fn a_bad_url_says_what_is_wrong() {
        let problem = |url| parse_url(url).unwrap_err().to_string();
        assert!(problem("https://localhost:1").contains("not plain http"));
        assert!(problem("localhost:99999").contains("port"));
        assert!(problem("http://localhost:1/fbs").contains("path"));
        assert!(problem("two words").contains("malformed"));
        assert!(!problem("http://me:hunter2@localhost").contains("hunter2"));
    }
}
