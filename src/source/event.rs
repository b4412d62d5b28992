//! Reads S3 notifications: direct, through SNS or EventBridge, and from MinIO and Ceph.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

/// MinIO also files changes of tags and retention under `ObjectCreated`, so these are listed.
const CREATIONS: [&str; 4] = ["Put", "Post", "Copy", "CompleteMultipartUpload"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Created(Notice),
    Removed(Notice),
    Test,
    /// About an object, but with no new content.
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notice {
    pub bucket: String,
    pub key: String,
    pub version_id: Option<String>,
    pub time: Option<jiff::Timestamp>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("unrecognised message: {0}")]
pub struct Unrecognised(&'static str);

pub fn read(body: &str) -> Result<Vec<Event>, Unrecognised> {
    let parse = |text| serde_json::from_str::<Value>(text).map_err(|_| Unrecognised("it is not JSON"));
    let mut message = parse(body)?;
    if message["Type"] == "Notification" {
        message = parse(message["Message"].as_str().unwrap_or_default())?;
    }
    match &message["Records"] {
        Value::Array(records) => records.iter().map(record).collect(),
        _ if message["Event"] == "s3:TestEvent" => Ok(vec![Event::Test]),
        _ if message["source"] == "aws.s3" => Ok(vec![from_event_bridge(&message)?]),
        _ => Err(Unrecognised("it is no S3 notification, directly or through SNS or EventBridge")),
    }
}

fn notice(place: &Value, version_field: &str, time: &Value) -> Result<Notice, Unrecognised> {
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(String::from);
    let (bucket, key) = text(&place["bucket"]["name"])
        .zip(text(&place["object"]["key"]))
        .ok_or(Unrecognised("it names no bucket or no key"))?;
    let version_id = text(&place["object"][version_field]).filter(|version| version != "null");
    Ok(Notice { bucket, key, version_id, time: time.as_str().and_then(|time| time.parse().ok()) })
}

fn record(record: &Value) -> Result<Event, Unrecognised> {
    let source = record["eventSource"].as_str().unwrap_or("aws:s3");
    let name = record["eventName"]
        .as_str()
        .filter(|_| source.ends_with(":s3"))
        .ok_or(Unrecognised("a record is no S3 event"))?;
    if record["eventVersion"].as_str().is_some_and(|version| version.split('.').next() != Some("2")) {
        return Err(Unrecognised("its eventVersion is not 2.x"));
    }
    let event = match name.trim_start_matches("s3:").split_once(':') {
        Some(("ObjectCreated", how)) if CREATIONS.contains(&how) => Event::Created,
        Some(("ObjectRemoved" | "LifecycleExpiration", _)) => Event::Removed,
        _ => return Ok(Event::Other),
    };
    let mut notice = notice(&record["s3"], "versionId", &record["eventTime"])?;
    if source != "ceph:s3" {
        // Keys are form-encoded. Swap `+` first, or a real `%2B` would become a space.
        notice.key = percent_decode_str(&notice.key.replace('+', " "))
            .decode_utf8()
            .map_err(|_| Unrecognised("its key is not UTF-8"))?
            .into();
    }
    Ok(event(notice))
}

/// EventBridge gives keys as they are.
fn from_event_bridge(message: &Value) -> Result<Event, Unrecognised> {
    let notice = || notice(&message["detail"], "version-id", &message["time"]);
    match message["detail-type"].as_str() {
        Some("Object Created") => notice().map(Event::Created),
        Some("Object Deleted") => notice().map(Event::Removed),
        Some(other) if other.starts_with("Object ") => Ok(Event::Other),
        _ => Err(Unrecognised("it is no EventBridge notification about an object")),
    }
}

/// The notification that S3 would send.
pub fn write(bucket: &str, key: &str, is_removal: bool) -> String {
    let place =
        json!({"bucket": {"name": bucket}, "object": {"key": utf8_percent_encode(key, NON_ALPHANUMERIC).to_string()}});
    let name = if is_removal { "ObjectRemoved:Delete" } else { "ObjectCreated:Put" };
    json!({"Records": [{"eventVersion": "2.1", "eventSource": "aws:s3", "eventName": name, "s3": place}]}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "in/dt=1/café a+b 100%25.csv";

    fn direct(source: &str, name: &str, key: &str) -> Value {
        json!({"Records": [{"eventVersion": "2.9", "eventSource": source, "eventName": name, "new": 1, "s3": {"bucket": {"name": "b"}, "object": {"key": key, "versionId": ""}}}]})
    }

    fn bridged(kind: &str) -> Value {
        json!({"source": "aws.s3", "detail-type": kind, "detail": {"bucket": {"name": "b"}, "object": {"key": KEY}}})
    }

    /// The reading of a message, which must be the same within an SNS envelope.
    fn reading(message: &Value) -> Result<Vec<Event>, Unrecognised> {
        let wrapped = json!({"Type": "Notification", "Message": message.to_string()});
        assert_eq!(read(&wrapped.to_string()), read(&message.to_string()));
        read(&message.to_string())
    }

    #[test]
    fn each_form_gives_the_true_key() {
        let created = Ok(vec![Event::Created(Notice { bucket: "b".into(), key: KEY.into(), ..Notice::default() })]);
        assert_eq!(reading(&direct("aws:s3", "ObjectCreated:Put", "in/dt%3D1/caf%C3%A9+a%2Bb+100%2525.csv")), created);
        assert_eq!(
            reading(&direct("minio:s3", "s3:ObjectCreated:Copy", "in%2Fdt%3D1%2Fcaf%C3%A9+a%2Bb+100%2525.csv")),
            created
        );
        assert_eq!(reading(&direct("ceph:s3", "ObjectCreated:Post", KEY)), created);
        assert_eq!(reading(&bridged("Object Created")), created);
        assert_eq!(read(&write("b", KEY, false)), created);
    }

    #[test]
    fn what_brings_no_content_is_told_apart() {
        assert_eq!(reading(&json!({"Event": "s3:TestEvent"})), Ok(vec![Event::Test]));
        assert_eq!(reading(&direct("minio:s3", "s3:ObjectCreated:PutTagging", "k")), Ok(vec![Event::Other]));
        assert_eq!(reading(&bridged("Object Restore Completed")), Ok(vec![Event::Other]));
        assert!(matches!(reading(&direct("aws:s3", "ObjectRemoved:Delete", "k")).unwrap()[..], [Event::Removed(_)]));
        assert!(matches!(reading(&bridged("Object Deleted")).unwrap()[..], [Event::Removed(_)]));
    }

    #[test]
    fn a_foreign_message_is_never_taken_for_an_empty_one() {
        for message in [
            json!({"files": ["a.csv"]}),
            json!([1]),
            json!({"Records": [{"eventSource": "aws:kinesis", "eventName": "x"}]}),
            direct("aws:s3", "ObjectCreated:Put", ""),
        ] {
            assert!(reading(&message).is_err(), "{message}");
        }
        assert!(read("a.csv").is_err());
    }
}
