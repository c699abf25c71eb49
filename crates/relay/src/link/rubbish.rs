//! Lines from the server that are not JSON-RPC.

use std::io::{self, Write};

use super::Link;
use crate::error::Failure;
use crate::message::Id;

const SHOWN_BYTES: usize = 4096;

impl Link {
    /// Most such lines are banners and logs, so only a response that is visibly damaged fails its request.
    pub fn receive_rubbish(&self, line: &[u8]) {
        let _ = io::stderr().write_all(&[&line[..line.len().min(SHOWN_BYTES)], b"\n"].concat());
        self.state.lock().saw_rubbish = true;
        if let Some(id) = damaged_response(&String::from_utf8_lossy(line)) {
            let text = "sent an answer that is not valid JSON. Check that it writes its logs to stderr";
            self.fail(&[id], &Failure::unknown(text));
        }
    }

    /// Adds to the cause of a failure that the server printed rubbish, if it did.
    pub fn with_rubbish(&self, cause: &str) -> String {
        match self.state.lock().saw_rubbish {
            true => format!("printed text that is not JSON-RPC, and {cause}"),
            false => cause.to_owned(),
        }
    }
}

fn damaged_response(line: &str) -> Option<Id> {
    let has = |name| line.contains(&format!("\"{name}\""));
    // A log of the traffic quotes whole responses, which are not damaged.
    let quotes_json = |at| serde_json::from_str::<serde::de::IgnoredAny>(&line[at..]).is_ok();
    if !has("jsonrpc") || !(has("result") || has("error")) || line.find('{').is_some_and(quotes_json) {
        return None;
    }
    let after_name = line.split_once("\"id\"")?.1.trim_start().strip_prefix(':')?;
    Id::of(&serde_json::Deserializer::from_str(after_name).into_iter().next()?.ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_damaged_response_from_a_log() {
        assert_eq!(damaged_response(r#"{"jsonrpc":"2.0","id": 7,"result":{"a":NaN}}"#), Id::of(&7.into()));
        assert_eq!(damaged_response(r#"sending {"jsonrpc":"2.0","id":7,"result":{}}"#), None);
        assert_eq!(damaged_response(r#"{"level":"error","id":7}"#), None);
    }
}
