//! `backstep wrap`: relay a server's traffic, record its writes, and carry undos to it.

mod asking;
mod connection;
mod recorder;
mod rulebook;
mod turns;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use backstep_engine::Environment;
use backstep_engine::databases::{Connection, urls_in};
use backstep_engine::tools::Backend;
use backstep_relay::Upstream;

use self::recorder::Recorder;

pub struct Options {
    pub name: String,
    pub rules: Vec<PathBuf>,
    /// The database behind the server. It may hold `${VAR}`.
    pub pg: Option<String>,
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
    let pg = options
        .pg
        .as_deref()
        .map(|url| anyhow::Ok(Connection::new(&expand(url)?, None, &options.cwd, &env)?));
    let urls = |words: &mut dyn Iterator<Item = &OsString>| {
        words.filter_map(|word| word.to_str()).flat_map(urls_in).map(Into::into).collect()
    };
    let argv = if let Target::Program(argv) = &options.target { &argv[..] } else { &[] };
    let backend = Backend {
        given: pg.transpose().context("--pg")?,
        launch: match &upstream {
            Upstream::Url { url, .. } => vec![url.clone()],
            Upstream::Program { argv } => {
                argv.iter().map(|word| word.to_string_lossy().into_owned()).collect()
            }
        },
        in_arguments: urls(&mut argv.iter()),
        in_environment: urls(&mut env.vars.values().filter(|_| !argv.is_empty())),
    };
    let recorder = Recorder::new(env, options, backend, tell);
    let status = backstep_relay::run(&name, upstream, Arc::new(recorder.clone()));
    recorder.close();
    Ok(status?)
}
