//! Tries what a pipeline needs, without taking a message or leaving an object.

use aws_sdk_sqs::types::QueueAttributeName;
use futures::{StreamExt, TryStreamExt};

use super::check::{Pipeline, Place, SinkPlan, SourcePlan};
use super::{Resources, for_each_object};
use crate::source::{Queue, SqsQueue};
use crate::store::aws::{self, ClientSettings, Retries};
use crate::store::{S3Store, StoreError, WriteSettings};

/// No object is left under this name.
const TRIAL_NAME: &str = "_scrubline-doctor";

pub enum Verdict {
    Passed(String),
    /// With the reason.
    NotChecked(String),
    Failed {
        cause: String,
        fix: String,
    },
}

impl Verdict {
    pub fn failed(cause: impl ToString, fix: impl Into<String>) -> Self {
        Self::Failed { cause: cause.to_string(), fix: fix.into() }
    }

    /// For a call that the pipeline itself makes.
    fn of_needed(error: StoreError, permissions: &str) -> Self {
        let cause = error.to_string();
        let fix = match () {
            () if cause.contains("KMS") => {
                "let the role use the KMS key (kms:GenerateDataKey, kms:Decrypt), and check `kms_key_id`".into()
            }
            () if matches!(error, StoreError::Denied(_)) => format!("grant {permissions}"),
            () if cause.contains("NoSuchBucket")
                || cause.contains("NonExistentQueue")
                || cause.contains("QueueDoesNotExist")
                || cause.contains("No such file") =>
            {
                "create it, or correct its name".into()
            }
            () if cause.to_lowercase().contains("credentials") || cause.contains("status 403") => {
                "give valid credentials: keys, a `profile` or a role".into()
            }
            () => "check the endpoint, the region and the network".into(),
        };
        Self::Failed { cause, fix }
    }

    /// For a call that only the doctor makes.
    fn of_optional(error: StoreError, permission: &str) -> Self {
        match error {
            StoreError::Denied(_) => {
                Self::NotChecked(format!("the role lacks {permission}, which running does not need"))
            }
            other if other.to_string().contains("NotImplemented") => {
                Self::NotChecked("the store does not offer this".into())
            }
            other => Self::of_needed(other, permission),
        }
    }
}

struct Doctor<'a> {
    resources: &'a Resources,
    report: &'a mut (dyn FnMut(&str, Verdict) + Send),
    identities: Vec<aws::Identity>,
}

/// One try is enough to name a fix.
fn impatient(client: &ClientSettings) -> ClientSettings {
    ClientSettings { retries: Retries { most: 0, ..client.retries }, ..client.clone() }
}

impl Pipeline {
    /// Reports each check, by its subject, as soon as it is done.
    pub(crate) async fn examine(&self, resources: &Resources, report: &mut (dyn FnMut(&str, Verdict) + Send)) {
        let mut doctor = Doctor { resources, report, identities: Vec::new() };
        for (_, source) in self
            .sources
            .iter()
            .enumerate()
            .filter(|(index, _)| self.connectors.iter().any(|connector| connector.source == *index))
        {
            doctor.source(source).await;
        }
        for (index, sink) in self.sinks.iter().enumerate().filter(|(_, sink)| sink.is_enabled) {
            if let Some(connector) = self.connectors.iter().find(|connector| connector.sinks.contains(&index)) {
                doctor
                    .sink(sink, self.sources[connector.source].queue().and_then(|queue| queue.url.region.clone()))
                    .await;
            }
        }
        for worker in self.connectors.iter().flat_map(|connector| connector.model.workers()) {
            let verdict = match tokio::task::block_in_place(|| worker.greet()) {
                Ok(()) => Verdict::Passed("it answers an empty batch".into()),
                Err(fault) => {
                    Verdict::failed(fault, "run the worker by hand, and compare its replies with docs/workers.md")
                }
            };
            (doctor.report)(&format!("worker `{}`", worker.name()), verdict);
        }
    }
}

