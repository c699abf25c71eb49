//! Reading a request's query and body, with errors that name what is wrong.

use std::str::FromStr;

use serde::de::DeserializeOwned;

use crate::failure::Failure;
use crate::wire::{Request, parameter};

pub fn number<T: FromStr>(request: &Request, name: &str) -> Result<Option<T>, Failure> {
    let parsed = parameter(request, name).map(|text| text.parse()).transpose();
    parsed.map_err(|_| Failure::usage(format!("`{name}` must be a whole number")))
}

pub fn flag(request: &Request, name: &str) -> Result<bool, Failure> {
    match parameter(request, name).as_deref() {
        None | Some("false" | "0") => Ok(false),
        Some("true" | "1") => Ok(true),
        Some(_) => Err(Failure::usage(format!("`{name}` must be true or false"))),
    }
}

/// An empty body is an empty object.
pub fn body<T: DeserializeOwned>(request: &Request) -> Result<T, Failure> {
    let bytes = if request.body().is_empty() { b"{}" } else { &request.body()[..] };
    let value: serde_json::Value = serde_json::from_slice(bytes)
        .map_err(|cause| Failure::usage(format!("the body is not JSON: {cause}")))?;
    serde_path_to_error::deserialize(value).map_err(|cause| Failure::usage(format!("in the body: {cause}")))
}
