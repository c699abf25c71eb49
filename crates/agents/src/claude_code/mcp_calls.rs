//! MCP calls as the client's hooks show them.

use backstep_engine::tools::{Failure, Reply, ToolCall, ToolUse};
use serde_json::{Value, json};

use super::event::ToolEvent;

pub const PREFIX: &str = "mcp__";

/// Connectors run at claude.ai.
pub fn is_hosted(server: &str) -> bool {
    server.starts_with("claude_ai_")
}

impl ToolEvent {
    /// `None` unless it is a call to an MCP server. The client does not pass on a tool's annotations.
    pub fn tool_use(&self) -> Option<ToolUse> {
        let (server, tool) = self.tool_name.strip_prefix(PREFIX)?.split_once("__")?;
        // The mod's own calls reach the classic hooks, with nothing but their ids to tell them by.
        if self.key().starts_with("toolu_plugin_") {
            return None;
        }
        let call = ToolCall { tool: tool.to_owned(), args: self.tool_input.clone() };
        Some(ToolUse {
            key: self.key(),
            lane: self.agent_id.clone(),
            server: server.to_owned(),
            call,
            hints: Value::Null,
            consent: Default::default(),
        })
    }

    /// The client hands over a result's blocks, or the text of its structured content.
    pub fn reply(&self, failed: bool) -> Reply {
        Reply::Result(match &self.tool_response {
            _ if self.is_interrupt == Some(true) => return Reply::Failed(Failure::Unknown(String::new())),
            _ if failed => json!({ "isError": true, "content": [{ "type": "text", "text": self.error }] }),
            Value::String(text) => json!({ "content": [{ "type": "text", "text": text }] }),
            blocks @ Value::Array(_) => json!({ "content": blocks }),
            result if result["content"].is_array() => result.clone(),
            structured => json!({ "structuredContent": structured }),
        })
    }
}