impl Doctor<'_> {
    async fn identity(&mut self, client: &ClientSettings) {
        if self.identities.contains(&client.identity) {
            return;
        }
        self.identities.push(client.identity.clone());
        // The keys of another store must not be shown to AWS.
        let verdict = match client.endpoint.clone().or_else(|| aws::service_endpoint("S3")) {
            Some(_) => Verdict::NotChecked(
                "a store with its own endpoint cannot be asked; reading and writing show whether the keys work".into(),
            ),
            None => self
                .resources
                .aws
                .caller(client)
                .await
                .map_or_else(|error| Verdict::of_optional(error, "sts:GetCallerIdentity"), Verdict::Passed),
        };
        (self.report)("identity", verdict);
    }

    /// Checks who uses a place, and gives it as the other checks are to use it.
    async fn approach(&mut self, place: &Place, likely_region: Option<String>) -> Place {
        let Place::Bucket { name, client } = place else { return place.clone() };
        let client = ClientSettings { likely_region, ..impatient(client) };
        self.identity(&client).await;
        Place::Bucket { name: name.clone(), client: Box::new(client) }
    }

    async fn source(&mut self, source: &SourcePlan) {
        let subject = |what: &str| format!("source `{}`: {what}", source.name);
        let place = match source.place() {
            Some(place) => Some(self.approach(place, None).await),
            None => None,
        };
        let mut queue_arn = None;
        if let Some(plan) = source.queue() {
            let queue = SqsQueue::new(&self.resources.aws, &plan.url, &impatient(&plan.client)).await;
            let (verdict, arn) = self::queue(&queue).await;
            (self.report)(&subject("queue"), verdict);
            if arn.is_some() {
                (self.report)(&subject("dead-letter queue"), dead_letters(&queue).await);
            }
            queue_arn = arn;
        }
        let Some(place) = place else { return };
        if let (Place::Bucket { name, client }, Some(_)) = (&place, source.queue()) {
            let bucket =
                S3Store::new(&self.resources.aws, name, client, WriteSettings::default(), self.resources.parts.clone())
                    .await;
            (self.report)(&subject("notification"), notification(&bucket, queue_arn).await);
        }
        let store = self.resources.store(&place, WriteSettings::default(), false).await;
        let first =
            std::pin::pin!(for_each_object(&*store, &crate::source::Filter::under(&source.filter.prefix)).take(1))
                .try_next()
                .await;
        let verdict = match first {
            Ok(None) => Verdict::NotChecked("it can be listed, but holds no object to read yet".into()),
            Ok(Some(object)) => match store.get(&object.key, None).await {
                Ok(_) | Err(StoreError::NotFound) => Verdict::Passed("an object can be read".into()),
                Err(error) => Verdict::of_needed(error, "s3:GetObject, and kms:Decrypt if the bucket has a KMS key"),
            },
            Err(error) => Verdict::of_needed(error, "s3:ListBucket; without it, a deleted object looks like a refusal"),
        };
        (self.report)(&subject("reading"), verdict);
    }

    async fn sink(&mut self, sink: &SinkPlan, likely_region: Option<String>) {
        let place = self.approach(&sink.place, likely_region).await;
        let store = self.resources.store(&place, sink.writing.clone(), false).await;
        let key = format!(
            "{}{}{TRIAL_NAME}",
            sink.prefix,
            if sink.prefix.is_empty() || sink.prefix.ends_with('/') { "" } else { "/" }
        );
        let verdict = match store.try_writing(&key).await {
            Ok(()) if sink.writing.kms_key_id.is_some() => {
                Verdict::Passed("an upload under the KMS key was begun and aborted".into())
            }
            Ok(()) => Verdict::Passed("an upload was begun and aborted".into()),
            Err(error) => Verdict::of_needed(
                error,
                "s3:PutObject and s3:AbortMultipartUpload, and the use of the bucket's KMS key",
            ),
        };
        (self.report)(&format!("sink `{}`: writing", sink.name), verdict);
    }
}

/// With the queue's ARN, if that could be read.
async fn queue(queue: &SqsQueue) -> (Verdict, Option<String>) {
    let arn = match queue.attribute(QueueAttributeName::QueueArn).await {
        Ok(arn) => arn,
        Err(error) => return (Verdict::of_optional(error, "sqs:GetQueueAttributes"), None),
    };
    // A receipt that no message has is refused only after the permission is checked.
    let receipt = TRIAL_NAME.to_owned();
    let tries =
        [queue.delete(std::slice::from_ref(&receipt)).await, queue.hide(&[(receipt, Default::default())]).await];
    let verdict =
        match tries.into_iter().find_map(|tried| tried.err().filter(|error| matches!(error, StoreError::Denied(_)))) {
            Some(error) => {
                Verdict::of_needed(error, "sqs:ReceiveMessage, sqs:DeleteMessage and sqs:ChangeMessageVisibility")
            }
            None => Verdict::Passed(format!("{} waiting", queue.backlog().await.unwrap_or(0))),
        };
    (verdict, arn)
}

async fn dead_letters(queue: &SqsQueue) -> Verdict {
    let policy = match queue.attribute(QueueAttributeName::RedrivePolicy).await {
        Ok(policy) => policy.and_then(|policy| serde_json::from_str::<serde_json::Value>(&policy).ok()),
        Err(error) => return Verdict::of_optional(error, "sqs:GetQueueAttributes"),
    };
    match policy.as_ref().map(|policy| policy["maxReceiveCount"].to_string().replace('"', "")).as_deref() {
        None => Verdict::failed(
            "the queue has no redrive policy, so a bad object's message comes back until it expires",
            "give it one, with a dead-letter queue and a maxReceiveCount of 5 or more",
        ),
        Some("1") => Verdict::failed("maxReceiveCount is 1, so nothing is ever tried again", "raise it to 5 or more"),
        Some(count) => Verdict::Passed(format!("it takes a message after {count} deliveries")),
    }
}

async fn notification(bucket: &S3Store, queue_arn: Option<String>) -> Verdict {
    match (bucket.notifications().await, queue_arn) {
        (Err(error), _) => Verdict::of_optional(error, "s3:GetBucketNotification"),
        (Ok(all), Some(arn)) if all.queue_arns.contains(&arn) => {
            Verdict::Passed("the bucket notifies the queue".into())
        }
        (Ok(all), _) if all.has_relay => Verdict::NotChecked(
            "the bucket notifies EventBridge or SNS; the way from there to the queue cannot be seen".into(),
        ),
        (Ok(all), None) if !all.queue_arns.is_empty() => Verdict::NotChecked("the queue's ARN is not known".into()),
        (Ok(_), _) => Verdict::failed(
            "the bucket does not tell the queue of new objects",
            "add a notification for s3:ObjectCreated:* with the queue as its target",
        ),
    }
}
