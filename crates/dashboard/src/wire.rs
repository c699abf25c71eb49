//! One HTTP/1.1 request and its response on a connection, within limits of size and time.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use http::header::{CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::{HeaderValue, StatusCode};
use serde::Serialize;

use crate::failure::Failure;

pub type Request = http::Request<Vec<u8>>;
pub type Response = http::Response<Vec<u8>>;

/// Cookies ignore ports, so those of every development server on localhost arrive here too.
const MAX_HEAD: usize = 256 << 10;
const MAX_BODY: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Connection {
    stream: TcpStream,
    unread: Vec<u8>,
    deadline: Instant,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        Self { stream, unread: Vec::new(), deadline: Instant::now() + PATIENCE }
    }

    /// `None` if no whole request came, as on a connection that a browser opened just in case.
    pub fn read_head(&mut self) -> Result<Option<Request>, Failure> {
        while self.fill().is_ok() {
            let mut headers = [httparse::EMPTY_HEADER; 100];
            let mut head = httparse::Request::new(&mut headers);
            if let httparse::Status::Complete(length) = head.parse(&self.unread).map_err(not_http)? {
                let start = http::Request::builder().method(head.method.unwrap_or_default());
                let request = (head.headers.iter())
                    .fold(start, |request, header| request.header(header.name, header.value))
                    .uri(head.path.unwrap_or_default())
                    .body(Vec::new());
                self.unread.drain(..length);
                return request.map(Some).map_err(not_http);
            }
            if self.unread.len() > MAX_HEAD {
                let message = format!("a request's headers may take {} KiB", MAX_HEAD >> 10);
                return Err(Failure::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "too_large", message));
            }
        }
        Ok(None)
    }

    pub fn read_body(&mut self, request: &mut Request) -> Result<(), Failure> {
        if request.headers().contains_key(TRANSFER_ENCODING) {
            let message = "send the body whole, with a Content-Length";
            return Err(Failure::new(StatusCode::LENGTH_REQUIRED, "usage", message));
        }
        let Some(length) = request.headers().get(CONTENT_LENGTH) else { return Ok(()) };
        let length: usize = length.to_str().map_err(not_http)?.parse().map_err(not_http)?;
        if length > MAX_BODY {
            let message = format!("a request's body may take {} MiB", MAX_BODY >> 20);
            return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message));
        }
        while self.unread.len() < length {
            self.fill().map_err(|_| Failure::usage("the body is shorter than its Content-Length"))?;
        }
        *request.body_mut() = self.unread.drain(..length).collect();
        Ok(())
    }

    /// A client that has gone is not missed.
    pub fn finish(mut self, response: Response) {
        let (status, body) = (response.status(), response.body());
        let mut bytes =
            format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n", body.len())
                .into_bytes();
        for (name, value) in response.headers() {
            bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
        }
        bytes.extend_from_slice(b"\r\n");
        bytes.extend_from_slice(body);
        let _ = self.stream.set_write_timeout(Some(PATIENCE));
        let _ = self.stream.write_all(&bytes).and_then(|()| self.stream.shutdown(Shutdown::Write));
        // Closing with input unread would reset the connection before the client has read a refusal.
        self.deadline = Instant::now() + Duration::from_secs(1);
        while self.fill().is_ok() {
            self.unread.clear();
        }
    }

    fn fill(&mut self) -> io::Result<()> {
        // A timeout of zero is an error, as it should be here.
        self.stream.set_read_timeout(Some(self.deadline.saturating_duration_since(Instant::now())))?;
        let mut piece = [0; 16 << 10];
        match self.stream.read(&mut piece)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            length => {
                self.unread.extend_from_slice(&piece[..length]);
                Ok(())
            }
        }
    }
}

fn not_http(cause: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("the request is not valid HTTP: {cause}"))
}

pub fn respond(content_type: &'static str, body: Vec<u8>) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json(value: impl Serialize) -> Result<Response, Failure> {
    let body = serde_json::to_vec(&value)
        .map_err(|cause| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", cause.to_string()))?;
    Ok(respond("application/json", body))
}

/// A parameter of the query, unless it is empty.
pub fn parameter(request: &Request, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
    pairs.find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.into_owned())
}
