//! One contract for every store.

use futures::TryStreamExt;

use super::aws::{Aws, ClientSettings};
use super::memory::MemoryStore;
use super::*;
use crate::source::Filter;

async fn stage(store: &dyn Store, key: &str, bytes: Vec<u8>, options: WriteOptions) -> Box<dyn Staged> {
    let mut staged = store.create(key, WriteOptions { content_type: "text/plain", ..options }).unwrap();
    blocking(move || Ok(staged.write_all(&bytes).map(|()| staged)?)).await.unwrap()
}

async fn keys(store: &dyn Store, prefix: &str) -> Vec<String> {
    crate::pipeline::for_each_object(store, &Filter::under(prefix)).map_ok(|info| info.key).try_collect().await.unwrap()
}

/// An object of `large_bytes` takes several parts.
async fn keeps_the_contract(store: &dyn Store, large_bytes: usize) {
    let large: Vec<u8> = (0..large_bytes).map(|at| (at % 251) as u8).collect();
    for (key, bytes) in [("a/empty", Vec::new()), ("a/café 1+1=2%.csv", b"small".to_vec()), ("ab/large", large.clone())]
    {
        let staged = stage(store, key, bytes.clone(), WriteOptions::default()).await;
        assert!(matches!(store.head(key).await, Err(StoreError::NotFound)), "nothing shows before the commit");
        staged.commit().await.unwrap();
        assert!(read_all(store, key, u64::MAX).await.unwrap() == bytes, "{key}");
    }
    stage(store, "a/aborted", large.clone(), WriteOptions::default()).await.abort().await;
    store.try_writing("a/tried").await.unwrap();
    assert_eq!(keys(store, "a").await, ["a/café 1+1=2%.csv", "a/empty", "ab/large"]);
    assert_eq!(keys(store, "ab/").await, ["ab/large"]);

    let ranges = store.get("ab/large", None).await.unwrap().ranges.unwrap();
    assert_eq!(blocking(move || Ok(ranges.read(300..310)?)).await.unwrap(), large[300..310]);

    let (before, metadata) =
        (store.head("a/empty").await.unwrap(), Metadata::from([("scrubline-x".into(), "1".into())]));
    let write = async |condition| {
        stage(
            store,
            "a/empty",
            b"new".to_vec(),
            WriteOptions { condition, metadata: metadata.clone(), ..WriteOptions::default() },
        )
        .await
        .commit()
        .await
    };
    assert!(matches!(write(Condition::Absent).await, Err(StoreError::Changed)));
    write(Condition::Version(before.version.clone())).await.unwrap();
    let after = store.head("a/empty").await.unwrap();
    assert!(after.version != before.version && after.size == 3);
    // A folder keeps metadata only where its file system has extended attributes.
    assert!(after.metadata == metadata || after.metadata.is_empty() && store.url("").starts_with('/'));

    store.delete("a/empty").await.unwrap();
    store.delete("a/empty").await.unwrap();
    assert!(matches!(store.get("a/empty", None).await, Err(StoreError::NotFound)));
}

#[tokio::test]
async fn memory_keeps_the_contract_and_leaves_no_upload_open() {
    let store = MemoryStore::default();
    keeps_the_contract(&store, 2000).await;
    assert!(store.0.open_uploads.lock().is_empty());
}

#[tokio::test]
async fn a_folder_keeps_the_contract_and_no_key_leads_out_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = LocalStore::new(folder.path().into(), true);
    keeps_the_contract(&store, 2000).await;
    for key in ["../x", "a/../../x", "/etc/x", "a\nb"] {
        assert!(matches!(store.create(key, WriteOptions::default()), Err(StoreError::Refused(_))), "{key}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs S3; run scripts/test"]
async fn s3_keeps_the_contract_and_a_missing_bucket_is_never_a_missing_object() {
    let (aws, name) = (Aws::default(), format!("contract-{}", fastrand::u64(..)));
    let settings = ClientSettings {
        endpoint: Some(std::env::var("SCRUBLINE_TEST_ENDPOINT").unwrap()),
        ..ClientSettings::default()
    };
    let store = S3Store::new(&aws, &name, &settings, WriteSettings::default(), PartBudget::new(64 << 20)).await;
    assert!(matches!(store.get("a", None).await, Err(StoreError::Outage(_))));
    let config = aws_sdk_s3::config::Builder::from(&aws.config(&settings).await).force_path_style(true).build();
    aws_sdk_s3::Client::from_conf(config).create_bucket().bucket(&name).send().await.unwrap();
    keeps_the_contract(&store, 9 << 20).await;
}
