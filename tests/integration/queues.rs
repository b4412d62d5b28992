//! From SQS and S3 to S3, on an emulator.

use aws_sdk_s3::types::{Event, NotificationConfiguration, QueueConfiguration};
use aws_sdk_sqs::types::QueueAttributeName;

use crate::support::*;

/// Two buckets, and a queue that the first notifies.
struct Stack {
    s3: aws_sdk_s3::Client,
    sqs: aws_sdk_sqs::Client,
    source: String,
    destination: String,
    queue: String,
    sandbox: Sandbox,
}

impl Stack {
    async fn new(sink: &str) -> Self {
        let endpoint = std::env::var("SCRUBLINE_TEST_ENDPOINT").unwrap();
        let config = aws_config::defaults(aws_config::BehaviorVersion::latest()).endpoint_url(endpoint).load().await;
        let s3 =
            aws_sdk_s3::Client::from_conf(aws_sdk_s3::config::Builder::from(&config).force_path_style(true).build());
        let (sqs, [source, destination]) =
            (aws_sdk_sqs::Client::new(&config), ["in", "out"].map(|name| format!("{name}-{}", fastrand::u64(..))));
        let queue = sqs.create_queue().queue_name(&source).send().await.unwrap().queue_url.unwrap();
        let stack = Self { s3, sqs, source, destination, queue, sandbox: Sandbox::with(&[]) };
        for bucket in [&stack.source, &stack.destination] {
            stack.s3.create_bucket().bucket(bucket).send().await.unwrap();
        }
        let target = QueueConfiguration::builder()
            .queue_arn(stack.attribute(QueueAttributeName::QueueArn).await)
            .events(Event::S3ObjectCreated);
        let notification = NotificationConfiguration::builder().queue_configurations(target.build().unwrap()).build();
        stack
            .s3
            .put_bucket_notification_configuration()
            .bucket(&stack.source)
            .notification_configuration(notification)
            .send()
            .await
            .unwrap();
        let Self { source, destination, queue, .. } = &stack;
        let pipeline = format!(
            "version: 1\n\
             sources: [{{name: in, type: s3, config: {{bucket: {source}, path_prefix: in, glob_filter: '*.csv*', trigger: {{type: sqs, endpoint: '{queue}'}}}}}}]\n\
             sinks: [{{name: out, type: s3, config: {{bucket: {destination}, path_prefix: out, {sink}}}}}]\n\
             connectors: [{{name: c, source: in, sink: out, model: '${{MODEL:-transform/redact}}'}}]\n"
        );
        stack.sandbox.write("p.yaml", pipeline);
        stack
    }

    async fn attribute(&self, name: QueueAttributeName) -> String {
        let answer =
            self.sqs.get_queue_attributes().queue_url(&self.queue).attribute_names(name.clone()).send().await.unwrap();
        answer.attributes.unwrap().remove(&name).unwrap()
    }

    async fn messages(&self) -> u32 {
        let (visible, hidden) = (
            QueueAttributeName::ApproximateNumberOfMessages,
            QueueAttributeName::ApproximateNumberOfMessagesNotVisible,
        );
        self.attribute(visible).await.parse::<u32>().unwrap() + self.attribute(hidden).await.parse::<u32>().unwrap()
    }

    async fn upload(&self, key: &str, body: &str) {
        self.s3
            .put_object()
            .bucket(&self.source)
            .key(key)
            .metadata("owner", PLANTED)
            .body(body.as_bytes().to_vec().into())
            .send()
            .await
            .unwrap();
    }

    async fn outputs(&self) -> Vec<(String, String)> {
        let mut outputs = Vec::new();
        for key in self
            .s3
            .list_objects_v2()
            .bucket(&self.destination)
            .send()
            .await
            .unwrap()
            .contents()
            .iter()
            .filter_map(|object| object.key())
        {
            let object = self.s3.get_object().bucket(&self.destination).key(key).send().await.unwrap();
            assert!(!format!("{:?}", object.metadata).contains(PLANTED));
            outputs.push((key.into(), String::from_utf8(object.body.collect().await.unwrap().to_vec()).unwrap()));
        }
        outputs
    }
}

#[tokio::test]
#[ignore = "needs S3 and SQS; run scripts/test"]
async fn each_message_gets_its_outcome() {
    let stack = Stack::new("").await;
    for (key, body) in [
        ("in/a b+c=é.csv", PEOPLE),
        ("in/bad.csv", "a,b\n1,2\n3\n"),
        ("in/other.txt", "x"),
        ("in/folder/", ""),
        ("in/gone.csv", PEOPLE),
    ] {
        stack.upload(key, body).await;
    }
    stack.s3.delete_object().bucket(&stack.source).key("in/gone.csv").send().await.unwrap();
    stack.sqs.send_message().queue_url(&stack.queue).message_body(PLANTED).send().await.unwrap();
    let log = stack.sandbox.run("run p.yaml --once").ends(1, "1 written").stderr;
    assert!(
        ["filtered_out 1", "folder_marker 1", "object_gone 1", "2 failed"].iter().all(|outcome| log.contains(outcome)),
        "{log}"
    );
    assert_eq!(stack.outputs().await, [("out/a b+c=é.csv".into(), REDACTED.into())]);
    assert_eq!(stack.messages().await, 2, "the bad object's and the unrecognised one stay");
}

