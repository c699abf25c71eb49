//! Plain HTTP to one origin. Requests can be cut off from another thread, and never leave that origin.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::Duration;

use parking_lot::Mutex;
use ureq::config::Config;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, Request};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, SendBody, Timeout};
use url::Url;

use super::headers::Headers;
use super::proxy::proxy_for;
use crate::Error;
use crate::error::Failure;
use crate::upstream::checked_header;

pub type Response = ureq::http::Response<Body>;
/// Dropped to let the next message go.
pub type Turn = Option<Sender<()>>;

const CONNECT_LIMIT: Duration = Duration::from_secs(30);
/// Below the five seconds after which many servers hang up, so that no call races their doing so.
const KEEP_ALIVE: Duration = Duration::from_secs(4);
const MAX_IDLE_AGENTS: usize = 4;
const MAX_REDIRECTS: usize = 5;

pub struct Client {
    pub url: Url,
    /// The part of the URL that is safe to show.
    pub origin: String,
    headers: HeaderMap,
    config: Config,
    /// An agent can only be cut off whole, so each exchange borrows one, with the connection that it keeps.
    idle: Mutex<Vec<Agent>>,
}

impl Client {
    pub fn new(url: &str, headers: &[(String, String)]) -> Result<Arc<Self>, Error> {
        let url = Url::parse(url).map_err(|cause| Error::BadUrl(cause.to_string()))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::BadUrl("it does not start with http:// or https://".to_owned()));
        }
        let headers =
            headers.iter().map(|(name, value)| checked_header(name, value)).collect::<Result<_, _>>()?;
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is small and builds everywhere"
        )]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Config::builder()
            .tls_config(tls.build())
            .proxy(proxy_for(&url)?)
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_resolve(Some(CONNECT_LIMIT))
            .timeout_connect(Some(CONNECT_LIMIT))
            .max_idle_age(KEEP_ALIVE)
            .user_agent(concat!("backstep/", env!("CARGO_PKG_VERSION")))
            .build();
        let origin = url.origin().ascii_serialization();
        Ok(Arc::new(Self { url, origin, headers, config, idle: Mutex::default() }))
    }

    pub fn exchange(self: &Arc<Self>) -> Arc<Exchange> {
        let agent = self.idle.lock().pop().unwrap_or_else(|| self.config.new_agent());
        Arc::new(Exchange { client: Arc::clone(self), agent, is_cut_off: AtomicBool::new(false) })
    }

    /// Resolves an address that the server gave, unless the user's headers would go to another origin.
    pub fn within_origin(&self, base: &Url, address: &str) -> Option<Url> {
        base.join(address).ok().filter(|url| url.origin() == self.url.origin())
    }

    /// Servers quote the credentials that they turn down.
    pub fn redact(&self, text: &str) -> String {
        let values =
            self.headers.values().filter_map(|value| value.to_str().ok()).flat_map(str::split_whitespace);
        let in_url =
            self.url.query().unwrap_or_default().split('&').filter_map(|pair| pair.rsplit('=').next());
        let secrets = values.chain(in_url).chain(self.url.password());
        secrets.filter(|secret| secret.len() >= 6).fold(text.to_owned(), |text, it| text.replace(it, "***"))
    }

    fn failure(&self, error: &ureq::Error, may_have_run: bool) -> Failure {
        let cause = match error {
            ureq::Error::Io(cause) => cause.to_string(),
            ureq::Error::Rustls(cause) => cause.to_string(),
            ureq::Error::HostNotFound => "no such host".to_owned(),
            ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect) => "connecting timed out".to_owned(),
            ureq::Error::ConnectProxyFailed(_) => "the proxy refused the connection".to_owned(),
            // The texts of the others may quote the URL.
            _ => "the HTTP exchange failed".to_owned(),
        };
        let what = if may_have_run { "dropped the connection" } else { "cannot be reached" };
        let text =
            format!("at {} {what}: {cause}. Check its URL and the network, then try again", self.origin);
        Failure { text, may_have_run }
    }
}

/// The requests that serve one purpose, one after another.
pub struct Exchange {
    client: Arc<Client>,
    agent: Agent,
    is_cut_off: AtomicBool,
}

impl Exchange {
    /// `turn` is given up once the body has gone out.
    pub fn send(
        &self,
        method: Method,
        url: &Url,
        headers: &Headers,
        body: &[u8],
        turn: &mut Turn,
    ) -> Result<Response, Failure> {
        let mut url = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let response = self.send_once(&method, &url, headers, body, turn)?;
            let status = response.status().as_u16();
            let repeats =
                matches!(status, 307 | 308) || (method == Method::GET && matches!(status, 301..=303));
            let Some(location) = header(&response, "location").filter(|_| repeats) else {
                return Ok(response);
            };
            url = self.client.within_origin(&url, location).ok_or_else(|| {
                Failure::not_sent("redirects to another origin, which would get your headers. If you trust it, give its URL instead")
            })?;
        }
        Err(Failure::not_sent("redirects in a circle. Check its URL"))
    }

    fn send_once(
        &self,
        method: &Method,
        url: &Url,
        headers: &Headers,
        body: &[u8],
        turn: &mut Turn,
    ) -> Result<Response, Failure> {
        let request = Request::builder().method(method).uri(url.as_str()).body(());
        let mut request =
            request.map_err(|_| Failure::not_sent("has a URL that HTTP cannot carry. Check it"))?;
        *request.headers_mut() = self.client.headers.clone();
        for (name, value) in headers {
            // One that HTTP cannot carry is left out, and the server says what it misses.
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
                request.headers_mut().insert(name, value);
            }
        }
        if body.is_empty() {
            return self.agent.run(request).map_err(|error| self.client.failure(&error, false));
        }
        request.headers_mut().insert("content-length", body.len().into());
        let mut outgoing = Outgoing { rest: body, turn };
        let response = self.agent.run(request.map(|()| SendBody::from_reader(&mut outgoing)));
        response.map_err(|error| self.client.failure(&error, outgoing.rest.is_empty()))
    }

    pub fn cut_off(&self) {
        self.is_cut_off.store(true, Ordering::SeqCst);
        self.agent.clone().shutdown();
    }

    pub fn is_cut_off(&self) -> bool {
        self.is_cut_off.load(Ordering::SeqCst)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let mut idle = self.client.idle.lock();
        if !self.is_cut_off() && idle.len() < MAX_IDLE_AGENTS {
            idle.push(self.agent.clone());
        }
    }
}

/// A body that shows how far it was sent. A server cannot have run a call that it did not get whole.
struct Outgoing<'a> {
    rest: &'a [u8],
    turn: &'a mut Turn,
}

impl Read for Outgoing<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.rest.read(buffer)?;
        if self.rest.is_empty() {
            *self.turn = None;
        }
        Ok(length)
    }
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn is_event_stream(response: &Response) -> bool {
    let kind = header(response, "content-type").unwrap_or_default().to_ascii_lowercase();
    response.status().is_success() && kind.starts_with("text/event-stream")
}
