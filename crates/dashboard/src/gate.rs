//! Who may ask, and what a browser may do with the answer.

use std::time::{Duration, Instant};

use constant_time_eq::constant_time_eq;
use http::header::{AUTHORIZATION, HOST, LOCATION, ORIGIN};
use http::{HeaderName, HeaderValue, StatusCode};
use parking_lot::Mutex;

use crate::failure::Failure;
use crate::wire::{Request, Response, parameter};

const NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
const TICKET_LIFE: Duration = Duration::from_secs(120);

/// With trusted types and no policy for them, the browser refuses to parse any string as markup.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";
/// An SVG from the history is a document if it is opened by itself.
pub const IMAGE_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", PAGE_POLICY),
    ("x-content-type-options", "nosniff"),
    // Not `no-referrer`, with which a browser sends `Origin: null` on the page's own requests.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The token is never a cookie, which a browser would send to every other port on localhost.
pub struct Gate {
    port: u16,
    token: String,
    ticket: Mutex<Option<(String, Instant)>>,
}

impl Gate {
    pub fn new(port: u16) -> Self {
        Self { port, token: secret(), ticket: Mutex::default() }
    }

    pub fn address(&self) -> String {
        format!("http://localhost:{}/?token={}", self.port, self.token)
    }

    /// An address that leads to the real one, once.
    pub fn issue_ticket(&self) -> String {
        let ticket = secret();
        let address = format!("http://localhost:{}/?ticket={ticket}", self.port);
        *self.ticket.lock() = Some((ticket, Instant::now()));
        address
    }

    pub fn redeem_ticket(&self, request: &Request) -> Option<Response> {
        let given = parameter(request, "ticket")?;
        self.ticket
            .lock()
            .take_if(|(ticket, issued)| is_same(ticket, &given) && issued.elapsed() < TICKET_LIFE)?;
        let redirect = http::Response::builder().status(StatusCode::SEE_OTHER);
        redirect.header(LOCATION, format!("/?token={}", self.token)).body(Vec::new()).ok()
    }

    /// Refuses another site's name that points here, and another site's script.
    pub fn check_source(&self, request: &Request) -> Result<(), Failure> {
        let all =
            |name| Vec::from_iter(request.headers().get_all(name).iter().map(|value| value.to_str().ok()));
        let host = match all(HOST)[..] {
            [Some(host)] if self.is_ours(host) && request.uri().host().is_none() => host,
            _ => {
                let message = format!("the dashboard answers only as localhost:{}", self.port);
                return Err(Failure::new(StatusCode::FORBIDDEN, "foreign_host", message));
            }
        };
        let own = format!("http://{host}");
        if !all(ORIGIN).iter().all(|origin| origin.is_some_and(|origin| origin.eq_ignore_ascii_case(&own))) {
            let message = "the dashboard answers only its own pages";
            return Err(Failure::new(StatusCode::FORBIDDEN, "foreign_origin", message));
        }
        Ok(())
    }

    pub fn check_token(&self, request: &Request) -> Result<(), Failure> {
        let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let bearer = header.and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        match bearer.map(|(_, token)| token.to_owned()).or_else(|| parameter(request, "token")) {
            Some(given) if is_same(&self.token, &given) => Ok(()),
            _ => {
                let message = "the token is missing or wrong; use the address that `backstep ui` printed";
                Err(Failure::new(StatusCode::UNAUTHORIZED, "token", message))
            }
        }
    }

    fn is_ours(&self, host: &str) -> bool {
        let name = host.strip_suffix(&format!(":{}", self.port)).or((self.port == 80).then_some(host));
        name.is_some_and(|name| NAMES.iter().any(|ours| ours.eq_ignore_ascii_case(name)))
    }
}

/// Adds the headers that every response has, unless it has its own.
pub fn guarded(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(HeaderName::from_static(name))
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

fn secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn is_same(secret: &str, given: &str) -> bool {
    constant_time_eq(secret.as_bytes(), given.as_bytes())
}
