//! A store in an S3 bucket.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, Certificate, ClientOptions, ObjectStore, RetryConfig};
use zeroize::Zeroizing;

/// An S3 bucket that any number of servers can share.
#[derive(Clone)]
#[non_exhaustive]
pub struct Bucket {
    /// `s3://BUCKET` or `s3://BUCKET/PREFIX`.
    pub url: String,
    /// PEM authorities to trust beside the system's.
    pub ca_cert: Option<PathBuf>,
    settings: Vec<(Key, Zeroizing<String>)>,
}

impl Bucket {
    /// `variables` are named as in the environment: `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`,
    /// `AWS_REGION`, `AWS_ENDPOINT_URL` and so on. Others, and empty ones, are passed over.
    pub fn new(url: impl Into<String>, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let setting = |(name, value): (String, String)| {
            let key = name.to_ascii_lowercase().parse().ok()?;
            (name.starts_with("AWS_") && !value.is_empty()).then(|| (key, Zeroizing::new(value)))
        };
        Self { url: url.into(), ca_cert: None, settings: variables.into_iter().filter_map(setting).collect() }
    }

    /// One client that fails soon, for calls, and one that waits.
    pub(super) fn clients(&self) -> Result<[Arc<dyn ObjectStore>; 2], String> {
        let (name, prefix) = self.location().ok_or("expected a store of the form s3://BUCKET or s3://BUCKET/PREFIX")?;
        self.check_credentials()?;
        // The HTTP client takes the process's provider. One that is there already will do.
        let _ = crate::edge::crypto_provider().install_default();
        let options = self.options()?;
        let client = |timeout, max_retries, retry_timeout| {
            let backoff = BackoffConfig { max_backoff: LONGEST_PAUSE, ..BackoffConfig::default() };
            let builder = AmazonS3Builder::new()
                .with_client_options(options.clone().with_timeout(timeout))
                .with_retry(RetryConfig { backoff, max_retries, retry_timeout });
            let builder =
                self.settings.iter().fold(builder, |builder, (key, value)| builder.with_config(*key, &**value));
            let bucket = builder.with_bucket_name(name).build().map_err(|error| format!("{}: {error}", self.url))?;
            Ok::<Arc<dyn ObjectStore>, String>(Arc::new(PrefixStore::new(bucket, prefix.clone())))
        };
        Ok([client(QUICK, 3, QUICK / 3)?, client(PATIENT, usize::MAX, PATIENT)?])
    }

    fn location(&self) -> Option<(&str, Path)> {
        let (scheme, rest) = self.url.split_once("://")?;
        let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        (scheme.eq_ignore_ascii_case("s3") && is_name).then_some((name, Path::parse(prefix).ok()?))
    }

    /// With none, the library would ask the cloud's metadata address, and elsewhere only time out.
    fn check_credentials(&self) -> Result<(), String> {
        let sources: [&[Key]; 5] = [
            &[Key::AccessKeyId, Key::SecretAccessKey],
            &[Key::WebIdentityTokenFile, Key::RoleArn],
            &[Key::ContainerCredentialsRelativeUri],
            &[Key::ContainerCredentialsFullUri, Key::ContainerAuthorizationTokenFile],
            &[Key::MetadataEndpoint],
        ];
        if sources.iter().any(|keys| keys.iter().all(|&key| self.setting(key).is_some())) {
            return Ok(());
        }
        Err(format!(
            "{} needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, give the pod a role, \
             or set AWS_METADATA_ENDPOINT to use the instance's",
            self.url
        ))
    }

    fn options(&self) -> Result<ClientOptions, String> {
        let endpoint = self.setting(Key::S3Endpoint).or(self.setting(Key::Endpoint));
        let is_plain = endpoint.is_some_and(|url| url.starts_with("http://"));
        // The library panics on an endpoint that it cannot make a request of.
        let is_url = |url: &str| url.parse::<hyper::Uri>().is_ok() && reqwest::Url::parse(url).is_ok();
        if endpoint.is_some_and(|url| !is_url(url) || !(is_plain || url.starts_with("https://"))) {
            return Err("expected AWS_ENDPOINT_URL to be a URL that starts with https:// or http://".to_owned());
        }
        let options = ClientOptions::new()
            .with_allow_http(is_plain)
            // A machine that needs no authorities may have none.
            .with_no_system_certificates(is_plain && self.setting(Key::AccessKeyId).is_some());
        let Some(path) = &self.ca_cert else { return Ok(options) };
        let pem = std::fs::read(path).map_err(|error| format!("cannot read {path:?}: {error}"))?;
        let found = Certificate::from_pem_bundle(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem));
        let found = found.ok().filter(|found| !found.is_empty());
        let found = found.ok_or_else(|| format!("{path:?} does not hold certificates in PEM form"))?;
        Ok(found.into_iter().fold(options, ClientOptions::with_root_certificate))
    }

    fn setting(&self, key: Key) -> Option<&str> {
        self.settings.iter().rfind(|(name, _)| *name == key).map(|(_, value)| value.as_str())
    }
}

impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bucket").field("url", &self.url).finish_non_exhaustive()
    }
}

const QUICK: Duration = Duration::from_secs(15);
/// A request's signature must not grow stale while it is tried again.
const PATIENT: Duration = Duration::from_secs(240);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
