//! The Node addon behind the JS API, whose types are in `js/api.d.cts`.
//!
//! Each function takes its call as JSON, works on libuv's thread pool, and resolves to the JSON of
//! `{ value }` or `{ error: { code, message } }`. Results are thus the very reports that `--json` prints.

mod call;
mod failure;
mod history;
mod job;
mod policy;
mod protect;
mod session;
mod undo;

use napi::bindgen_prelude::AsyncTask;
use napi_derive::napi;

use self::job::Job;

#[napi]
pub fn log(call: String) -> AsyncTask<Job> {
    Job::start(call, history::log)
}

#[napi]
pub fn show(call: String) -> AsyncTask<Job> {
    Job::start(call, history::show)
}

#[napi]
pub fn diff(call: String) -> AsyncTask<Job> {
    Job::start(call, history::diff)
}

#[napi]
pub fn snapshot(call: String) -> AsyncTask<Job> {
    Job::start(call, history::snapshot)
}

#[napi]
pub fn plan(call: String) -> AsyncTask<Job> {
    Job::start(call, undo::plan)
}

#[napi]
pub fn undo(call: String) -> AsyncTask<Job> {
    Job::start(call, undo::undo)
}

#[napi]
pub fn redo(call: String) -> AsyncTask<Job> {
    Job::start(call, undo::redo)
}

#[napi]
pub fn restore(call: String) -> AsyncTask<Job> {
    Job::start(call, undo::restore)
}

#[napi]
pub fn policy(call: String) -> AsyncTask<Job> {
    Job::start(call, policy::policy)
}

#[napi]
pub fn set_policy(call: String) -> AsyncTask<Job> {
    Job::start(call, policy::set_policy)
}

#[napi]
pub fn set_preset(call: String) -> AsyncTask<Job> {
    Job::start(call, policy::set_preset)
}

#[napi]
pub fn approvals(call: String) -> AsyncTask<Job> {
    Job::start(call, policy::approvals)
}

#[napi]
pub fn approve(call: String) -> AsyncTask<Job> {
    Job::start(call, policy::approve)
}

#[napi]
pub fn deny(call: String) -> AsyncTask<Job> {
    Job::start(call, policy::deny)
}

#[napi]
pub fn vet(call: String) -> AsyncTask<Job> {
    Job::start(call, policy::vet)
}

#[napi]
pub fn start_session(call: String) -> AsyncTask<Job> {
    Job::start(call, session::start)
}

#[napi]
pub fn prompt(call: String) -> AsyncTask<Job> {
    Job::start(call, session::prompt)
}

#[napi]
pub fn begin_tool(call: String) -> AsyncTask<Job> {
    Job::start(call, session::begin_tool)
}

#[napi]
pub fn finish_tool(call: String) -> AsyncTask<Job> {
    Job::start(call, session::finish_tool)
}

#[napi]
pub fn end_session(call: String) -> AsyncTask<Job> {
    Job::start(call, session::end)
}

/// One protected function or command: a `begin…`, the work in JS, then `finish`.
#[napi]
#[derive(Default)]
pub struct Protection(protect::Slot);

#[napi]
impl Protection {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi]
    pub fn begin_function(&self, call: String) -> AsyncTask<Job> {
        let slot = self.0.clone();
        Job::start(call, move |call| slot.begin_function(call))
    }

    #[napi]
    pub fn begin_program(&self, call: String) -> AsyncTask<Job> {
        let slot = self.0.clone();
        Job::start(call, move |call| slot.begin_program(call))
    }

    #[napi]
    pub fn finish(&self, end: String) -> AsyncTask<Job> {
        let slot = self.0.clone();
        Job::start(end, move |end| Ok(slot.finish(end)))
    }
}
