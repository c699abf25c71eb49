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
        let all: &[&str] =
            if self.before.is_some() { &["args", "result", "before"] } else { &["args", "result"] };
        uses("when", self.when.names(), &["args"])?;
        self.failure.iter().try_for_each(|failure| uses("failure", failure.names(), &["result"]))?;
        for (field, read, known) in [("before", &self.before, &all[..1]), ("check", &self.check, all)] {
            let Some(read) = read else { continue };
            uses(field, template::names(&read.args), known)?;
            read.keep
                .iter()
                .try_for_each(|keep| uses(field, template::names(keep), &[known, &["read"]].concat()))?;
        }
        self.subjects.iter().try_for_each(|subjects| uses("subjects", template::names(subjects), all))?;
        self.gaps.iter().try_for_each(|gap| uses("gaps", gap.when.names(), all))?;
        for step in &self.inverse {
            if !matches!(
                step.args,
                serde_json::Value::Object(_) | serde_json::Value::String(_) | serde_json::Value::Null
            ) {
                return Err("inverse: `args` must be an object".into());
            }
            uses("inverse", step.names(), all)?;
        }
        Ok(())
    }
}

fn uses(field: &str, names: Result<Vec<String>, String>, known: &[&str]) -> Result<(), String> {
    let names = names.map_err(|cause| format!("{field}: {cause}"))?;
    match names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) if name == "before" && known.len() > 1 => {
            Err(format!("{field}: `before` is used, but the rule has no `before` read"))
        }
        Some(name) => Err(format!("{field}: `{name}` is not known here; use {}", known.join(" or "))),
        None => Ok(()),
    }
}
