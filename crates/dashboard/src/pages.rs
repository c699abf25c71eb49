//! The files in `pages/`, which are part of the executable and are served as they are written.

use crate::wire::{Response, respond};

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/pages.rs"));

pub fn find(path: &str) -> Option<Response> {
    let name = if path == "/" { "/index.html" } else { path };
    let content_type = match name.rsplit_once('.')?.1 {
        "html" if path == "/" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => return None,
    };
    FILES.iter().find(|(known, _)| *known == name).map(|(_, bytes)| respond(content_type, bytes.to_vec()))
}
