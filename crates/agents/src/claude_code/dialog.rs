//! What the undo key asks about a plan, and what each answer means.

use backstep_intent::secrets::redact;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

/// With Cancel, the most that the client's dialog takes.
const MOST_CHOICES: usize = 3;

#[derive(Deserialize)]
pub struct Review {
    verb: Verb,
    plan: Plan,
    /// The text of each row of the conversation; empty where it is not the user's.
    prompts: Vec<String>,
    /// Whether the key stopped running work.
    interrupted: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Undo,
    Redo,
}

/// The report of `undo --dry-run --json`.
#[derive(Deserialize)]
struct Plan {
    outcome: String,
    text: String,
    confirm: bool,
    runs: Vec<Run>,
    conflicts: Vec<IgnoredAny>,
    uncertain: Vec<IgnoredAny>,
    /// Set in the plan of a remote part that can go ahead.
    remote_question: Option<String>,
}

#[derive(Deserialize)]
struct Run {
    prompt: Option<String>,
}

#[derive(Serialize)]
pub struct Dialog {
    /// Without a question, the first choice is taken unasked.
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<String>,
    choices: Vec<Choice>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    label: String,
    flags: Vec<&'static str>,
    /// The first row of the conversation to drop.
    #[serde(skip_serializing_if = "Option::is_none")]
    rewind_to: Option<usize>,
    /// It means no.
    declines: bool,
}

impl Review {
    pub fn dialog(&self) -> Dialog {
        let plan = &self.plan;
        let verb = if self.verb == Verb::Undo { "Undo" } else { "Redo" };
        let choice = |rest: &str, flags: &[&'static str]| Choice {
            label: format!("{verb}{rest}"),
            flags: flags.to_vec(),
            rewind_to: None,
            declines: false,
        };
        if let Some(question) = &plan.remote_question {
            // Asked whatever the settings say, and an Enter too many does not push.
            let no =
                Choice { label: "No, leave the remote as it is".into(), declines: true, ..choice("", &[]) };
            let yes = Choice { label: format!("Yes, {} the push", verb.to_lowercase()), ..choice("", &[]) };
            return Dialog {
                question: Some(format!("{}\n\n{question}", shorten(&plan.text))),
                choices: vec![no, yes],
            };
        }
        if plan.outcome == "nothing" {
            // Applying writes no file, and lets the next press go on to the run before.
            let settle = (!plan.runs.is_empty()).then(|| choice("", &[]));
            return Dialog { question: None, choices: settle.into_iter().collect() };
        }
        let (has_conflicts, has_doubts) = (!plan.conflicts.is_empty(), !plan.uncertain.is_empty());
        let row = self.prompt_row();

        // The first choice is what Enter does, so it never overwrites anyone else's work.
        let mut choices = Vec::new();
        let cautious: &[_] = if has_conflicts { &["--skip-conflicts"] } else { &[] };
        if has_conflicts {
            choices.push(choice(" the rest, and leave the conflicts as they are", cautious));
            choices.push(choice(" everything, overwriting the later edits", &["--force"]));
        } else {
            choices.push(choice("", &[]));
            choices.extend(
                row.map(|_| Choice { rewind_to: row, ..choice(" and rewind the conversation", &[]) }),
            );
        }
        if has_doubts {
            choices
                .push(choice(" the uncertain changes too", &[cautious, &["--include-uncertain"]].concat()));
        }
        debug_assert!(choices.len() <= MOST_CHOICES);

        // Someone who stops a run that has changed nothing yet does not expect the one before it to go.
        let is_older_run = self.interrupted && row != self.prompts.iter().rposition(|text| is_prompt(text));
        let must_ask = plan.confirm || has_conflicts || has_doubts || is_older_run;
        Dialog { question: must_ask.then(|| format!("{}\n\n{verb} this?", shorten(&plan.text))), choices }
    }

