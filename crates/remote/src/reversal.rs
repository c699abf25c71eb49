//! Working out the opposite calls against the present, and making them so that they can be taken back too.

use serde_json::Value;

use crate::capture::Made;
use crate::merge::{self, Clash};
use crate::template::plain;
use crate::{Call, Failure, Record, Reply, Rule, Server, Started};

#[derive(Debug, Default)]
pub struct Reversal {
    /// With a conflict, these overwrite the later change.
    pub calls: Vec<Call>,
    pub conflict: Option<String>,
    /// The conflict is not one that may be overwritten.
    pub is_barred: bool,
}

impl Reversal {
    /// For a record whose present is not looked at.
    pub fn unchecked(record: &Record) -> Self {
        Self { calls: record.opposite(), ..Self::default() }
    }

    fn barred(record: &Record, why: String) -> Self {
        Self { conflict: Some(why), is_barred: true, ..Self::unchecked(record) }
    }
}

/// How one opposite call went.
pub struct Sent {
    pub failure: Option<Failure>,
    /// What takes it back in turn. `Err` if no rule can.
    pub record: Result<Option<Record>, String>,
}

impl Record {
    /// Reads the present, and changes nothing. `is_begun`: some of the calls were made by an earlier try.
    pub fn reversal(&self, server: &dyn Server, is_begun: bool) -> Result<Reversal, Failure> {
        let Self::ByRule(made) = self else { return Ok(Reversal::unchecked(self)) };
        let rule = made.started.rule();
        if let Some(why) = made.is_elsewhere(server)? {
            return Ok(Reversal::barred(self, why));
        }
        if let Some(state) = &rule.state {
            return match answered(made.read_again(server))? {
                Ok(now) => state.reversal(made, now.as_ref()).map_err(Failure::Refused),
                Err(complaint) => Ok(Reversal::barred(
                    self,
                    format!(
                        "cannot be read now, so it could not be saved before it is overwritten: {complaint}"
                    ),
                )),
            };
        }
        let mut reversal = Reversal::default();
        if let (Some(check), false) = (&rule.check, is_begun) {
            let now = answered(rule.read(check, &made.scope(made.started.before.as_ref()), server))?;
            reversal.conflict = match (&made.checked, now) {
                (Some(then), Ok(now)) => {
                    (!merge::alike(&now, then)).then(|| "has been changed since".to_owned())
                }
                (Some(_), Err(complaint)) => Some(format!("can no longer be read: {complaint}")),
                (None, Ok(_)) => {
                    Some("could not be read after the call, so it may have been changed since".into())
                }
                (None, Err(_)) => None,
            };
        }
        let now = match answered(made.read_again(server))? {
            Err(complaint) if made.after.is_some() => {
                reversal.conflict = Some(format!("can no longer be read: {complaint}"));
                None
            }
            now => now.ok().flatten(),
        };
        merge_steps(made, now.as_ref(), &mut reversal).map_err(Failure::Refused)?;
        Ok(reversal)
    }

