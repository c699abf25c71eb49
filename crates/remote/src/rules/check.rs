//! Finding a rule's mistakes when it is read, and not on the day of the undo.

use super::Rule;
use crate::template;

impl Rule {
    pub(super) fn validate(&self) -> Result<(), String> {
        if self.tool.is_empty() {
            return Err("`tool` is missing".into());
        }
        if [self.read, self.irreversible.is_some(), !self.inverse.is_empty()]
            .iter()
            .filter(|&&has| has)
            .count()
            != 1
        {
            return Err("give exactly one of `inverse`, `read` and `irreversible`".into());
        }
        let is_new = self.state.as_ref().is_some_and(|state| state.new);
        let known = [("before", self.before.is_some()), ("project", self.project.is_some())];
        let mut all = vec!["args", "result"];
        all.extend(known.into_iter().filter(|(_, has)| *has).map(|(name, _)| name));
        let all = &all[..];
        uses("when", self.when.names(), &["args"])?;
        self.failure.iter().try_for_each(|failure| uses("failure", failure.names(), &["result"]))?;
        self.rejected.iter().try_for_each(|rejected| uses("rejected", rejected.names(), &["error"]))?;
        for (field, read, known) in [
            ("project", &self.project, &all[..1]),
            ("before", &self.before, &all[..if is_new { 2 } else { 1 }]),
            ("check", &self.check, all),
        ] {
            read.iter().try_for_each(|read| read.validate(field, known))?;
        }
        if let Some(state) = &self.state {
            if self.before.is_none() || self.check.is_some() {
                return Err("`state` needs a `before` read, and takes the place of `check`".into());
            }
            uses("state", template::names(&state.of), &["args", "read"])?;
            uses("state", template::names(&state.after), &["args", "result"])?;
        }
        let in_steps = [all, if self.state.is_some() { &["wanted", "now"] } else { &[] }].concat();
        self.subjects.iter().try_for_each(|subjects| uses("subjects", template::names(subjects), all))?;
        self.gaps.iter().try_for_each(|gap| uses("gaps", gap.when.names(), all))?;
        for step in &self.inverse {
            if !matches!(
                step.args,
                serde_json::Value::Object(_) | serde_json::Value::String(_) | serde_json::Value::Null
            ) {
                return Err("inverse: `args` must be an object".into());
            }
            uses("inverse", step.names(), &in_steps)?;
        }
        Ok(())
    }
}

pub(super) fn uses(field: &str, names: Result<Vec<String>, String>, known: &[&str]) -> Result<(), String> {
    let names = names.map_err(|cause| format!("{field}: {cause}"))?;
    match names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name)
            if name == "before" && known.contains(&"result") && !["before", "state"].contains(&field) =>
        {
            Err(format!("{field}: `before` is used, but the rule has no `before` read"))
        }
        Some(name) => Err(format!("{field}: `{name}` is not known here; use {}", known.join(" or "))),
        None => Ok(()),
    }
}
