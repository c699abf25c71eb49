//! Work off the JS thread, from JSON to JSON.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Task};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::failure::{Code, Failure, Result};

pub struct Job(Box<dyn FnMut() -> Result<String> + Send>);

#[derive(Serialize)]
struct Answer<T> {
    value: T,
}

impl Job {
    pub(crate) fn start<In: DeserializeOwned, Out: Serialize>(
        input: String,
        work: impl Fn(In) -> Result<Out> + Send + 'static,
    ) -> AsyncTask<Self> {
        AsyncTask::new(Self(Box::new(move || {
            let value = work(parse(&input)?)?;
            serde_json::to_string(&Answer { value }).map_err(|cause| bug(&cause.to_string()))
        })))
    }
}

impl Task for Job {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> napi::Result<String> {
        // A panic that reached libuv would end the caller's whole process.
        let answer = catch_unwind(AssertUnwindSafe(&mut self.0)).unwrap_or_else(|_| Err(bug("it panicked")));
        Ok(answer.unwrap_or_else(|error| json!({ "error": error }).to_string()))
    }

    fn resolve(&mut self, _: Env, answer: String) -> napi::Result<String> {
        Ok(answer)
    }
}

/// By way of a value, whose errors name no line and column: the caller never saw this text.
fn parse<T: DeserializeOwned>(input: &str) -> Result<T> {
    let value: serde_json::Value = serde_json::from_str(input).map_err(|_| {
        Failure::new(Code::Usage, "a string is not valid Unicode; use `toWellFormed()` on it")
    })?;
    serde_path_to_error::deserialize(value).map_err(|cause| Failure::new(Code::Usage, cause.to_string()))
}

fn bug(cause: &str) -> Failure {
    Failure::new(Code::Internal, format!("this is a bug in Backstep ({cause}); please report it"))
}
