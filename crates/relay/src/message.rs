//! JSON-RPC messages, kept as text and parsed only as far as someone asks.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::error::Failure;

pub const PARSE_ERROR: i64 = -32700;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INTERNAL_ERROR: i64 = -32603;

/// The parameters with which a call is repeated for a server that wanted input.
pub const INPUT: [&str; 2] = ["inputResponses", "requestState"];

/// A request's id, in a form that is the same however its JSON was spelled.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Id(String);

impl Id {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Number(number) if number.is_f64() => number.as_f64().map(|float| Self(float.to_string())),
            Value::Number(_) | Value::String(_) => Some(Self(value.to_string())),
            _ => None,
        }
    }

    pub fn starts_with(&self, prefix: &str) -> bool {
        self.0.strip_prefix('"').is_some_and(|text| text.starts_with(prefix))
    }
}

/// One line on stdio or one HTTP body: a message, or a batch of them.
pub struct Frame {
    pub messages: Vec<Message>,
    /// Its bytes, where they differ from the text of its one message.
    whole: Option<Vec<u8>>,
    pub is_batch: bool,
}

impl Frame {
    /// Gives the bytes back if they are not JSON-RPC.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Vec<u8>> {
        let is_batch = bytes.trim_ascii_start().starts_with(b"[");
        let bytes = match String::from_utf8(bytes) {
            Ok(text) if !is_batch => return Message::parse(text).map(Self::from).map_err(String::into_bytes),
            Ok(text) => text.into_bytes(),
            Err(error) => error.into_bytes(),
        };
        let text = String::from_utf8_lossy(&bytes);
        let parts = match is_batch {
            true => serde_json::from_str::<Vec<&RawValue>>(&text),
            false => serde_json::from_str(&text).map(|only| vec![only]),
        };
        let parsed = parts.unwrap_or_default().into_iter().map(|part| Message::parse(part.get().to_owned()));
        match parsed.collect::<Result<Vec<_>, _>>() {
            Ok(messages) if !messages.is_empty() => Ok(Self { messages, whole: Some(bytes), is_batch }),
            _ => Err(bytes),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.whole.as_deref().unwrap_or_else(|| self.first().text.as_bytes())
    }

    pub fn first(&self) -> &Message {
        &self.messages[0]
    }

    pub fn request_ids(&self) -> Vec<Id> {
        self.messages.iter().filter_map(Message::request_id).cloned().collect()
    }

    /// One frame for each message.
    pub fn split(self) -> Vec<Self> {
        if self.is_batch { self.messages.into_iter().map(Self::from).collect() } else { vec![self] }
    }
}

impl From<Message> for Frame {
    fn from(message: Message) -> Self {
        Self { messages: vec![message], whole: None, is_batch: false }
    }
}

pub struct Message {
    text: String,
    id: Option<Id>,
    method: Option<String>,
    members: BTreeMap<String, Range<usize>>,
    /// Set on an error response that Backstep wrote because the server gave none.
    pub failure: Option<Failure>,
}

impl Message {
    fn parse(text: String) -> Result<Self, String> {
        let members = members(&text, 0..text.len());
        let value = |name| members.get(name).map_or(Value::Null, |at: &Range<usize>| read(&text[at.clone()]));
        let (id, method) = (Id::of(&value("id")), value("method").as_str().map(str::to_owned));
        let is_response = members.contains_key("result") || members.contains_key("error");
        if !members.contains_key("jsonrpc") || !(method.is_some() || is_response) {
            return Err(text);
        }
        Ok(Self { text, id, method, members, failure: None })
    }

