//! The MCP ways in. `proxy` records the calls that `backstep-relay` passes on; `carrier` reaches the servers
//! that cannot be wrapped; `server` is Backstep's own.

pub mod carrier;
pub mod proxy;
pub mod server;
