//! A queue on SQS.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::{
    BatchResultErrorEntry, ChangeMessageVisibilityBatchRequestEntry, DeleteMessageBatchRequestEntry,
    MessageSystemAttributeName, QueueAttributeName, SendMessageBatchRequestEntry,
};

use super::{Entry, Message, Queue};
use crate::store::StoreError;
use crate::store::aws::{self, Aws, ClientSettings, sort};

/// What a queue's URL tells. The SDK reads neither region nor endpoint from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueUrl {
    pub url: String,
    pub region: Option<String>,
    /// Set unless the SDK's own endpoint for the region is the right one.
    origin: Option<String>,
    is_on_aws: bool,
}

impl QueueUrl {
    pub fn parse(url: &str) -> Result<Self, &'static str> {
        let parts = url
            .split_once("://")
            .filter(|(scheme, _)| matches!(*scheme, "http" | "https"))
            .and_then(|(scheme, rest)| Some((scheme, rest.split_once('/')?)));
        let (scheme, (authority, _)) = parts
            .filter(|(_, (authority, path))| !authority.is_empty() && !path.is_empty())
            .ok_or("expected a queue's URL, such as https://sqs.us-east-2.amazonaws.com/123456789012/inbound")?;
        let host = authority.split(':').next().unwrap_or(authority);
        let is_on_aws = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws", ".amazonaws.eu"]
            .iter()
            .any(|suffix| host.ends_with(suffix));
        let is_region = |label: &&str| {
            label.split('-').count() >= 3 && label.ends_with(|c: char| c.is_ascii_digit()) && !label.starts_with("vpce")
        };
        let region = host.split('.').find(is_region).or((host == "queue.amazonaws.com").then_some("us-east-1"));
        let is_own_endpoint = !is_on_aws || host.contains(".vpce.") || host.starts_with("sqs-fips.");
        Ok(Self {
            url: url.into(),
            region: region.map(String::from),
            origin: is_own_endpoint.then(|| format!("{scheme}://{authority}")),
            is_on_aws,
        })
    }
}

pub struct SqsQueue {
    client: Client,
    url: String,
}

impl SqsQueue {
    pub async fn new(aws: &Aws, url: &QueueUrl, settings: &ClientSettings) -> Self {
        let shared = aws
            .config(&ClientSettings { region: settings.region.clone().or(url.region.clone()), ..settings.clone() })
            .await;
        let mut config = aws_sdk_sqs::config::Builder::from(&shared);
        let own = url.origin.clone().filter(|_| !url.is_on_aws || shared.endpoint_url().is_none());
        if let Some(endpoint) = aws::service_endpoint("SQS").or(own) {
            config = config.endpoint_url(endpoint);
        }
        Self { client: Client::from_conf(config.build()), url: url.url.clone() }
    }

    /// Sends up to ten messages. On a FIFO queue, each is a group of its own.
    pub async fn send(&self, bodies: &[String]) -> Result<Vec<Entry>, StoreError> {
        let entry = |(index, body): (usize, &String)| {
            let unique = self.url.ends_with(".fifo").then(|| format!("{:x}", fastrand::u128(..)));
            let entry = SendMessageBatchRequestEntry::builder().id(index.to_string()).message_body(body);
            entry.set_message_group_id(unique.clone()).set_message_deduplication_id(unique).build().ok()
        };
        let request = self
            .client
            .send_message_batch()
            .queue_url(&self.url)
            .set_entries(bodies.iter().enumerate().map(entry).collect());
        Ok(entries(bodies.len(), request.send().await.map_err(|error| sort("SendMessageBatch", &error))?.failed()))
    }

    pub async fn attribute(&self, name: QueueAttributeName) -> Result<Option<String>, StoreError> {
        let output = self.client.get_queue_attributes().queue_url(&self.url).attribute_names(name.clone()).send().await;
        Ok(output
            .map_err(|error| sort("GetQueueAttributes", &error))?
            .attributes
            .and_then(|mut attributes| attributes.remove(&name)))
    }
}

/// A batch call can succeed as a whole and fail for some of its entries.
fn entries(count: usize, failed: &[BatchResultErrorEntry]) -> Vec<Entry> {
    let result = |index: usize| match failed.iter().find(|failure| failure.id() == index.to_string()) {
        None => Entry::Done,
        Some(failure) if failure.sender_fault() && !failure.code().contains("Throttl") => Entry::Lost,
        Some(_) => Entry::TryAgain,
    };
    (0..count).map(result).collect()
}