    /// Makes one of the calls of [`Self::reversal`].
    pub fn send(&self, call: &Call, server: &dyn Server) -> Sent {
        let rules = self.rules();
        // After the first, rules are in order of precedence, and the first may be among them.
        let is_listed = rules.split_first().is_some_and(|(first, rest)| rest.contains(first));
        let known = || rules.iter().skip(1).chain(rules.first().filter(|_| !is_listed));
        let own = known().find(|rule| rule.matches(call));
        let chain = own.into_iter().flat_map(|own| [own].into_iter().chain(known())).cloned().collect();
        let started = Started::new(call.clone(), chain, server).map(|started| started.within(self.scope()));
        let objection = match &started {
            Err(why) if own.is_some_and(|own| own.state.is_some()) => Some(why.clone()),
            Ok(started) if started.project().zip(self.project()).is_some_and(|(now, then)| now != then) => {
                Some("the server has just been pointed at another project".into())
            }
            _ => None,
        };
        if let Some(why) = objection {
            let failure = Failure::Refused(format!("{} was not called, since {why}", call.tool));
            return Sent { failure: Some(failure), record: Ok(None) };
        }
        let reply = server.call(call).map_or_else(Reply::Failed, Reply::Result);
        let failure = match (&reply, own.or(rules.first())) {
            (Reply::Failed(failure), _) => Some(failure.clone()),
            (Reply::Result(result), rule) => rule.and_then(|rule| rule.value_of(result).err()),
        };
        let captured = started.map(|started| started.finish(&reply, server));
        let failure = match failure {
            Some(Failure::Refused(why)) => Some(Failure::Refused(format!("{} answered: {why}", call.tool))),
            None if captured.as_ref().is_ok_and(|captured| captured.was_idle) => {
                Some(Failure::Refused(format!("{} reported success, but nothing changed", call.tool)))
            }
            other => other,
        };
        let record = captured.and_then(|captured| match captured {
            captured if captured.is_doubtful => Ok(None),
            captured if captured.record.is_none() && !captured.gaps.is_empty() => {
                Err(captured.gaps.join("; "))
            }
            captured => Ok(captured.record),
        });
        Sent { failure, record }
    }

    /// What takes back `made`, this record's opposite calls, when they have no rules of their own.
    pub fn repeated(&self, made: Vec<Call>) -> Option<Self> {
        let Self::ByRule(first) = self else { return None };
        let Started { call, rules, scope, .. } = first.started.clone();
        Some(Self::ByRepeating { call, rules, made, scope })
    }

    fn rules(&self) -> &[Rule] {
        match self {
            Self::ByRule(made) => &made.started.rules,
            Self::ByRepeating { rules, .. } => rules,
        }
    }
}

impl Made {
    /// Why the server may no longer be pointed at the project that this was made in.
    fn is_elsewhere(&self, server: &dyn Server) -> Result<Option<String>, Failure> {
        let rule = self.started.rule();
        let (Some(read), Some(then)) = (&rule.project, self.started.project()) else { return Ok(None) };
        Ok(match answered(rule.read(read, &self.scope(None), server))?.map(|now| plain(&now)) {
            Ok(now) if now == then => None,
            Ok(now) => Some(format!(
                "is in the project {then}, and the server now works on {now}; switch it back to {then} first"
            )),
            Err(complaint) => Some(format!(
                "is in the project {then}, and the server does not say which it works on now: {complaint}"
            )),
        })
    }
}

/// Parts a server's own complaint from not reaching it.
fn answered<T>(result: Result<T, Failure>) -> Result<Result<T, String>, Failure> {
    match result {
        Err(Failure::Refused(complaint)) => Ok(Err(complaint)),
        other => other.map(Ok),
    }
}

/// A step is filled in three times: from the reads before the call, after it, and now. Merging those
/// arguments looks at just the fields that the step writes, and not at times and counters beside them.
fn merge_steps(made: &Made, now: Option<&Value>, reversal: &mut Reversal) -> Result<(), String> {
    for step in &made.started.rule().inverse {
        let old = Value::from(step.arguments(&made.scope(made.started.before.as_ref()))?);
        let from = |read: Option<&Value>| step.arguments(&made.scope(Some(read?))).ok().map(Value::from);
        let (after, now) = (from(made.after.as_ref()), from(now));
        let wanted = match merge::reverse(Some(&old), after.as_ref(), now.as_ref()) {
            _ if !step.restores() => Some(old),
            Ok(merged) => merged.filter(|merged| Some(merged) != now.as_ref()),
            Err(Clash(field)) => {
                let what = field.map_or_else(String::new, |field| format!(" (its `{field}`)"));
                reversal.conflict.get_or_insert(format!("has been changed since{what}"));
                Some(old)
            }
        };
        let each = wanted.iter().filter_map(Value::as_array).flatten();
        reversal.calls.extend(each.map(|args| Call { tool: step.tool.clone(), args: args.clone() }));
    }
    Ok(())
}