#[tokio::test]
#[ignore = "needs S3 and SQS; run scripts/test"]
async fn a_message_with_several_records_is_deleted_only_when_all_are_done() {
    let stack = Stack::new("").await;
    let silence = stack.s3.put_bucket_notification_configuration().bucket(&stack.source);
    silence.notification_configuration(NotificationConfiguration::builder().build()).send().await.unwrap();
    for (key, body) in
        [("in/a.csv", PEOPLE), ("in/b.csv", PEOPLE), ("in/c.csv", PEOPLE), ("in/bad.csv", "a,b\n1,2\n3\n")]
    {
        stack.upload(key, body).await;
    }
    for keys in [["in/a.csv", "in/b.csv"], ["in/bad.csv", "in/c.csv"]] {
        let records = keys.map(|key| {
            serde_json::json!({"eventSource": "aws:s3", "eventName": "ObjectCreated:Put", "s3": {"bucket": {"name": stack.source}, "object": {"key": key}}})
        });
        let body = serde_json::json!({"Records": records}).to_string();
        stack.sqs.send_message().queue_url(&stack.queue).message_body(body).send().await.unwrap();
    }
    stack.sandbox.run("run p.yaml --once").ends(1, "3 written");
    assert_eq!((stack.outputs().await.len(), stack.messages().await), (3, 1));
}

#[tokio::test]
#[ignore = "needs S3 and SQS; run scripts/test"]
async fn backfill_skips_what_is_up_to_date_and_redoes_what_a_new_policy_changes() {
    let stack = Stack::new("emit_verification_manifest: true").await;
    stack.upload("in/planted@corp.test/a.csv", PEOPLE).await;
    stack.sandbox.run("backfill p.yaml --dry-run").ends(0, "0 written");
    stack.sandbox.run("backfill p.yaml").ends(0, "1 written");
    stack.sandbox.run("backfill p.yaml --enqueue").ends(0, "1 enqueued");
    stack.sandbox.run("run p.yaml --once").ends(0, "up_to_date 2");
    Ran::of(stack.sandbox.command("backfill p.yaml").env("MODEL", "transform/hash")).ends(0, "1 written");
    stack.sandbox.run("verify p.yaml").ends(0, "1 sound");
    assert!(!format!("{:?}", stack.outputs().await).contains("corp.test"));

    stack.upload("in/b.csv", PEOPLE).await;
    stack.sandbox.run("backfill p.yaml").ok();
    stack.upload("in/b.csv.gz", PEOPLE).await;
    stack.sandbox.run("backfill p.yaml").ends(1, "its destination is taken");
}

#[tokio::test]
#[ignore = "needs S3 and SQS; run scripts/test"]
async fn a_missing_destination_keeps_the_message_and_doctor_names_the_fixes() {
    let stack = Stack::new("").await;
    stack.upload("in/a.csv", PEOPLE).await;
    let before = stack.messages().await;
    let report = stack.sandbox.run("doctor p.yaml").ends(1, "failed checks: 1").stdout;
    assert!(report.contains("no redrive policy") && report.contains("the bucket notifies the queue"), "{report}");
    assert!(stack.outputs().await.is_empty() && stack.messages().await == before);

    stack.s3.delete_bucket().bucket(&stack.destination).send().await.unwrap();
    assert!(stack.sandbox.run("doctor p.yaml").ends(1, "failed checks: 2").stdout.contains("create it"));
    stack.sandbox.run("run p.yaml --once").ends(1, "1 input left for another try");
    assert_eq!(stack.messages().await, 1);
}

#[tokio::test]
#[ignore = "needs S3 and SQS; run scripts/test"]
async fn sigterm_stores_the_open_batch_and_deletes_its_messages() {
    let stack = Stack::new("mode: batch, format: csv, max_batch_age_ms: 600000").await;
    stack.upload("in/a.csv", PEOPLE).await;
    let service = stack.sandbox.serve("run p.yaml");
    wait_until(|| service.ask("GET /readyz").contains("200 OK"));
    while stack.attribute(QueueAttributeName::ApproximateNumberOfMessages).await != "0"
        || !service.ask("GET /metrics").contains("in_progress{connector=\"c\"} 0")
    {}
    assert!(stack.outputs().await.is_empty());
    assert_eq!(service.stop(), Some(0));
    assert_eq!((stack.outputs().await[0].1.as_str(), stack.messages().await), (REDACTED, 0));
}
