//! A store in a bucket of an S3-compatible engine.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::{
    Attribute, Attributes, ClientConfigKey, GetOptions, ObjectStore, ObjectStoreExt, PutMode, PutOptions, RetryConfig,
    UpdateVersion,
};
use reqwest::Url;
use veriset_base::{Error, Result};
use veriset_client::layout::{MAX_SEGMENT, cache_control, segment_name};
use veriset_client::{Fetcher, Part};
use veriset_dictionary::paged::Segment;

use super::transfer::{self, Failure, Patience, check_length, printable};
use crate::segments::random_id;
use crate::storage::{Listed, Storage};

/// Stays in the bucket, so that a later check of conditional writes is one refused request.
const PROBE: &str = "claims/probe";
const PROBE_TEXT: &[u8] = b"conditional writes work\n";
const RACERS: usize = 4;
/// An engine may take long to order contended writes, so a write waits as if it were at least this long.
const LEAST_UPLOAD: usize = 128 << 10;

pub(crate) struct Bucket {
    client: Arc<AmazonS3>,
    bucket: String,
    prefix: Path,
    patience: Patience,
    endpoint: Option<String>,
}

impl Bucket {
    /// Opens `s3://BUCKET/PREFIX` with the settings in the `AWS_` variables.
    pub(crate) fn new(url: &str) -> Result<Self> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
            return Err(Error::input("a bucket is named as s3://BUCKET or s3://BUCKET/PREFIX"));
        }
        let wrong = |error: &dyn Display| Error::input(format!("{url}: {error}"));
        let prefix = Path::parse(prefix).map_err(|error| wrong(&error))?;
        let builder = AmazonS3Builder::from_env();
        let endpoint = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
        let endpoint = endpoint.iter().find_map(|key| builder.get_config_value(key));
        let plain = endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http://"));
        check_settings(&builder, endpoint.as_deref()).map_err(|why| wrong(&why))?;
        let client = builder
            .with_bucket_name(bucket)
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::AllowHttp), plain.to_string())
            // Tries and time limits are ours, the same as for a web host.
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "1day")
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_config(AmazonS3ConfigKey::DisableBulkDelete, "true")
            .build();
        let client = Arc::new(client.map_err(|error| wrong(&error))?);
        Ok(Self { client, bucket: bucket.into(), prefix, patience: Patience::from_env()?, endpoint })
    }

    fn run<T, F>(&self, name: &str, attempt: impl Fn(Arc<AmazonS3>, Path) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let path: Path = self.prefix.parts().chain(name.split_terminator('/').map(Into::into)).collect();
        transfer::run(|| attempt(self.client.clone(), path.clone()))
            .map_err(|why| Error::unavailable(format!("{self}/{name}: {why}")))
    }

    fn fetch(&self, name: &str, range: Option<Range<u64>>, limit: usize) -> Result<Option<Part>> {
        let patience = self.patience;
        self.run(name, |client, path| {
            let options = GetOptions { range: range.clone().map(Into::into), ..GetOptions::default() };
            async move {
                let mut clock = patience.start(0);
                let reply = match clock.wait(client.get_opts(&path, options)).await? {
                    Err(object_store::Error::NotFound { .. }) => return Ok(None),
                    // The library has no error of its own for a range that starts past the end.
                    Err(error) if error.to_string().contains("416 Range") => return Ok(Some(Part::default())),
                    other => other.map_err(failure)?,
                };
                let (offset, total) = (reply.range.start, Some(reply.meta.size));
                check_length(reply.range.end.saturating_sub(offset), limit)?;
                let mut chunks = reply.into_stream();
                while let Some(chunk) = clock.wait(chunks.next()).await? {
                    clock.receive(&chunk.map_err(failure)?, limit)?;
                }
                Ok(Some(Part { offset, bytes: clock.into_body(), total }))
            }
        })
    }

    fn put(&self, name: &str, bytes: &[u8], mode: PutMode) -> Result<bool> {
        let (bytes, patience) = (Bytes::copy_from_slice(bytes), self.patience);
        // For a CDN or a web endpoint in front of the bucket.
        let attributes = Attributes::from_iter([
            (Attribute::CacheControl, cache_control(name)),
            (Attribute::ContentType, "application/octet-stream"),
        ]);
        let options = PutOptions { mode, attributes, ..PutOptions::default() };
        self.run(name, |client, path| {
            let (bytes, options) = (bytes.clone(), options.clone());
            async move {
                let clock = patience.start(bytes.len().max(LEAST_UPLOAD));
                let creating = options.mode == PutMode::Create;
                match clock.wait(client.put_opts(&path, bytes.into(), options)).await? {
                    Ok(_) => Ok(true),
                    // S3 says the same of a conflict with a write that is still under way, and may yet fail.
                    Err(object_store::Error::AlreadyExists { .. }) if creating => {
                        let unsettled =
                            |error| Failure::Passing(format!("another write is under way: {}", printable(error)));
                        clock.wait(client.head(&path)).await?.map(|_| false).map_err(unsettled)
                    }
                    Err(object_store::Error::Precondition { .. }) => Ok(false),
                    Err(error) => Err(failure(error)),
                }
            }
        })
    }

    /// A small file, with the tag by which a write can demand that it is unchanged.
    fn tagged(&self, name: &str) -> Result<Option<(Bytes, UpdateVersion)>> {
        let patience = self.patience;
        let tag = self.run(name, |client, path| async move {
            match patience.start(0).wait(client.head(&path)).await? {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => Ok(Some(UpdateVersion { e_tag: found.map_err(failure)?.e_tag, version: None })),
            }
        })?;
        // The bytes are read second, so if the file changes in between, the tag is the one that is out of date.
        Ok(self.get(name, MAX_SEGMENT)?.zip(tag))
    }

    /// Two compactions that both replaced the list of packs would delete each other's files.
    fn check_swaps(&self) -> Result<()> {
        let stale = UpdateVersion { e_tag: Some(format!("\"{:032x}\"", 0)), version: None };
        if self.put(PROBE, PROBE_TEXT, PutMode::Update(stale))? {
            let why = "this engine ignores conditional writes (If-Match), so a compaction could lose data";
            return Err(Error::unavailable(format!("{self}: {why}")));
        }
        Ok(())
    }

    /// Whether several writers of one name at once have a single winner. Some engines check the condition, but not
    /// atomically with the write.
    fn orders_racing_writes(&self) -> Result<bool> {
        let id = random_id()?;
        let name = &format!("{PROBE}-{id:016x}");
        let results: Vec<_> = std::thread::scope(|scope| {
            let racers: Vec<_> = (0..RACERS).map(|i| scope.spawn(move || self.create(name, &[i as u8]))).collect();
            racers
                .into_iter()
                .map(|racer| racer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        // Without the right to delete, one byte stays behind.
        let _ = self.remove(name);
        Ok(results.into_iter().map(|won| won.map(usize::from)).sum::<Result<usize>>()? <= 1)
    }
}

/// The library panics on a setting that does not fit a URL or a header, such as a key pasted with its line end.
fn check_settings(builder: &AmazonS3Builder, endpoint: Option<&str>) -> Result<(), String> {
    let is_web = |url: Url| matches!(url.scheme(), "http" | "https");
    let plain = |text: &str, others: &[u8]| text.bytes().all(|b| b.is_ascii_alphanumeric() || others.contains(&b));
    if endpoint
        .is_some_and(|text| !plain(text, b"-._~:/[]") || !text.contains("://") || !Url::parse(text).is_ok_and(is_web))
    {
        return Err("AWS_ENDPOINT_URL must look like https://HOST or http://HOST:PORT".into());
    }
    if builder.get_config_value(&AmazonS3ConfigKey::Region).is_some_and(|region| !plain(&region, b"-_")) {
        return Err("AWS_REGION must look like eu-west-1".into());
    }
    for key in [AmazonS3ConfigKey::AccessKeyId, AmazonS3ConfigKey::Token] {
        if builder.get_config_value(&key).is_some_and(|text| !text.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(format!(
                "{} holds a space, a line end or another stray character",
                key.as_ref().to_uppercase()
            ));
        }
    }
    Ok(())
}

fn failure(error: object_store::Error) -> Failure {
    match error {
        object_store::Error::Generic { .. } => Failure::Passing(transfer::cause(&error)),
        _ => Failure::Lasting(printable(error)),
    }
}

impl Fetcher for Bucket {
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        Ok(self.fetch(name, None, limit)?.map(|part| part.bytes))
    }

    fn part(&self, segment: Segment, range: Range<u64>) -> Result<Option<Part>> {
        self.fetch(&segment_name(segment), Some(range), MAX_SEGMENT)
    }
}

impl Storage for Bucket {
    fn addresses(&self) -> Vec<String> {
        vec![format!("{self} at {}", self.endpoint.as_deref().unwrap_or_default())]
    }

    /// Two publishers that both won a claim would sign one version in two ways, so the engine has to show that it
    /// refuses a second create. The first writer of a store also stages a race, which can take seconds.
    fn prepare(&self) -> Result<()> {
        let probe = || self.create(PROBE, PROBE_TEXT);
        if !probe()? {
            return Ok(());
        }
        let sound = probe().and_then(|again| Ok(!again && self.orders_racing_writes()?));
        if sound != Ok(true) {
            let _ = self.remove(PROBE);
        }
        let why = "this engine ignores conditional writes (If-None-Match), so two publishers could fork the dictionary";
        sound?.then_some(()).ok_or_else(|| Error::unavailable(format!("{self}: {why}")))
    }

    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.put(name, bytes, PutMode::Create)
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.put(name, bytes, PutMode::Overwrite).map(drop)
    }

    fn swap(&self, name: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool> {
        self.check_swaps()?;
        let mode = match (self.tagged(name)?, old) {
            (None, None) => PutMode::Create,
            (Some((found, tag)), Some(old)) if found == old => PutMode::Update(tag),
            _ => return Ok(false),
        };
        // A request that was retried finds the file of its own first try.
        Ok(self.put(name, new, mode)? || self.get(name, MAX_SEGMENT)?.is_some_and(|found| found == new))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let patience = self.patience;
        self.run(name, |client, path| async move {
            match patience.start(0).wait(client.delete(&path)).await? {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                other => other.map_err(failure),
            }
        })
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let (patience, is_top) = (self.patience, folder.is_empty());
        let found = self.run(folder, |client, path| async move {
            if is_top {
                return Ok(patience
                    .start(0)
                    .wait(client.list_with_delimiter(Some(&path)))
                    .await?
                    .map_err(failure)?
                    .objects);
            }
            // There may be many pages, each with a time limit of its own.
            let (mut stream, mut found) = (client.list(Some(&path)), Vec::new());
            while let Some(object) = patience.start(0).wait(stream.next()).await? {
                found.push(object.map_err(failure)?);
            }
            Ok(found)
        })?;
        let listed = |object: object_store::ObjectMeta| {
            let parts =
                Vec::from_iter(object.location.prefix_match(&self.prefix)?.map(|part| part.as_ref().to_owned()));
            Some(Listed { name: parts.join("/"), bytes: object.size, modified: object.last_modified.into() })
        };
        Ok(found.into_iter().filter_map(listed).collect())
    }
}

impl Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("s3://{}/{}", self.bucket, self.prefix).trim_end_matches('/'))
    }
}
