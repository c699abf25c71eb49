//! `backstep wrap`: relay a server's traffic, record its writes, and carry undos to it.

mod connection;
mod recorder;
mod rulebook;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use backstep_engine::Environment;
use backstep_relay::Upstream;

use self::recorder::Recorder;

pub struct Options {
    pub name: String,
    pub rules: Vec<PathBuf>,
    pub target: Target,
    pub cwd: PathBuf,
}

pub enum Target {
    Program(Vec<OsString>),
    /// Both may hold `${VAR}`.
    Url {
        url: String,
        headers: Vec<String>,
    },
}

/// Runs until the client or the server ends, and gives the exit status. `tell` is for the client's log.
pub fn wrap(env: Environment, options: Options, tell: fn(&str)) -> anyhow::Result<u8> {
    let expand = |text: &str| {
        backstep_relay::expand(text, &|name| {
            env.vars.get(std::ffi::OsStr::new(name))?.to_str().map(Into::into)
        })
    };
    let upstream = match &options.target {
        Target::Program(argv) => Upstream::Program { argv: argv.clone() },
        Target::Url { url, headers } => {
            let header = |text: &String| backstep_relay::parse_header(&expand(text)?);
            Upstream::Url {
                url: expand(url).context("--url")?,
                headers: headers.iter().map(header).collect::<Result<_, _>>().context("--header")?,
            }
        }
    };
    let name = options.name.clone();
    let recorder = Recorder::new(env, options, tell);
    let status = backstep_relay::run(&name, upstream, Arc::new(recorder.clone()));
    recorder.close();
    Ok(status?)
}
