//! Reads a response within a size limit, and turns a failed request into an error with a class and
//! advice.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use rustls::Error::{InvalidCertificate, InvalidMessage};
use ureq::{Body, Timeout};
use url::Url;

use super::retry;
use crate::deadline::Deadline;
use crate::error::{Symptom, printable};
use crate::{Class, Error, address, limits};

pub(crate) struct Response {
    /// Where the redirects ended.
    pub(crate) url: Url,
    inner: ureq::http::Response<Body>,
    deadline: Deadline,
}

impl Response {
    pub(super) fn new(url: Url, inner: ureq::http::Response<Body>, deadline: Deadline) -> Self {
        Self {
            url,
            inner,
            deadline,
        }
    }

    pub(crate) fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    pub(super) fn redirect(&self) -> Option<&str> {
        let redirects = matches!(self.status(), 301..=303 | 307 | 308);
        self.header("location").filter(|_| redirects)
    }

    /// The body of a failure is never shown, since a server may echo the request in it.
    pub(crate) fn success(self, how_to_log_in: &str) -> Result<Self, Error> {
        let (class, fix) = match self.status() {
            200 => return Ok(self),
            401 | 403 => (Class::Forbidden, how_to_log_in),
            404 | 410 => (Class::NotFound, "check the name and the URL"),
            408 | 504 => (Class::Timeout, "try again later"),
            429 => (Class::RateLimited, "log in, or try again later"),
            500.. => (Class::Unavailable, "try again later"),
            _ => (Class::Invalid, "check the URL"),
        };
        let (url, status) = (address::shown(&self.url), self.inner.status());
        let wait = retry::asked_pause(&self)
            .map(|pause| format!(" and asks for a wait of {} s", pause.as_secs()))
            .unwrap_or_default();
        Err(Error::new(
            class,
            format!("{url} answered {status}{wait}; {fix}"),
        ))
    }

    pub(crate) fn bytes(self, limit: u64) -> Result<Vec<u8>, Error> {
        let url = address::shown(&self.url);
        if self.inner.body().content_length() > Some(limit) {
            return Err(limits::too_large(&url, limit));
        }
        limits::read(self.reader(), limit, &url)
    }

    /// For a request that accepted gzip. The limit is on the unpacked size.
    pub(crate) fn unpacked_bytes(self, limit: u64) -> Result<Vec<u8>, Error> {
        if self.header("content-encoding") != Some("gzip") {
            return self.bytes(limit);
        }
        let url = address::shown(&self.url);
        limits::read(MultiGzDecoder::new(self.reader()), limit, &url)
    }

    pub(crate) fn reader(self) -> impl Read + use<> {
        BodyReader {
            url: self.url,
            body: self.inner.into_body().into_reader(),
            deadline: self.deadline,
        }
    }
}

struct BodyReader {
    url: Url,
    body: ureq::BodyReader<'static>,
    deadline: Deadline,
}

impl Read for BodyReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.body.read(buffer);
        read.map_err(|error| io::Error::other(failure(&self.url, error.into(), self.deadline)))
    }
}

pub(super) fn failure(url: &Url, error: ureq::Error, deadline: Deadline) -> Error {
    let server = address::authority(url);
    let failed = |class, why: &str| Error::new(class, format!("{server}: {why}"));
    if let Some(error) = tls_error(&error) {
        return match error {
            InvalidMessage(_) => {
                failed(Class::Invalid, "it does not speak TLS").with(Symptom::NoTls)
            }
            InvalidCertificate(_) => failed(
                Class::Forbidden,
                &format!("{error}; name its CA in SSL_CERT_FILE, or in a Secret's ca.crt"),
            ),
            _ => failed(
                Class::Forbidden,
                &format!("TLS failed: {error}; does it need a client certificate?"),
            ),
        };
    }
    match error {
        ureq::Error::Io(error) => Error::network(error).within(&server),
        ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect) => {
            deadline.unconnected().within(&server)
        }
        ureq::Error::Timeout(Timeout::PerRead) => {
            deadline.ran_out(deadline.silence).within(&server)
        }
        ureq::Error::Timeout(_) => deadline.passed().within(&server),
        ureq::Error::HostNotFound | ureq::Error::ConnectionFailed => {
            failed(Class::Unavailable, &error.to_string()).with(Symptom::Offline)
        }
        // Its text would hold the query.
        ureq::Error::BadUri(_) => failed(Class::Invalid, "the URL cannot be requested"),
        _ => failed(Class::Unavailable, &printable(&error.to_string())),
    }
}

fn tls_error(error: &ureq::Error) -> Option<&rustls::Error> {
    match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref()?.downcast_ref(),
        _ => None,
    }
}
