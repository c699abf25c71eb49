//! `protect` and `exec`. The work itself runs in JS, between a beginning and a finish.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use backstep_engine::report::ActionReport;
use backstep_engine::{Ending, Engine, Guard, Silent, Work};
use serde::{Deserialize, Serialize};

use crate::call::{Call, VIA};
use crate::failure::{Code, Failure, Result};

/// Holds an action from its beginning to its finish. Empty if the work runs unprotected.
#[derive(Clone, Default)]
pub struct Slot(Arc<Mutex<Option<(Engine, Guard)>>>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FunctionOptions {
    label: Option<String>,
    paths: Vec<PathBuf>,
    strict: bool,
}

#[derive(Deserialize)]
pub struct Function {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProgramOptions {
    strict: bool,
}

#[derive(Deserialize)]
pub struct Program {
    program: String,
    args: Vec<String>,
}

/// What JS saw of the work's end.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct End {
    threw: bool,
    status: Option<i32>,
    signal: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Finished {
    action: Option<ActionReport>,
    notices: Vec<String>,
}

impl Slot {
    pub fn begin_function(&self, call: Call<FunctionOptions, Function>) -> Result<Vec<String>> {
        let FunctionOptions { label, paths, strict } = &call.options;
        let name = Some(call.arguments.name.as_str()).filter(|name| !name.is_empty());
        let label = label.as_deref().or(name).unwrap_or("a function").to_owned();
        self.begin(&call, Work::Opaque { label, paths: paths.clone() }, *strict)
    }

    pub fn begin_program(&self, call: Call<ProgramOptions, Program>) -> Result<Vec<String>> {
        let Program { program, args } = &call.arguments;
        let argv = [program].into_iter().chain(args).map(Into::into).collect();
        self.begin(&call, Work::Program(argv), call.options.strict)
    }

    /// Gives the notices. Unless `strict`, a failure of Backstep is one of them, and lets the work run.
    fn begin<O, A>(&self, call: &Call<O, A>, work: Work, strict: bool) -> Result<Vec<String>> {
        call.ensure_cwd()?;
        let begun = call.engine().and_then(|engine| {
            let guard = engine.protect(&call.cwd, VIA, work, &Silent)?;
            Ok((engine, guard))
        });
        let notices = match begun {
            Ok((engine, guard)) => {
                let notices = guard.notices.clone();
                self.replace(Some((engine, guard)));
                notices
            }
            Err(failure) => vec![format!("this is not protected: {}", failure.message)],
        };
        if strict && !notices.is_empty() {
            self.finish(End { threw: true, ..End::default() });
            return Err(Failure::new(Code::Unprotected, format!("nothing was run: {}", notices.join("; "))));
        }
        Ok(notices)
    }

    /// Never fails: the work has happened, and its result must reach the caller.
    pub fn finish(&self, end: End) -> Finished {
        let Some((engine, guard)) = self.replace(None) else { return Finished::default() };
        let ending = match end {
            End { signal: Some(_), .. } => Ending::Interrupted,
            End { threw: false, status: None | Some(0), .. } => Ending::Done,
            _ => Ending::Failed,
        };
        match engine.release(&guard, ending) {
            Ok((action, outcome)) => Finished { action, notices: outcome.notices },
            Err(cause) => {
                Finished { action: None, notices: vec![format!("its changes are not recorded yet: {cause}")] }
            }
        }
    }

    fn replace(&self, open: Option<(Engine, Guard)>) -> Option<(Engine, Guard)> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), open)
    }
}
