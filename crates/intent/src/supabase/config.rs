//! The settings of a local stack, in `supabase/config.*`.

use serde_json::Value;

/// The first that exists counts.
pub const CONFIG_FILES: [&str; 3] = ["config.json", "config.jsonc", "config.toml"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    pub api_port: u16,
    pub db_port: u16,
    /// Meant as a local label, though some tools write the ref there.
    pub project_id: Option<String>,
}

impl Config {
    /// `var` gives the variables that `env(NAME)` and the `SUPABASE_*` overrides name.
    pub fn parse(file: &str, text: &str, var: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let root: Value = if file.ends_with(".toml") {
            // The parser's own words quote the line, which may hold a secret.
            let line = |at: usize| text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
            toml::from_str(text).map_err(|cause| {
                format!("line {}: {}", cause.span().map_or(1, |span| line(span.start)), cause.message())
            })?
        } else {
            let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
            parsed.map_err(|cause| cause.to_string())?.value.map_or(Value::Null, Value::from)
        };
        let port = |section: &str, usual: u16| {
            let given =
                match (var(&format!("SUPABASE_{}_PORT", section.to_uppercase())), &root[section]["port"]) {
                    (Some(text), _) => text,
                    (None, Value::Null) => return Ok(usual),
                    (None, Value::String(text)) => {
                        match text.strip_prefix("env(").and_then(|rest| rest.strip_suffix(')')) {
                            Some(name) => var(name)
                                .ok_or_else(|| format!("{section}.port needs {name}, which is not set"))?,
                            None => text.clone(),
                        }
                    }
                    (None, other) => other.to_string(),
                };
            given
                .trim()
                .parse()
                .ok()
                .filter(|port| *port > 0)
                .ok_or(format!("{section}.port is not a port number"))
        };
        Ok(Self {
            api_port: port("api", 54321)?,
            db_port: port("db", 54322)?,
            project_id: root["project_id"].as_str().map(Into::into),
        })
    }
}
