//! Turns the calls that the relay shows into actions. When recording fails, the call still runs.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use backstep_engine::tools::{self, Backend, Client, Failure, Listener, Reply, ToolUse};
use backstep_engine::{Engine, Environment, Origin, Resident, Result, Silent};
use backstep_relay::{Observer, Outcome, Pending, Server, ToolCall};
use parking_lot::Mutex;
use serde_json::Value;

use super::Options;
use super::connection::Connection;
use super::rulebook::Rulebook;
use super::turns::{Turn, Turns};

/// How long a waiting undo gives the client for its handshake, before it opens a connection of its own.
const HANDSHAKE: Duration = Duration::from_secs(3);
const MAX_RETRIES_KEPT: usize = 64;

#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    env: Environment,
    engine: Resident,
    options: Options,
    backend: Backend,
    rules: Rulebook,
    since: SystemTime,
    listener: Option<Listener>,
    turns: Arc<Turns>,
    /// The calls that the client is to repeat with more input, oldest first, each with its key.
    retries: Mutex<VecDeque<(tools::ToolCall, String)>>,
    tell: fn(&str),
}

struct Open {
    shared: Arc<Shared>,
    /// `None` if it could not be begun.
    origin: Option<Origin>,
    key: String,
    call: tools::ToolCall,
    turn: Option<Turn>,
}

impl Recorder {
    pub fn new(env: Environment, options: Options, backend: Backend, tell: fn(&str)) -> Self {
        // Before any traffic, since hooks take a live line to mean that the wrapper does the recording.
        let listener = Engine::open(env.clone()).and_then(|engine| {
            // An undo needs the login after this process has gone.
            backend.given.iter().try_for_each(|database| engine.remember(database))?;
            engine.listen(Some(&options.name), &options.cwd, scope(&env))
        });
        let listener =
            listener.inspect_err(|cause| tell(&format!("undos cannot reach this server: {cause}"))).ok();
        let rules = Rulebook::new(options.rules.clone());
        rules.current(&env, tell);
        Self(Arc::new(Shared {
            engine: Resident::new(env.clone()),
            env,
            options,
            backend,
            rules,
            since: SystemTime::now(),
            listener,
            turns: Arc::default(),
            retries: Mutex::default(),
            tell,
        }))
    }

    pub fn close(&self) {
        self.0.listener.iter().for_each(Listener::close);
    }
}

impl Observer for Recorder {
    fn started(&self, server: Server) {
        let shared = &*self.0;
        let Some(listener) = &shared.listener else { return };
        std::thread::scope(|scope| {
            scope.spawn(|| shared.report(shared.pick_up(&server)));
            listener
                .serve(|_, call, timeout| tools::Server::call(&shared.connection(&server, timeout), call));
        });
    }

    fn wants(&self, call: &ToolCall) -> bool {
        let rules = self.0.rules.current(&self.0.env, self.0.tell);
        !tools::is_plain_read(&rules, &call.name, &call.arguments, hints(call))
    }

    fn before(&self, call: &ToolCall, server: &Server) -> (Box<dyn Pending>, Option<Value>) {
        let shared = self.0.clone();
        let made = tools::ToolCall { tool: call.name.clone(), args: call.arguments.clone() };
        let given = call.meta["claudecode/toolUseId"].as_str();
        let retried = call.is_retry.then(|| shared.retried(&made)).flatten();
        let key = given.map(Into::into).or(retried).unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let rules = shared.rules.current(&shared.env, shared.tell);
        let reads = rules.read_around(&call.name).inspect(|&reads| shared.turns.wait(reads));
        let (mut origin, mut arguments) = (None, None);
        let begun = shared.engine.with(|engine| {
            let folder = server
                .roots()
                .into_iter()
                .next()
                .filter(|_| shared.is_homeless())
                .unwrap_or_else(|| shared.options.cwd.clone());
            let client = Client { name: server.client_info(), folder, since: shared.since, via: "proxy" };
            let origin = origin.insert(engine.caller(given, &client)?);
            let tool = ToolUse {
                key: key.clone(),
                lane: None,
                server: shared.options.name.clone(),
                call: made.clone(),
                hints: hints(call).clone(),
            };
            let outcome;
            (outcome, arguments) = engine.begin_tool(
                origin,
                &tool,
                &rules,
                &shared.connection(server, engine.call_timeout()),
                &Silent,
            )?;
            Ok(outcome.notices)
        });
        if let (Err(_), Some(origin)) = (&begun, &origin) {
            backstep_engine::mark_missed(&shared.env, origin);
        }
        shared.report(begun);
        let turn = reads.map(|reads| shared.turns.take(reads));
        (Box::new(Open { shared, origin, key, call: made, turn }), arguments)
    }
}

