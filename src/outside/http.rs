//! A service that takes each request as a POST. It uses the HTTP client that the AWS SDK brings,
//! which follows no redirect.

use std::net::IpAddr;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::{Transport, Trouble, WorkerFile};
use crate::store::aws::Retries;
use crate::yaml::{At, Reporter};

/// A service that asks for a longer wait gets its work later, through the queue.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub struct Service {
    /// Without the URL's path and query, which could hold a secret.
    pub name: String,
    url: Uri,
    headers: HeaderMap,
    tls: TlsContext,
    connector: OnceLock<Connector>,
    timeout: Duration,
    retries: Retries,
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The client panics on a bad certificate, so each is tried here.
fn read_authorities(path: &Path) -> Result<TrustStore, String> {
    let pem = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let mut roots = rustls::RootCertStore::empty();
    let are_sound =
        CertificateDer::pem_slice_iter(&pem).all(|certificate| certificate.is_ok_and(|der| roots.add(der).is_ok()));
    (are_sound && !roots.is_empty())
        .then(|| TrustStore::empty().with_pem_certificate(pem))
        .ok_or("expected a file of certificates in PEM".into())
}

/// `Retry-After` is a number of seconds, or a date.
fn asked_wait(header: &str) -> Option<Duration> {
    header.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let until = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
        until.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}

impl Service {
    pub fn check(
        file: &WorkerFile,
        written: &At<String>,
        folder: &Path,
        timeout: Duration,
        reporter: &mut Reporter,
    ) -> Option<Self> {
        let is_web = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.authority().is_some_and(|host| !host.as_str().contains('@'))
        };
        let Some(url) = written.parse().ok().filter(is_web) else {
            reporter
                .error(written.at, "expected a URL that starts with https:// or http://; credentials go in `headers`");
            return None;
        };
        if url.scheme_str() == Some("http")
            && !is_loopback(url.host()?)
            && file.allow_plain_http.as_deref() != Some(&true)
        {
            reporter.error(written.at, "this would send personal data over the network in clear; use https://, or set `allow_plain_http: true`");
        }
        let mut headers =
            HeaderMap::from_iter([(http::header::CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (given, (name, value)) in
            file.headers.iter().flat_map(|given| given.iter().map(move |header| (given, header)))
        {
            match (HeaderName::try_from(name), HeaderValue::try_from(&value.0)) {
                (Ok(name), Ok(value)) if value.to_str().is_ok() => _ = headers.insert(name, value),
                _ => reporter.error(given.at, format!("the header `{name}` has a character that HTTP does not allow")),
            }
        }
        let trust = match &file.ca_file {
            Some(path) => read_authorities(&folder.join(&path.value))
                .inspect_err(|message| reporter.error(path.at, message))
                .ok()?,
            None => TrustStore::default(),
        };
        let retries = Retries {
            most: file.max_retries.as_deref().copied().unwrap_or(Retries::default().most),
            ..Retries::default()
        };
        let tls = TlsContext::builder().with_trust_store(trust).build().ok()?;
        Some(Self {
            name: url.authority()?.to_string(),
            url,
            headers,
            tls,
            connector: OnceLock::new(),
            timeout,
            retries,
        })
    }

    /// A failure comes with the wait that the service asked for.
    async fn post(&self, body: Bytes, most_reply_bytes: usize) -> Result<Vec<u8>, (Trouble, Option<Duration>)> {
        let broken = |error: &(dyn std::error::Error + 'static)| {
            let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
            (Trouble::Passing(format!("could not be reached, or broke off: {root}")), None)
        };
        let mut request = http::Request::new(body.into());
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (http::Method::POST, self.url.clone(), self.headers.clone());
        let connector = self.connector.get_or_init(|| {
            Connector::builder().tls_provider(Provider::Rustls(CryptoMode::AwsLc)).tls_context(self.tls.clone()).build()
        });
        let response = connector
            .call(HttpRequest::try_from(request).map_err(|error| broken(&error))?)
            .await
            .map_err(|error| broken(&error))?;
        let status = response.status().as_u16();
        match status {
            200 => {}
            300..=399 => {
                return Err((
                    Trouble::Lasting(format!("answered with a redirect ({status}), which is never followed")),
                    None,
                ));
            }
            401 | 403 | 408 | 429 | 500.. => {
                return Err((
                    Trouble::Passing(format!("answered with status {status}")),
                    response.headers().get("retry-after").and_then(asked_wait),
                ));
            }
            _ => return Err((Trouble::Lasting(format!("answered with status {status}")), None)),
        }
        let (mut body, mut reply) = (aws_sdk_s3::primitives::ByteStream::new(response.into_body()), Vec::new());
        while let Some(piece) = body.try_next().await.map_err(|error| broken(&error))? {
            reply.extend_from_slice(&piece);
            if reply.len() > most_reply_bytes {
                return Err((Trouble::oversized(), None));
            }
        }
        Ok(reply)
    }
}

#[async_trait]
impl Transport for Service {
    async fn exchange(&self, request: String, most_reply_bytes: usize) -> Result<Vec<u8>, Trouble> {
        let (body, mut failures) = (Bytes::from(request), 0);
        loop {
            let reply = tokio::time::timeout(self.timeout, self.post(body.clone(), most_reply_bytes)).await;
            failures += 1;
            match reply.map_err(|_| Trouble::timed_out(self.timeout))? {
                Err((Trouble::Passing(_), asked)) if failures <= self.retries.most && asked <= Some(LONGEST_WAIT) => {
                    tokio::time::sleep(asked.unwrap_or_default().max(self.retries.wait(failures))).await;
                }
                reply => return reply.map_err(|(trouble, _)| trouble),
            }
        }
    }
}
