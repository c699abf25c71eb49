//! From an event to engine calls, and back.

use std::time::{Duration, Instant};

use backstep_engine::policy::Consent;
use backstep_engine::tools::{ToolCall, ToolUse};
use backstep_engine::{Ending, Engine, Environment, Origin, Outcome, Progress};

use super::event::{Answer, Asking, Deed, End, Event, Kind, News, Place, Prompt, Use};
use super::{Client, WayIn, typed};
use crate::servers::{self, Listed};
use crate::{calls, hook_entries};

/// A hook that times out lets its call run, so a held call is refused before that.
const LONGEST_HOOK: Duration = Duration::from_secs(hook_entries::TIMEOUT_SECONDS - 20);

pub fn respond(
    client: &Client,
    env: &Environment,
    event: Event,
    progress: &dyn Progress,
) -> anyhow::Result<Answer> {
    let Event { session, cwd, root, kind } = event;
    anyhow::ensure!(cwd.is_absolute(), "the event's folder, {}, is not an absolute path", cwd.display());
    let via = if matches!(client.way_in, WayIn::Hooks(_)) { "hook" } else { "extension" };
    let origin = Origin { agent: client.name.into(), via: via.into(), session, cwd, root };
    let (scene, engine) = (Scene { client, env, origin: &origin, progress }, || Engine::open(env.clone()));
    Ok(match kind {
        Kind::Start { settles } => {
            let engine = engine()?;
            let outcome = if settles { engine.end_leftovers(&origin)? } else { Outcome::default() };
            engine.start_session(&origin);
            Answer { for_user: outcome.notices, ..Answer::default() }
        }
        Kind::Prompt(prompt) => scene.prompt(engine()?, &prompt)?,
        Kind::News => Answer { for_model: engine()?.news(&origin)?, ..Answer::default() },
        Kind::Before(call, _) | Kind::After(Some(call), _) if scene.is_plain_read(&call) => Answer::default(),
        Kind::Before(call, asking) => scene.before(&call, asking),
        Kind::After(call, end) => scene.after(&engine()?, call, &end)?,
        Kind::Stop { commands_go_on } => {
            Answer { for_model: Vec::new(), ..Answer::of(engine()?.end_turn(&origin, commands_go_on)?) }
        }
        Kind::End => engine()?.end_session(&origin).map(|_| Answer::default())?,
        Kind::Other => Answer::default(),
    })
}

struct Scene<'a> {
    client: &'a Client,
    env: &'a Environment,
    origin: &'a Origin,
    progress: &'a dyn Progress,
}