impl Pending for Open {
    fn after(self: Box<Self>, outcome: Outcome, server: &Server) {
        let Self { shared, origin: Some(origin), key, call, turn: _turn } = *self else { return };
        let reply = match outcome {
            Outcome::Result(result) => Reply::Result(result),
            Outcome::Error(error) => {
                Reply::Failed(Failure::Refused(error["message"].as_str().unwrap_or_default().into()))
            }
            Outcome::Unknown => Reply::Failed(Failure::Unknown(String::new())),
            Outcome::NotSent => Reply::Failed(Failure::NotSent(String::new())),
            Outcome::InputRequired => {
                let mut retries = shared.retries.lock();
                if retries.len() >= MAX_RETRIES_KEPT {
                    retries.pop_front();
                }
                retries.push_back((call, key.clone()));
                Reply::Failed(Failure::NotSent(String::new()))
            }
        };
        shared.report(shared.engine.with(|engine| {
            Ok(engine
                .finish_tool(&origin, &key, &reply, &shared.connection(server, engine.call_timeout()))?
                .notices)
        }));
    }
}

impl Shared {
    fn connection<'a>(&'a self, server: &'a Server, timeout: Duration) -> Connection<'a> {
        Connection {
            server,
            options: &self.options,
            backend: &self.backend,
            scope: scope(&self.env),
            timeout,
        }
    }

    /// The key of the newest like call that wanted input. An older one may be one that the user walked away from.
    fn retried(&self, call: &tools::ToolCall) -> Option<String> {
        let mut retries = self.retries.lock();
        let at = retries.iter().rposition(|(asked, _)| asked == call)?;
        retries.remove(at).map(|(_, key)| key)
    }

    /// Desktop clients start their servers in `/` or the home folder, which says nothing of the project.
    fn is_homeless(&self) -> bool {
        self.env.home.starts_with(&self.options.cwd)
    }

    /// Makes the calls of undos that were asked for while no wrapper of this name ran.
    fn pick_up(&self, server: &Server) -> Result<Vec<String>> {
        let engine = Engine::open(self.env.clone())?;
        if !engine.has_waiting(Some(&self.options.name))? {
            return Ok(Vec::new());
        }
        let was_ready = engine.aside(|| server.wait_until_ready(Some(HANDSHAKE)))?;
        let mut problems = engine.deliver_waiting(Some(&self.options.name))?;
        // A server that downloads itself first takes longer to start than a call may wait.
        if !was_ready
            && engine.has_waiting(Some(&self.options.name))?
            && engine.aside(|| server.wait_until_ready(None))?
        {
            problems.extend(engine.deliver_waiting(Some(&self.options.name))?);
        }
        Ok(problems.into_iter().map(|problem| format!("a waiting undo failed. {}", problem.reason)).collect())
    }

    fn report(&self, notices: Result<Vec<String>>) {
        let notices = notices.unwrap_or_else(|cause| vec![format!("a call may not be undoable: {cause}")]);
        notices.iter().for_each(|notice| (self.tell)(notice));
    }
}

fn scope(env: &Environment) -> Option<&str> {
    env.vars.get(std::ffi::OsStr::new(tools::SCOPE_VARIABLE))?.to_str().filter(|scope| !scope.is_empty())
}

fn hints(call: &ToolCall) -> &Value {
    call.tool.as_ref().map_or(&Value::Null, |tool| &tool["annotations"])
}
