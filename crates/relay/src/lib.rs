//! Stands between an MCP client on this process's stdio and a server, and shows tool calls to an [`Observer`].
//!
//! Messages travel as the bytes that they came in; only a copy is parsed. What to save, and how to undo it, is
//! the observer's business. `relay` faces the client, `link` faces the server, and a link runs over `child`
//! or `http`.

mod child;
mod error;
mod http;
mod lines;
mod link;
mod message;
mod observer;
mod process_group;
mod relay;
mod run;
mod server;
mod task;
mod upstream;

pub use error::{CallError, Error};
pub use http::proxy::is_on_this_machine;
pub use observer::{Caller, Next, Observer, Outcome, Pending, ToolCall};
pub use run::run;
pub use server::Server;
pub use upstream::{Upstream, expand, parse_header};
