//! What S3 and SQS clients share: settings, credentials, time limits and the sorting of errors.

use std::error::Error;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_s3::config::http::HttpResponse;
use aws_sdk_s3::config::{Credentials, SharedCredentialsProvider};
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::StoreError;

/// For a request that carries no large body. It is above SQS's longest poll of 20 seconds.
pub const ATTEMPT_TIME: Duration = Duration::from_secs(30);
const CONNECT_TIME: Duration = Duration::from_secs(5);
const FALLBACK_REGION: &str = "us-east-1";

/// A secret in a setting. It never prints.
#[derive(Clone, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(transparent)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<secret>")
    }
}

/// Who makes the requests. What is not set comes from the SDK's usual chain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub profile: Option<String>,
    pub keys: Option<(String, Secret)>,
    pub role_arn: Option<String>,
    pub role_session_name: Option<String>,
    pub external_id: Option<Secret>,
}

#[derive(Clone, Debug, Default)]
pub struct ClientSettings {
    pub identity: Identity,
    pub region: Option<String>,
    /// Used if neither `region` nor the environment gives one.
    pub likely_region: Option<String>,
    pub endpoint: Option<String>,
    pub force_path_style: Option<bool>,
    pub retries: Retries,
}

#[derive(Clone, Copy, Debug)]
pub struct Retries {
    pub most: u32,
    pub first_wait: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self { most: 3, first_wait: Duration::from_millis(200) }
    }
}

impl Retries {
    /// The wait after the given number of failures: it doubles, up to 20 seconds, with jitter.
    pub fn wait(&self, failures: u32) -> Duration {
        let longest =
            self.first_wait.saturating_mul(1 << failures.saturating_sub(1).min(16)).min(Duration::from_secs(20));
        longest.mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

/// Loads credentials and certificates once for each identity.
#[derive(Default)]
pub struct Aws {
    loaded: Mutex<Vec<(Identity, SdkConfig)>>,
    /// Ends the reads that threads are waiting for.
    pub cancel: CancellationToken,
}

impl Aws {
    pub async fn config(&self, settings: &ClientSettings) -> SdkConfig {
        let mut loaded = self.loaded.lock().await;
        if !loaded.iter().any(|(identity, _)| *identity == settings.identity) {
            loaded.push((settings.identity.clone(), load(settings).await));
        }
        let base = loaded
            .iter()
            .find(|(identity, _)| *identity == settings.identity)
            .map_or_else(|| SdkConfig::builder().build(), |(_, config)| config.clone());
        let retries = RetryConfig::standard()
            .with_max_attempts(settings.retries.most.saturating_add(1))
            .with_initial_backoff(settings.retries.first_wait);
        base.to_builder().region(region(settings, &base)).retry_config(retries).build()
    }

    /// The ARN of whoever makes the requests.
    pub async fn caller(&self, settings: &ClientSettings) -> Result<String, StoreError> {
        let answer = aws_sdk_sts::Client::new(&self.config(settings).await).get_caller_identity().send().await;
        Ok(answer.map_err(|error| sort("GetCallerIdentity", &error))?.arn.unwrap_or_default())
    }
}

fn region(settings: &ClientSettings, base: &SdkConfig) -> Region {
    let own = |name: &Option<String>| name.clone().map(Region::new);
    own(&settings.region)
        .or(base.region().cloned())
        .or(own(&settings.likely_region))
        .unwrap_or(Region::from_static(FALLBACK_REGION))
}

async fn load(settings: &ClientSettings) -> SdkConfig {
    let identity = &settings.identity;
    let time_limits =
        TimeoutConfig::builder().connect_timeout(CONNECT_TIME).operation_attempt_timeout(ATTEMPT_TIME).build();
    let mut loader = aws_config::defaults(BehaviorVersion::latest()).timeout_config(time_limits);
    if let Some(profile) = &identity.profile {
        loader = loader.profile_name(profile);
    }
    if let Some((id, Secret(secret))) = &identity.keys {
        loader = loader.credentials_provider(Credentials::new(id, secret, None, None, "pipeline"));
    }
    let config = loader.load().await;
    let Some(role) = &identity.role_arn else { return config };
    let session = identity.role_session_name.as_deref().unwrap_or("scrubline");
    let mut provider =
        AssumeRoleProvider::builder(role).configure(&config).region(region(settings, &config)).session_name(session);
    if let Some(Secret(id)) = &identity.external_id {
        provider = provider.external_id(id);
    }
    // Each client caches what the provider gives, and asks again before it expires.
    config.to_builder().credentials_provider(SharedCredentialsProvider::new(provider.build().await)).build()
}

/// The endpoint that the environment sets for one service, such as `S3`.
pub fn service_endpoint(service: &str) -> Option<String> {
    std::env::var(format!("AWS_ENDPOINT_URL_{service}")).ok().filter(|url| !url.is_empty())
}

/// Sorts a failed request by its code first and its status second. The service's own message is
/// left out, since it can quote an object's key.
pub fn sort<E: ProvideErrorMetadata + Error + 'static>(call: &str, error: &SdkError<E, HttpResponse>) -> StoreError {
    let Some(response) = error.raw_response() else {
        let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source()).map(ToString::to_string);
        return StoreError::Outage(format!("{call}: {}", causes.collect::<Vec<_>>().join(": ")));
    };
    let (status, code, header) =
        (response.status().as_u16(), error.code().unwrap_or_default(), |name| response.headers().get(name));
    let request = header("x-amz-request-id")
        .or(header("x-amzn-requestid"))
        .map(|id| format!(", request {id}"))
        .unwrap_or_default();
    let advice = match (code, header("x-amz-bucket-region")) {
        ("InvalidObjectState", _) => "; the object is archived and must be restored first".into(),
        (_, Some(region)) if status == 301 || status == 400 => {
            format!("; the bucket is in {region}, so set `region` to that")
        }
        _ => String::new(),
    };
    let message =
        format!("{call}: {} (status {status}{request}){advice}", if code.is_empty() { "failed" } else { code });
    match (code, status) {
        ("NoSuchKey" | "NoSuchVersion", _) => StoreError::NotFound,
        ("PreconditionFailed" | "ConditionalRequestConflict", _) | (_, 412) => StoreError::Changed,
        (
            "InvalidObjectState"
            | "KeyTooLongError"
            | "MetadataTooLarge"
            | "EntityTooLarge"
            | "MethodNotAllowed"
            | "XMinioInvalidObjectName"
            | "XMinioInvalidResourceName",
            _,
        ) => StoreError::Refused(message),
        (
            "AccessDenied"
            | "AccessDeniedException"
            | "KMS.AccessDeniedException"
            | "KMS.DisabledException"
            | "KMS.NotFoundException",
            _,
        )
        | ("" | "Forbidden", 403)
        | ("InvalidArgument" | "InvalidRequest", 400) => StoreError::Denied(message),
        _ => StoreError::Outage(message),
    }
}
