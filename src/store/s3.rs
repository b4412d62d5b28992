//! A bucket on S3 or on a store that speaks its API.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::config::{Builder, RequestChecksumCalculation, StalledStreamProtectionConfig};
use aws_sdk_s3::operation::get_object::GetObjectOutput;
use aws_sdk_s3::primitives::ByteStream;
use aws_sdk_s3::types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart, ServerSideEncryption};
use bytes::{Buf, Bytes};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::aws::{self, ATTEMPT_TIME, Aws, ClientSettings, Retries, sort};
use super::upload::{FIRST_PART_BYTES, PartBudget, Parts, StoredPart, Upload};
use super::{Condition, Info, Object, Page, Staged, Store, StoreError, WriteOptions};
use crate::base::fault::{Cause, Fault};
use crate::base::ranges::Ranges;

const MAX_KEY_BYTES: usize = 1024;
/// An object this small is read whole before any thread is given to it.
const SMALL_BYTES: u64 = 256 << 10;
/// A body that brings nothing for this long is asked for again.
const STALL_TIME: Duration = Duration::from_secs(20);
/// An upload may be this slow before it counts as stalled.
const SLOWEST_BYTES_PER_SECOND: u64 = 64 << 10;
const COMPLETE_TIME: Duration = Duration::from_secs(600);

/// The bucket and key of an `s3://` URL.
pub fn split_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("s3://").map(|rest| rest.split_once('/').unwrap_or((rest, "")))
}

#[derive(Clone, Debug)]
pub struct WriteSettings {
    pub checksums: bool,
    pub kms_key_id: Option<String>,
    pub storage_class: Option<String>,
    /// As a query string.
    pub tags: Option<String>,
}

impl Default for WriteSettings {
    fn default() -> Self {
        Self { checksums: true, kms_key_id: None, storage_class: None, tags: None }
    }
}

#[derive(Clone)]
pub struct S3Store(Arc<Bucket>);

struct Bucket {
    client: Client,
    name: String,
    writing: WriteSettings,
    retries: Retries,
    budget: PartBudget,
    cancel: CancellationToken,
    /// Set once the store has refused a conditional write as such.
    lacks_conditions: AtomicBool,
}

impl S3Store {
    pub async fn new(
        aws: &Aws,
        bucket: &str,
        settings: &ClientSettings,
        writing: WriteSettings,
        budget: PartBudget,
    ) -> Self {
        let shared = aws.config(settings).await;
        let endpoint = settings.endpoint.clone().or_else(|| aws::service_endpoint("S3"));
        // Stalls are timed here. The SDK's own guard would also fire while a slow sink holds a download up.
        let mut config = Builder::from(&shared)
            .force_path_style(
                settings.force_path_style.unwrap_or(endpoint.is_some() || shared.endpoint_url().is_some()),
            )
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        if let Some(endpoint) = endpoint {
            config = config.endpoint_url(endpoint);
        }
        let client = Client::from_conf(config.build());
        Self(Arc::new(Bucket {
            client,
            name: bucket.into(),
            writing,
            retries: settings.retries,
            budget,
            cancel: aws.cancel.clone(),
            lacks_conditions: AtomicBool::new(false),
        }))
    }
}

/// Whom a bucket tells of new objects.
pub struct Notifications {
    pub queue_arns: Vec<String>,
    /// EventBridge or SNS, which may pass them on to any queue.
    pub has_relay: bool,
}

impl S3Store {
    pub async fn notifications(&self) -> Result<Notifications, StoreError> {
        let answer = self.0.client.get_bucket_notification_configuration().bucket(&self.0.name).send().await;
        let answer = answer.map_err(|error| sort("GetBucketNotificationConfiguration", &error))?;
        let on_creation = answer
            .queue_configurations()
            .iter()
            .filter(|queue| queue.events().iter().any(|event| event.as_str().starts_with("s3:ObjectCreated")));
        Ok(Notifications {
            queue_arns: on_creation.map(|queue| queue.queue_arn().into()).collect(),
            has_relay: answer.event_bridge_configuration().is_some() || !answer.topic_configurations().is_empty(),
        })
    }
}

fn version(tag: Option<&str>) -> String {
    tag.unwrap_or_default().trim_matches('"').into()
}

fn metadata(pairs: Option<std::collections::HashMap<String, String>>) -> super::Metadata {
    pairs.into_iter().flatten().map(|(name, value)| (name.to_lowercase(), value)).collect()
}

