//! A client that stays connected, like an application or a database MCP server.

use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

pub struct Session {
    client: Client,
    runtime: tokio::runtime::Runtime,
}

impl Session {
    pub fn open(url: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (client, connection) = runtime.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
        runtime.spawn(connection);
        Self { client, runtime }
    }

    /// Sends one simple query, and gives its rows as `a|b` lines.
    pub fn attempt(&self, sql: &str) -> Result<String, String> {
        let messages = self.runtime.block_on(self.client.simple_query(sql));
        let messages =
            messages.map_err(|error| error.as_db_error().map_or(error.to_string(), ToString::to_string))?;
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|at| row.get(at).unwrap_or("NULL")).collect::<Vec<_>>().join("|"))
            }
            _ => None,
        });
        Ok(rows.collect::<Vec<_>>().join("\n"))
    }

    #[track_caller]
    pub fn run(&self, sql: &str) -> String {
        self.attempt(sql).unwrap_or_else(|error| panic!("{error}\nin: {sql}"))
    }
}
