//! The headers in which the stateless era repeats parts of a request's body.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::message::Message;

pub type Headers = Vec<(String, String)>;

pub fn mirror(request: &Message, version: String, tool: Option<&Value>) -> Headers {
    let mut headers =
        vec![("mcp-protocol-version".into(), version), ("mcp-method".into(), request.method().into())];
    let name = match request.method() {
        "tools/call" | "prompts/get" => request.text_at(&["params", "name"]),
        "resources/read" => request.text_at(&["params", "uri"]),
        "tasks/get" | "tasks/update" | "tasks/cancel" => request.text_at(&["params", "taskId"]),
        _ => None,
    };
    headers.extend(name.map(|name| ("mcp-name".into(), encode(&name))));
    if let Some(tool) = tool {
        mirror_arguments(&tool["inputSchema"], &request.get(&["params", "arguments"]), &mut headers);
    }
    headers
}

fn mirror_arguments(schema: &Value, arguments: &Value, headers: &mut Headers) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let text = match &arguments[key] {
            Value::String(text) => encode(text),
            plain @ (Value::Number(_) | Value::Bool(_)) => plain.to_string(),
            nested @ Value::Object(_) => {
                mirror_arguments(property, nested, headers);
                continue;
            }
            Value::Null | Value::Array(_) => continue,
        };
        headers.extend(property["x-mcp-header"].as_str().map(|name| (format!("mcp-param-{name}"), text)));
    }
}

fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && text.trim() == text;
    if is_plain && !(text.starts_with("=?base64?") && text.ends_with("?=")) {
        return text.to_owned();
    }
    format!("=?base64?{}?=", STANDARD.encode(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_text_goes_unencoded() {
        assert_eq!(encode("eu west"), "eu west");
        for text in ["é", " a", "a\r\nHost: b", "=?base64?YQ==?="] {
            assert_eq!(encode(text), format!("=?base64?{}?=", STANDARD.encode(text)));
        }
    }
}