#[async_trait]
impl Store for S3Store {
    fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.0.name)
    }

    async fn get(&self, key: &str, version_id: Option<&str>) -> Result<Object, StoreError> {
        let request =
            self.0.client.get_object().bucket(&self.0.name).key(key).set_version_id(version_id.map(String::from));
        let output = request.send().await.map_err(|error| sort("GetObject", &error))?;
        let size = output
            .content_length
            .and_then(|size| size.try_into().ok())
            .ok_or(StoreError::Outage("GetObject: the answer has no length".into()))?;
        let info = Info {
            key: key.into(),
            size,
            version: version(output.e_tag()),
            version_id: output.version_id,
            metadata: metadata(output.metadata),
        };
        let pinned = Arc::new(Pinned {
            bucket: self.0.clone(),
            info: info.clone(),
            version_id: version_id.map(String::from),
            runtime: Handle::current(),
        });
        let mut body = Body { object: pinned.clone(), left: 0..size, stream: Some(output.body), piece: Bytes::new() };
        if size <= SMALL_BYTES {
            let bytes = body.collect().await?;
            return Ok(Object { info, stream: Box::new(bytes.clone().reader()), ranges: Some(Arc::new(bytes)) });
        }
        Ok(Object { info, stream: Box::new(body), ranges: Some(Arc::new(pinned)) })
    }

    async fn head(&self, key: &str) -> Result<Info, StoreError> {
        match self.0.client.head_object().bucket(&self.0.name).key(key).send().await {
            Ok(output) => Ok(Info {
                key: key.into(),
                size: output.content_length.unwrap_or(0).unsigned_abs(),
                version: version(output.e_tag()),
                version_id: None,
                metadata: metadata(output.metadata),
            }),
            // An answer to HEAD has no body, so a missing bucket looks the same. The write that follows tells.
            Err(error) if error.raw_response().is_some_and(|response| response.status().as_u16() == 404) => {
                Err(StoreError::NotFound)
            }
            Err(error) => Err(sort("HeadObject", &error)),
        }
    }

    async fn list(&self, prefix: &str, page: Option<String>) -> Result<Page, StoreError> {
        let request = self.0.client.list_objects_v2().bucket(&self.0.name).prefix(prefix).set_continuation_token(page);
        let output = request.send().await.map_err(|error| sort("ListObjectsV2", &error))?;
        let info = |object: &aws_sdk_s3::types::Object| {
            Some(Info {
                key: object.key.clone()?,
                size: object.size.unwrap_or(0).unsigned_abs(),
                version: version(object.e_tag()),
                ..Info::default()
            })
        };
        Ok(Page { objects: output.contents().iter().filter_map(info).collect(), next: output.next_continuation_token })
    }

    fn create(&self, key: &str, options: WriteOptions) -> Result<Box<dyn Staged>, StoreError> {
        if key.len() > MAX_KEY_BYTES {
            return Err(StoreError::Refused(format!("the destination key is longer than {MAX_KEY_BYTES} bytes")));
        }
        Ok(Box::new(Upload::new(self.0.clone(), key, options, self.0.budget.clone(), FIRST_PART_BYTES)))
    }

    async fn try_writing(&self, key: &str) -> Result<(), StoreError> {
        let upload = self.0.begin(key, &WriteOptions { content_type: "text/plain", ..WriteOptions::default() }).await?;
        let part = self.0.put_part(key, &upload, 1, Bytes::from_static(b"\n")).await;
        part.and(self.0.abort(key, &upload).await)
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.0
            .client
            .delete_object()
            .bucket(&self.0.name)
            .key(key)
            .send()
            .await
            .map(drop)
            .map_err(|error| sort("DeleteObject", &error))
    }
}

/// One version of an object.
struct Pinned {
    bucket: Arc<Bucket>,
    info: Info,
    version_id: Option<String>,
    runtime: Handle,
}

impl Pinned {
    /// Blocks, but not past the moment when the process gives up its work.
    fn wait_for(&self, read: impl Future<Output = Result<Bytes, StoreError>>) -> io::Result<Bytes> {
        Ok(self
            .runtime
            .block_on(self.bucket.cancel.run_until_cancelled(read))
            .ok_or(Fault::from(Cause::Cancelled))??)
    }