    /// `id` and `rest` are JSON text, so that an id goes back exactly as it came.
    fn compose(id: Option<&str>, rest: &str) -> Self {
        let id = id.map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
        Self::parse(format!(r#"{{"jsonrpc":"2.0",{id}{rest}}}"#)).expect("JSON-RPC made of valid parts")
    }

    pub fn request(id: Option<&Value>, method: &str, params: &Value) -> Self {
        let id = id.map(Value::to_string);
        Self::compose(id.as_deref(), &format!(r#""method":{},"params":{params}"#, json!(method)))
    }

    pub fn empty_result(raw_id: &str) -> Self {
        Self::compose(Some(raw_id), r#""result":{}"#)
    }

    pub fn result(raw_id: &str, result: &Value) -> Self {
        Self::compose(Some(raw_id), &format!(r#""result":{result}"#))
    }

    pub fn error(raw_id: &str, code: i64, text: &str) -> Self {
        Self::error_from(raw_id, &json!({ "code": code, "message": text }))
    }

    pub fn error_from(raw_id: &str, error: &Value) -> Self {
        Self::compose(Some(raw_id), &format!(r#""error":{error}"#))
    }

    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or_default()
    }

    pub fn request_id(&self) -> Option<&Id> {
        self.id.as_ref().filter(|_| self.method.is_some())
    }

    pub fn response_id(&self) -> Option<&Id> {
        self.id.as_ref().filter(|_| self.method.is_none())
    }

    /// The request that this message cancels.
    pub fn cancelled_id(&self) -> Option<Id> {
        if self.method() == "notifications/cancelled" {
            Id::of(&self.get(&["params", "requestId"]))
        } else {
            None
        }
    }

    pub fn raw_id(&self) -> &str {
        self.locate(&["id"]).map_or("null", |at| &self.text[at])
    }

    pub fn has(&self, member: &str) -> bool {
        self.members.contains_key(member)
    }

    /// The member at `path`, or null. Its siblings are skipped over, not built.
    pub fn get(&self, path: &[&str]) -> Value {
        self.find(path).unwrap_or_default()
    }

    pub fn find(&self, path: &[&str]) -> Option<Value> {
        self.locate(path).map(|at| read(&self.text[at]))
    }

    pub fn text_at(&self, path: &[&str]) -> Option<String> {
        self.get(path).as_str().map(str::to_owned)
    }

    /// Only requests of the stateless era name their protocol version.
    pub fn stateless_version(&self) -> Option<String> {
        self.text_at(&["params", "_meta", "io.modelcontextprotocol/protocolVersion"])
    }

    /// This call with other arguments, and every other byte as it was.
    pub fn with_arguments(&self, arguments: &Value) -> Option<Self> {
        let mut text = self.text.clone();
        match self.locate(&["params", "arguments"]) {
            Some(at) => text.replace_range(at, &arguments.to_string()),
            None => {
                text.insert_str(self.locate(&["params"])?.end - 1, &format!(r#","arguments":{arguments}"#))
            }
        }
        Self::parse(text).ok()
    }

    /// This retry as a first call.
    pub fn without_input(&self) -> Option<Self> {
        let (mut text, at) = (self.text.clone(), self.locate(&["params"])?);
        let kept =
            members(&self.text, at.clone()).into_iter().filter(|(name, _)| !INPUT.contains(&name.as_str()));
        let kept: Vec<_> =
            kept.map(|(name, value)| format!("{}:{}", json!(name), &self.text[value])).collect();
        text.replace_range(at, &format!("{{{}}}", kept.join(",")));
        Self::parse(text).ok()
    }

    /// This result with one more block of text, and every other byte as it was.
    pub fn with_note(&self, note: &str) -> Option<Self> {
        let (mut text, at) = (self.text.clone(), self.locate(&["result", "content"])?);
        let is_empty = self.text[at.clone()].strip_prefix('[')?.trim_start().starts_with(']');
        let block = json!({ "type": "text", "text": note });
        text.insert_str(at.end - 1, &format!("{}{block}", if is_empty { "" } else { "," }));
        Self::parse(text).ok()
    }

    fn locate(&self, path: &[&str]) -> Option<Range<usize>> {
        let (first, rest) = path.split_first()?;
        rest.iter()
            .try_fold(self.members.get(*first)?.clone(), |at, name| members(&self.text, at).remove(*name))
    }
}

/// Where the members of the object at `within` lie. Empty for anything but an object.
fn members(text: &str, within: Range<usize>) -> BTreeMap<String, Range<usize>> {
    let found: BTreeMap<String, &RawValue> = serde_json::from_str(&text[within]).unwrap_or_default();
    let place = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + raw.get().len()
    };
    found.into_iter().map(|(name, raw)| (name, place(raw))).collect()
}

fn read(json: &str) -> Value {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend_surrogates(json))).unwrap_or_default()
}

/// JavaScript writes half a surrogate pair when a string was cut inside an emoji; Rust's strings cannot hold one.
fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, is_whole) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, true),
            (Some(0xD800..0xE000), _) => (6, false),
            _ => (2, true),
        };
        let Some((escape, after)) = rest.split_at_checked(length) else { break };
        mended.push_str(if is_whole { escape } else { "\u{FFFD}" });
        rest = after;
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(text: &str) -> Frame {
        Frame::parse(text.into()).unwrap()
    }

    #[test]
    fn other_arguments_leave_the_rest_alone() {
        let call = |params| format!(r#"{{"z":1e400,"jsonrpc":"2.0","id":1,"method":"m","params":{params}}}"#);
        let changed = |params| frame(&call(params)).first().with_arguments(&json!([2])).unwrap().text;
        assert_eq!(changed(r#"{"arguments": {"a":1} ,"b":1.50}"#), call(r#"{"arguments": [2] ,"b":1.50}"#));
        assert_eq!(changed(r#"{"name":"n"}"#), call(r#"{"name":"n","arguments":[2]}"#));
    }

    #[test]
    fn logs_are_not_messages() {
        for text in ["ready", "[]", "[1]", "7", r#"{"id":1,"method":"GET"}"#, r#"{"jsonrpc":"2.0","id":1"#] {
            assert_eq!(Frame::parse(text.into()).err().unwrap(), text.as_bytes());
        }
    }

    #[test]
    fn broken_text_is_kept_and_still_readable() {
        let bytes = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":\"\xff \\ud83d \\ud83d\\ude00 \\\\ud83d\"}";
        let frame = Frame::parse(bytes.into()).unwrap();
        assert_eq!(frame.bytes(), bytes);
        assert_eq!(frame.first().get(&["result"]), "\u{FFFD} \u{FFFD} \u{1F600} \\ud83d");
    }

    #[test]
    fn ids_compare_by_value_and_type() {
        assert_eq!(Id::of(&json!(1.0)), Id::of(&json!(1)));
        assert_ne!(Id::of(&json!("1")), Id::of(&json!(1)));
    }
}
