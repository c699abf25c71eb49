//! The last line that the undo key shows: how it went, and what to press next.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// The JSON report of an undo or redo that is applied, or that has nothing to apply.
#[derive(Deserialize)]
pub struct Outcome {
    operation: String,
    outcome: String,
    runs: Vec<IgnoredAny>,
    changes: Vec<IgnoredAny>,
    git: Vec<IgnoredAny>,
    databases: Vec<IgnoredAny>,
    calls: Vec<IgnoredAny>,
    failures: Vec<IgnoredAny>,
    #[serde(default)]
    pushes: Vec<Push>,
}

#[derive(Deserialize)]
struct Push {
    step: String,
}

impl Outcome {
    pub fn verdict(&self) -> String {
        let (did, again, back) = match self.operation.as_str() {
            "redo" => ("Redid", "/backstep redo", "/backstep undo"),
            _ => ("Undid", "/backstep undo", "/backstep redo"),
        };
        let wrote_nothing =
            [&self.databases, &self.changes, &self.git, &self.calls].iter().all(|list| list.is_empty())
                && self.pushes.iter().all(|push| matches!(&*push.step, "left" | "blocked"));
        match self.outcome.as_str() {
            "done" if self.pushes.iter().any(|push| push.step == "left") => {
                format!("{did} this here, and not on the remote. {back} takes it back.")
            }
            "done" => format!("{did} this. {back} takes it back."),
            // `/clear` and a restart each begin a new session.
            "nothing" if self.runs.is_empty() => {
                format!("`backstep {}` in a terminal reaches the project's other sessions.", self.operation)
            }
            "conflict" => {
                format!("Nothing was changed: something has been changed since. {again} asks again.")
            }
            _ if self.pushes.iter().any(|push| push.step == "failed") => format!(
                "{did} only part. Mend what failed, then run `backstep {} --remote` in a terminal.",
                self.operation
            ),
            _ if !self.failures.is_empty() => format!("{did} only part. Mend what failed, then {again}."),
            _ if wrote_nothing => format!("Nothing was changed. Another {again} goes on to the one before."),
            _ => format!("{did} part of this, as listed. {back} takes it back."),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_whole_undo_is_called_one() {
        for (outcome, changes, failures, start) in [
            ("done", vec![1], vec![], "Undid this."),
            ("partial", vec![1], vec![], "Undid part"),
            ("partial", vec![1], vec![1], "Undid only part. Mend"),
            ("partial", vec![], vec![], "Nothing was changed. Another"),
            ("conflict", vec![1], vec![], "Nothing was changed: "),
        ] {
            let report = json!({
                "operation": "undo", "outcome": outcome, "runs": [1],
                "changes": changes, "git": [], "databases": [], "calls": [], "failures": failures,
            });
            let verdict = serde_json::from_value::<Outcome>(report).unwrap().verdict();
            assert!(verdict.starts_with(start), "{verdict}");
        }
    }
}