    async fn open(&self, range: &Range<u64>) -> Result<GetObjectOutput, StoreError> {
        let request = self
            .bucket
            .client
            .get_object()
            .bucket(&self.bucket.name)
            .key(&self.info.key)
            .set_version_id(self.version_id.clone());
        let request = request
            .range(format!("bytes={}-{}", range.start, range.end - 1))
            .if_match(format!("\"{}\"", self.info.version));
        let output = request.send().await.map_err(|error| sort("GetObject", &error))?;
        // Some stores ignore the condition, and some the range.
        match () {
            () if version(output.e_tag()) != self.info.version => Err(StoreError::Changed),
            () if output.content_range().is_some_and(|given| given.starts_with(&format!("bytes {}-", range.start))) => {
                Ok(output)
            }
            () if range.start == 0 => Ok(output),
            () => Err(StoreError::Outage("GetObject: the store ignored the range that was asked for".into())),
        }
    }
}

impl Ranges for Arc<Pinned> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.info.size)
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.wait_for(Body { object: self.clone(), left: range, stream: None, piece: Bytes::new() }.collect())
    }
}

/// A range of an object. The SDK retries only up to the headers, so a broken body is resumed here.
struct Body {
    object: Arc<Pinned>,
    left: Range<u64>,
    stream: Option<ByteStream>,
    piece: Bytes,
}

impl Body {
    /// Empty only at the true end.
    async fn next_piece(&mut self) -> Result<Bytes, StoreError> {
        let (retries, mut failures) = (self.object.bucket.retries, 0);
        while !self.left.is_empty() {
            let stream = match &mut self.stream {
                Some(stream) => stream,
                None => self.stream.insert(self.object.open(&self.left).await?.body),
            };
            let problem = match tokio::time::timeout(STALL_TIME, stream.next()).await {
                Ok(Some(Ok(piece))) if piece.is_empty() => continue,
                Ok(Some(Ok(mut piece))) => {
                    piece.truncate((self.left.end - self.left.start).try_into().unwrap_or(usize::MAX));
                    self.left.start += piece.len() as u64;
                    return self.check_end().await.map(|()| piece);
                }
                Ok(Some(Err(_))) => "broke",
                Ok(None) => "ended early",
                Err(_) => "stalled",
            };
            (self.stream, failures) = (None, failures + 1);
            if failures > retries.most {
                return Err(StoreError::Outage(format!("GetObject: the body {problem}, and could not be resumed")));
            }
            tokio::time::sleep(retries.wait(failures)).await;
        }
        Ok(Bytes::new())
    }

    /// The SDK reports a wrong checksum after the last byte, and only a body that is read to its end frees its connection.
    async fn check_end(&mut self) -> Result<(), StoreError> {
        let Some(mut stream) = self.stream.take_if(|_| self.left.is_empty()) else { return Ok(()) };
        match tokio::time::timeout(STALL_TIME, stream.next()).await {
            Ok(Some(Err(_))) => Err(StoreError::Outage("GetObject: the body does not match its checksum".into())),
            _ => Ok(()),
        }
    }

    async fn collect(&mut self) -> Result<Bytes, StoreError> {
        let mut bytes = Vec::with_capacity((self.left.end - self.left.start) as usize);
        while !self.left.is_empty() {
            bytes.extend_from_slice(&self.next_piece().await?);
        }
        Ok(bytes.into())
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.is_empty() {
            self.piece = self.object.clone().wait_for(self.next_piece())?;
        }
        let count = buffer.len().min(self.piece.len());
        self.piece.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}

/// Sets what `PutObject` and `CreateMultipartUpload` both take, on builders that share no trait.
macro_rules! describe {
    ($request:expr, $bucket:expr, $key:expr, $options:expr) => {
        $request
            .bucket(&$bucket.name)
            .key($key)
            .content_type($options.content_type)
            .set_metadata(Some($options.metadata.clone().into_iter().collect()))
            .set_checksum_algorithm($bucket.checksum())
            .set_server_side_encryption($bucket.writing.kms_key_id.as_ref().map(|_| ServerSideEncryption::AwsKms))
            .set_ssekms_key_id($bucket.writing.kms_key_id.clone())
            .set_storage_class($bucket.writing.storage_class.as_deref().map(Into::into))
            .set_tagging($bucket.writing.tags.clone())
    };
}

/// Sends a body, with a time limit that fits its size. With a checksum to guard it, it is not also
/// hashed for the signature, which would cost as much as transforming it.
macro_rules! send_body {
    ($request:expr, $bucket:expr, $body:expr) => {{
        let limit = time_limit(ATTEMPT_TIME + Duration::from_secs($body.len() as u64 / SLOWEST_BYTES_PER_SECOND));
        let request = $request.body($body.into()).customize().config_override(limit);
        if $bucket.writing.checksums { request.disable_payload_signing() } else { request }.send()
    }};
}

fn time_limit(attempt: Duration) -> Builder {
    Builder::default().timeout_config(TimeoutConfig::builder().operation_attempt_timeout(attempt).build())
}

impl Bucket {
    fn checksum(&self) -> Option<ChecksumAlgorithm> {
        self.writing.checksums.then_some(ChecksumAlgorithm::Crc32)
    }