impl Scene<'_> {
    fn prompt(&self, engine: Engine, prompt: &Prompt) -> anyhow::Result<Answer> {
        let Prompt { text, turn, .. } = prompt;
        if let Some(arguments) =
            typed::arguments(text, &self.origin.session).filter(|_| prompt.may_be_command)
        {
            // One typed over a running turn has that turn's id. The same event twice must not undo twice.
            let turn = turn.as_ref().map(|turn| format!("{turn} {}", arguments.join(" ")));
            let is_new = engine.start_turn(self.origin, turn.as_deref(), text)?.is_some();
            drop(engine);
            let printed = match is_new {
                true => typed::run(self.env, &self.origin.cwd, &arguments)?,
                false => "Backstep has run this command already in this turn.".to_owned(),
            };
            return Ok(Answer { printed: Some(printed), ..Answer::default() });
        }
        let mut answer =
            Answer::of(engine.start_turn(self.origin, turn.as_deref(), text)?.unwrap_or_default());
        answer.for_model.extend(match prompt.news {
            News::Given => engine.news(self.origin)?,
            News::MayBeLost => engine.pending_news(self.origin)?,
            News::Apart => Vec::new(),
        });
        Ok(Answer { fails_closed: Some(engine.settings().fail_closed), ..answer })
    }

    fn is_plain_read(&self, call: &Use) -> bool {
        let Deed::Local(work) = &call.deed else { return false };
        backstep_engine::is_plain_read(self.env, &self.origin.cwd, &call.as_call(work))
    }

    fn before(&self, call: &Use, asking: Asking) -> Answer {
        let (start, engine) = (Instant::now(), || Engine::open(self.env.clone()));
        // If the store is out of order, beginning the call says so.
        if let Some(turn) = &call.turn {
            let _ = engine().and_then(|engine| engine.start_turn(self.origin, Some(turn), ""));
        }
        let begin =
            |agreed| self.begin(call, Consent { asks_first: true, agreed, input: call.input.clone() });
        let mut outcome = match asking {
            Asking::ByClient => self.begin(call, Consent::default()),
            Asking::Dialog { agreed } => begin(agreed),
            Asking::Hold => {
                let has_time = || start.elapsed() < LONGEST_HOOK;
                calls::hold(self.env, begin(None), self.progress, &has_time, |token| begin(Some(token)))
            }
        };
        if let Place::Elsewhere(reason) = &call.place
            && let Ok(engine) = engine()
        {
            outcome
                .notices
                .extend(engine.ran_elsewhere(self.origin, &call.key, reason, false).ok().flatten());
        }
        Answer::of(outcome)
    }

    fn begin(&self, call: &Use, consent: Consent) -> Outcome {
        let (server, launch, hints) = match &call.deed {
            Deed::Served { server, launch, hints } => (server, launch, hints.clone()),
            Deed::Local(work) => {
                return calls::begin(self.env, self.origin, &call.as_call(work), consent, self.progress);
            }
        };
        let listed = self.server(server);
        let (key, lane, tool) = (call.key.clone(), call.lane(), call.tool.clone());
        let used = ToolUse {
            key,
            lane,
            server: listed.name,
            call: ToolCall { tool, args: call.input.clone() },
            hints,
            consent,
        };
        calls::begin_tool(self.env, self.origin, &used, |engine| {
            // What the client says that it has started is sure. Its settings may have changed since it read them.
            if servers::is_wrapper(launch) {
                return engine.announce_tool(self.origin, &used).map(|()| Outcome::default());
            }
            let launch = if launch.is_empty() { listed.launch } else { launch.clone() };
            let is_hosted = launch.first().is_some_and(|url| servers::is_hosted(url));
            engine.watch_tool(self.origin, &used, is_hosted, launch, None, self.progress)
        })
    }

    fn after(&self, engine: &Engine, call: Option<Use>, end: &End) -> anyhow::Result<Answer> {
        let mut answer = Answer::default();
        if let Some(call) = call {
            answer = Answer::of(match &call.deed {
                Deed::Local(work) => {
                    engine.finish_call(self.origin, &call.as_call(work), end.ending.clone())?
                }
                Deed::Served { server, .. } => {
                    engine.watched_tool_ended(self.origin, &call.key, server, &end.reply(), false)?
                }
            });
            let Use { key, place, replaces, .. } = call;
            if let (Place::InDoubt(reason), Ending::Done) = (place, &end.ending) {
                let warning = engine.ran_elsewhere(self.origin, &key, &reason, true)?;
                answer.ran_elsewhere = warning.is_some();
                answer.for_user.extend(warning);
            }
            // As interrupted, so that it is taken up again if it does report an end.
            replaces.map(|key| engine.finish(self.origin, &key, Ending::Interrupted)).transpose()?;
        }
        // Not every client passes on what is said of a call that failed.
        if end.ending == Ending::Done {
            answer.for_model.extend(engine.news(self.origin)?);
        }
        Ok(answer)
    }

    /// Clients respell a server's name for their models, and rules and wrappers go by the user's spelling.
    fn server(&self, respelled: &str) -> Listed {
        let letters = |name: &str| name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let all = self.client.servers.listed(self.env, self.origin.root.as_ref().unwrap_or(&self.origin.cwd));
        let found = all.into_iter().find(|listed| letters(&listed.name) == letters(respelled));
        found.unwrap_or_else(|| Listed { name: respelled.into(), launch: Vec::new() })
    }
}