    /// Where the run's prompt is in the conversation. Compaction may have removed it.
    fn prompt_row(&self) -> Option<usize> {
        let [Run { prompt: Some(prompt) }] = &self.plan.runs[..] else { return None };
        // The journal holds a prompt with its secrets redacted, and only the start of a long one.
        let is_same = |text: &str| match prompt.strip_suffix('…') {
            Some(start) => redact(text).starts_with(start),
            None => redact(text).trim() == prompt.trim(),
        };
        let row = self.prompts.iter().rposition(|text| is_prompt(text) && is_same(text));
        row.filter(|_| self.verb == Verb::Undo)
    }
}

/// The client files its own notes, in tags, as the user's rows too.
fn is_prompt(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('<')
}

/// Keeps the choices on the screen. Conflicts and gaps come last in a plan, so the cut is in the middle.
fn shorten(text: &str) -> String {
    const HEAD: usize = 8;
    const TAIL: usize = 8;
    let lines: Vec<_> = text.trim_end().lines().collect();
    if lines.len() <= HEAD + TAIL + 1 {
        return lines.join("\n");
    }
    let cut = format!("  … {} more lines; `backstep undo --dry-run` shows all", lines.len() - HEAD - TAIL);
    [&lines[..HEAD], &[cut.as_str()], &lines[lines.len() - TAIL..]].concat().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn dialog(differences: Value, interrupted: bool) -> Dialog {
        let mut plan = json!({
            "outcome": "ready", "text": "the plan", "confirm": true,
            "runs": [{ "prompt": "tidy up" }], "conflicts": [], "uncertain": [],
        });
        plan.as_object_mut().unwrap().extend(differences.as_object().unwrap().clone());
        let prompts = ["hello", "", "tidy up", "", "<task-notification>"];
        let review = json!({ "verb": "undo", "plan": plan, "prompts": prompts, "interrupted": interrupted });
        serde_json::from_value::<Review>(review).unwrap().dialog()
    }

    fn flags(dialog: &Dialog) -> Vec<String> {
        dialog.choices.iter().map(|choice| choice.flags.join(" ")).collect()
    }

    #[test]
    fn enter_undoes_and_the_next_choice_rewinds() {
        let choices = dialog(json!({}), false).choices;
        let seen: Vec<_> = choices.iter().map(|choice| (choice.label.as_str(), choice.rewind_to)).collect();
        assert_eq!(seen, [("Undo", None), ("Undo and rewind the conversation", Some(2))]);
    }

    #[test]
    fn no_rewind_is_offered_to_a_prompt_that_is_gone() {
        assert_eq!(dialog(json!({ "runs": [{ "prompt": "compacted" }] }), false).choices.len(), 1);
    }

    #[test]
    fn conflicts_and_doubts_are_always_asked_about() {
        let both = dialog(
            json!({ "outcome": "conflict", "confirm": false, "conflicts": [1], "uncertain": [1] }),
            false,
        );
        assert!(both.question.is_some());
        assert_eq!(flags(&both), ["--skip-conflicts", "--force", "--skip-conflicts --include-uncertain"]);
    }

    #[test]
    fn the_remote_is_always_asked_about_and_enter_leaves_it() {
        let remote = dialog(json!({ "confirm": false, "remote_question": "Undo the push?" }), false);
        assert_eq!(remote.question.as_deref(), Some("the plan\n\nUndo the push?"));
        assert_eq!(Vec::from_iter(remote.choices.iter().map(|choice| choice.declines)), [true, false]);
    }

    #[test]
    fn a_run_that_is_already_back_is_passed_unasked() {
        let settled = dialog(json!({ "outcome": "nothing" }), false);
        assert_eq!((settled.choices.len(), settled.question), (1, None));
        assert!(dialog(json!({ "outcome": "nothing", "runs": [] }), false).choices.is_empty());
    }

    #[test]
    fn the_setting_skips_the_question_only_for_the_run_that_was_meant() {
        assert!(dialog(json!({ "confirm": false }), true).question.is_none());
        let older = json!({ "confirm": false, "runs": [{ "prompt": "hello" }] });
        assert!(dialog(older.clone(), false).question.is_none());
        assert!(dialog(older, true).question.is_some());
    }
}