    /// Makes a write with `If-None-Match` and `If-Match`, and again without them if the store has no such thing.
    async fn conditionally<T, E, F>(
        &self,
        call: &str,
        condition: &Condition,
        send: impl Fn(Option<String>, Option<String>) -> F,
    ) -> Result<(), StoreError>
    where
        F: Future<Output = Result<T, aws_sdk_s3::error::SdkError<E>>>,
        E: aws_sdk_s3::error::ProvideErrorMetadata + std::error::Error + 'static,
    {
        loop {
            let condition = if self.lacks_conditions.load(Ordering::Relaxed) { &Condition::None } else { condition };
            let expected =
                if let Condition::Version(version) = condition { Some(format!("\"{version}\"")) } else { None };
            let Err(error) = send((*condition == Condition::Absent).then(|| "*".into()), expected).await else {
                return Ok(());
            };
            if *condition != Condition::None
                && error.raw_response().is_some_and(|response| response.status().as_u16() == 501)
            {
                self.lacks_conditions.store(true, Ordering::Relaxed);
                continue;
            }
            return Err(match sort(call, &error) {
                StoreError::NotFound => StoreError::Changed,
                other => other,
            });
        }
    }
}

#[async_trait]
impl Parts for Bucket {
    async fn put(&self, key: &str, body: Bytes, options: &WriteOptions) -> Result<(), StoreError> {
        let send = |absent, expected| {
            send_body!(
                describe!(self.client.put_object(), self, key, options)
                    .set_if_none_match(absent)
                    .set_if_match(expected),
                self,
                body.clone()
            )
        };
        self.conditionally("PutObject", &options.condition, send).await
    }

    async fn begin(&self, key: &str, options: &WriteOptions) -> Result<String, StoreError> {
        let output = describe!(self.client.create_multipart_upload(), self, key, options).send().await;
        output
            .map_err(|error| sort("CreateMultipartUpload", &error))?
            .upload_id
            .ok_or(StoreError::Outage("CreateMultipartUpload: the answer has no id".into()))
    }

    async fn put_part(&self, key: &str, upload: &str, number: i32, body: Bytes) -> Result<StoredPart, StoreError> {
        let request = self
            .client
            .upload_part()
            .bucket(&self.name)
            .key(key)
            .upload_id(upload)
            .part_number(number)
            .set_checksum_algorithm(self.checksum());
        let output = send_body!(request, self, body).await.map_err(|error| sort("UploadPart", &error))?;
        Ok(StoredPart { number, tag: output.e_tag.unwrap_or_default(), checksum: output.checksum_crc32 })
    }

    async fn complete(
        &self,
        key: &str,
        upload: &str,
        parts: Vec<StoredPart>,
        options: &WriteOptions,
    ) -> Result<(), StoreError> {
        let part = |part: StoredPart| {
            CompletedPart::builder().part_number(part.number).e_tag(part.tag).set_checksum_crc32(part.checksum).build()
        };
        let parts = CompletedMultipartUpload::builder().set_parts(Some(parts.into_iter().map(part).collect())).build();
        let request = self
            .client
            .complete_multipart_upload()
            .bucket(&self.name)
            .key(key)
            .upload_id(upload)
            .multipart_upload(parts);
        let send = |absent, expected| {
            request
                .clone()
                .set_if_none_match(absent)
                .set_if_match(expected)
                .customize()
                .config_override(time_limit(COMPLETE_TIME))
                .send()
        };
        self.conditionally("CompleteMultipartUpload", &options.condition, send).await
    }

    async fn abort(&self, key: &str, upload: &str) -> Result<(), StoreError> {
        match self.client.abort_multipart_upload().bucket(&self.name).key(key).upload_id(upload).send().await {
            Err(error) if !error.as_service_error().is_some_and(|error| error.is_no_such_upload()) => {
                Err(sort("AbortMultipartUpload", &error))
            }
            _ => Ok(()),
        }
    }
}
