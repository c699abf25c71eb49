//! Turns the calls that the relay shows into actions. When recording fails, the call still runs, if the policy lets it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use backstep_engine::policy::{self, Consent, Objection};
use backstep_engine::tools::{self, Backend, Client, Failure, Listener, Reply, Rules, ToolUse};
use backstep_engine::{Engine, Environment, Origin, Resident, Result, Silent};
use backstep_relay::{Caller, Next, Observer, Outcome, Pending, Server, ToolCall};
use parking_lot::Mutex;
use serde_json::Value;

use super::Options;
use super::asking::{self, Answer};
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
    /// The calls that the client is to repeat with more input, oldest first.
    retries: Mutex<VecDeque<(tools::ToolCall, Retried)>>,
    tell: fn(&str),
}

struct Open {
    shared: Arc<Shared>,
    /// `None` if it could not be begun.
    origin: Option<Origin>,
    tool: ToolUse,
    turn: Option<Turn>,
}

#[derive(Default)]
struct Begun {
    origin: Option<Origin>,
    objection: Option<Objection>,
    /// To be sent in place of the call's own.
    arguments: Option<Value>,
}

/// A call's key, and the yes that was given to it.
type Retried = (String, Option<String>);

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
            || policy::may_stop_read(&self.0.env, &self.0.options.cwd)
    }

    fn before(&self, call: &ToolCall, server: &Server, caller: &dyn Caller) -> Next {
        // The relay would let the call run.
        catch_unwind(AssertUnwindSafe(|| self.admit(call, server, caller))).unwrap_or_else(|panic| {
            match policy::after_failure(&self.0.env, "Backstep crashed") {
                Some(Objection::Deny(reason)) => Next::Answer(asking::refusal(&reason)),
                _ => resume_unwind(panic),
            }
        })
    }
}

impl Recorder {
    fn admit(&self, call: &ToolCall, server: &Server, caller: &dyn Caller) -> Next {
        let shared = self.0.clone();
        let made = tools::ToolCall { tool: call.name.clone(), args: call.arguments.clone() };
        let given = tools::ID_FIELDS.iter().find_map(|field| call.meta[field].as_str().map(String::from));
        let given = given.or_else(|| shared.engine.with(|engine| engine.announced_key(&made)).ok().flatten());
        let given = given.as_deref();
        let answered = asking::answer_in(call);
        let (key, mut agreed) =
            (call.is_retry && answered.is_none()).then(|| shared.retried(&made)).flatten().unzip();
        if let Some(Answer::Yes(token)) = &answered {
            agreed = Some(Some(token.clone()));
        }
        let mut tool = ToolUse {
            key: given.map(Into::into).or(key).unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            lane: None,
            server: shared.options.name.clone(),
            call: made,
            hints: hints(call).clone(),
            consent: Consent { asks_first: true, agreed: agreed.flatten(), input: call.arguments.clone() },
        };
        loop {
            let rules = shared.rules.current(&shared.env, shared.tell);
            let reads = rules.read_around(&call.name).inspect(|&reads| shared.turns.wait(reads));
            let Begun { origin, objection, arguments } = shared.begin(&tool, given, &rules, server);
            let question = match objection {
                Some(Objection::Ask(question)) => question,
                Some(Objection::Deny(reason)) => return Next::Answer(asking::refusal(&reason)),
                None => {
                    let turn = reads.map(|reads| shared.turns.take(reads));
                    let pending = Box::new(Open { shared, origin, tool, turn });
                    return Next::Send { pending, arguments, drops_input: answered.is_some() };
                }
            };
            match asking::ask(&shared.env, &question, (call, caller), answered.as_ref(), shared.tell) {
                Ok(token) => tool.consent.agreed = Some(token),
                Err(result) => return Next::Answer(result),
            }
        }
    }
}

impl Pending for Open {
    fn after(self: Box<Self>, outcome: Outcome, server: &Server) -> Option<String> {
        let Self { shared, origin: Some(origin), tool, turn: _turn } = *self else { return None };
        let ToolUse { key, call, consent, .. } = tool;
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
                retries.push_back((call, (key.clone(), consent.agreed)));
                Reply::Failed(Failure::NotSent(String::new()))
            }
        };
        let mut for_model = None;
        shared.report(shared.engine.with(|engine| {
            let outcome = engine.finish_tool(
                &origin,
                &key,
                &reply,
                &shared.connection(server, engine.call_timeout()),
            )?;
            // Where a hook has seen the call, it tells the model, and the result stays as it is.
            for_model = outcome.damage_for_model().filter(|_| origin.is_guessed());
            Ok([outcome.damage, outcome.notices].concat())
        }));
        for_model
    }
}

impl Shared {
    /// `given`: the client's own id for the call.
    fn begin(&self, tool: &ToolUse, given: Option<&str>, rules: &Rules, server: &Server) -> Begun {
        let root = server.roots().into_iter().next().filter(|_| self.is_homeless());
        let folder = root.unwrap_or_else(|| self.options.cwd.clone());
        let client = Client { name: server.client_info(), folder, since: self.since, via: "proxy" };
        let mut begun = Begun::default();
        let notices = self.engine.with(|engine| {
            let origin = begun.origin.insert(engine.caller(given, &client)?);
            let connection = self.connection(server, engine.call_timeout());
            let (outcome, arguments) = engine.begin_tool(origin, tool, rules, &connection, &Silent)?;
            (begun.objection, begun.arguments) = (outcome.objection, arguments);
            Ok(outcome.notices)
        });
        if let Err(cause) = &notices {
            let origin = begun.origin.clone().unwrap_or_else(|| client.origin());
            begun.objection = policy::judge_unrecorded_tool(&self.env, &origin, tool, &cause.to_string());
            if begun.origin.is_some() && begun.objection.is_none() {
                backstep_engine::mark_missed(&self.env, &origin);
            }
        }
        self.report(notices);
        begun
    }

    fn connection<'a>(&'a self, server: &'a Server, timeout: Duration) -> Connection<'a> {
        Connection {
            server,
            options: &self.options,
            backend: &self.backend,
            scope: scope(&self.env),
            timeout,
        }
    }

    /// The newest like call that wanted input. An older one may be one that the user walked away from.
    fn retried(&self, call: &tools::ToolCall) -> Option<Retried> {
        let mut retries = self.retries.lock();
        let at = retries.iter().rposition(|(asked, _)| asked == call)?;
        retries.remove(at).map(|(_, retried)| retried)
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