#[async_trait]
impl Queue for SqsQueue {
    fn name(&self) -> String {
        self.url.clone()
    }

    async fn receive(&self, most: usize, wait: Duration, lease: Duration) -> Result<Vec<Message>, StoreError> {
        let request = self.client.receive_message().queue_url(&self.url).max_number_of_messages(most as i32);
        let request = request.wait_time_seconds(wait.as_secs() as i32).visibility_timeout(lease.as_secs() as i32);
        let output =
            request.message_system_attribute_names(MessageSystemAttributeName::ApproximateReceiveCount).send().await;
        let message = |message: aws_sdk_sqs::types::Message| {
            let count = message.attributes().and_then(|attributes| {
                attributes.get(&MessageSystemAttributeName::ApproximateReceiveCount)?.parse().ok()
            });
            Some(Message {
                id: message.message_id?,
                body: message.body.unwrap_or_default(),
                receipt: message.receipt_handle?,
                deliveries: count.unwrap_or(1),
            })
        };
        Ok(output
            .map_err(|error| sort("ReceiveMessage", &error))?
            .messages
            .into_iter()
            .flatten()
            .filter_map(message)
            .collect())
    }

    async fn delete(&self, receipts: &[String]) -> Result<Vec<Entry>, StoreError> {
        let entry = |(index, receipt): (usize, &String)| {
            DeleteMessageBatchRequestEntry::builder().id(index.to_string()).receipt_handle(receipt).build().ok()
        };
        let request = self
            .client
            .delete_message_batch()
            .queue_url(&self.url)
            .set_entries(receipts.iter().enumerate().map(entry).collect());
        Ok(entries(receipts.len(), request.send().await.map_err(|error| sort("DeleteMessageBatch", &error))?.failed()))
    }

    async fn hide(&self, hidden: &[(String, Duration)]) -> Result<Vec<Entry>, StoreError> {
        let entry = |(index, (receipt, time)): (usize, &(String, Duration))| {
            let entry = ChangeMessageVisibilityBatchRequestEntry::builder().id(index.to_string());
            entry.receipt_handle(receipt).visibility_timeout(time.as_secs() as i32).build().ok()
        };
        let request = self
            .client
            .change_message_visibility_batch()
            .queue_url(&self.url)
            .set_entries(hidden.iter().enumerate().map(entry).collect());
        Ok(entries(
            hidden.len(),
            request.send().await.map_err(|error| sort("ChangeMessageVisibilityBatch", &error))?.failed(),
        ))
    }

    async fn backlog(&self) -> Result<u64, StoreError> {
        Ok(self
            .attribute(QueueAttributeName::ApproximateNumberOfMessages)
            .await?
            .and_then(|count| count.parse().ok())
            .unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_region_and_endpoint() {
        for (host, region, is_own_endpoint) in [
            ("sqs.us-east-2.amazonaws.com", Some("us-east-2"), false),
            ("sqs.cn-north-1.amazonaws.com.cn", Some("cn-north-1"), false),
            ("sqs.eu-west-1.api.aws", Some("eu-west-1"), false),
            ("eu-west-3.queue.amazonaws.com", Some("eu-west-3"), false),
            ("queue.amazonaws.com", Some("us-east-1"), false),
            ("sqs-fips.us-gov-west-1.amazonaws.com", Some("us-gov-west-1"), true),
            ("vpce-0a1-b2.sqs.us-west-2.vpce.amazonaws.com", Some("us-west-2"), true),
            ("127.0.0.1:4566", None, true),
        ] {
            let url = QueueUrl::parse(&format!("https://{host}/123456789012/inbound")).unwrap();
            assert_eq!((url.region.as_deref(), url.origin.is_some()), (region, is_own_endpoint), "{host}");
        }
        assert!(QueueUrl::parse("inbound").is_err() && QueueUrl::parse("https://host").is_err());
    }

    #[test]
    fn failed_entries_are_told_from_the_rest() {
        let failure = |id: &str, is_ours| {
            BatchResultErrorEntry::builder().id(id).code("Code").sender_fault(is_ours).build().unwrap()
        };
        assert_eq!(entries(3, &[failure("2", true), failure("0", false)]), [Entry::TryAgain, Entry::Done, Entry::Lost]);
    }
}
