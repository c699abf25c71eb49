//! Recording a call by its rule: read before it, read again after it, and prove that its opposite can be built.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::given;
use crate::rules::Read;
use crate::template::{self, Scope};
use crate::{Call, Failure, Reply, Rule, Server};

/// A call that is about to be made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Started {
    pub(crate) call: Call,
    /// Its own rule, then those that its opposite calls may need.
    pub(crate) rules: Vec<Rule>,
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<Value>,
    /// The project that the server's calls went to, by its rule's `project` read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<Value>,
    /// The project that the server belongs to, where another may have a different one of the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) scope: Option<String>,
}

/// All that is needed to take something back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    ByRule(Box<Made>),
    /// Opposite calls that have no opposite themselves. They are taken back by making the first call again.
    ByRepeating {
        call: Call,
        rules: Vec<Rule>,
        made: Vec<Call>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        scope: Option<String>,
    },
}

/// A call that was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Made {
    pub(crate) started: Started,
    pub(crate) result: Option<Value>,
    /// The `before` read, made again. `None` if that failed, as it does for something deleted.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<Value>,
    pub(crate) checked: Option<Value>,
}

#[derive(Debug, Default)]
pub struct Captured {
    /// `None` if nothing changed, or if it cannot be taken back; `gaps` then says why.
    pub record: Option<Record>,
    /// The call reported an error, and no read shows whether it changed anything.
    pub is_doubtful: bool,
    pub gaps: Vec<String>,
    /// It reported success, and left its rule's state as it was.
    pub(crate) was_idle: bool,
}

impl Started {
    /// `rules` are as [`crate::Rules::find`] gives them. The error says why the call cannot be undone.
    pub fn new(call: Call, rules: Vec<Rule>, server: &dyn Server) -> Result<Self, String> {
        let rule =
            rules.first().filter(|rule| !rule.inverse.is_empty()).ok_or("no rule names its opposite")?;
        let read = |what: &str, read: &Read| {
            let value = rule.read(read, &Scope::default().with("args", &call.args), server);
            value.map_err(|cause| format!("{what} could not be read with {}: {cause}", read.tool()))
        };
        let project = rule.project.as_ref().map(|project| read("its project", project)).transpose()?;
        let before = match &rule.state {
            Some(state) if state.new => Some(Value::Null),
            _ => rule.before.as_ref().map(|before| read("the old state", before)).transpose()?,
        };
        Ok(Self { call, rules, before, project, scope: None })
    }

    /// The project that the server was pointed at, where the call does not name one.
    pub fn project(&self) -> Option<String> {
        self.project.as_ref().map(template::plain)
    }

    /// What the call is about to change, as it stands, without what differs from one read to the next.
    pub fn target(&self) -> Option<Value> {
        let read = self.before.as_ref()?;
        let scope = Scope::default().with("args", &self.call.args).with("project", self.project.as_ref());
        if let Some(state) = &self.rule().state {
            return state.in_read(read, &scope).ok();
        }
        // As for a conflict, what counts is the part of the read that an undo would put back.
        let scope = scope.with("before", read);
        Some(self.rule().inverse.iter().map(|step| step.arguments(&scope).unwrap_or_default()).collect())
    }

    pub fn within(self, scope: Option<&str>) -> Self {
        Self { scope: scope.map(Into::into), ..self }
    }

    pub(crate) fn rule(&self) -> &Rule {
        &self.rules[0]
    }

    /// Whether the call failed, by its rule's lights.
    pub fn failure(&self, reply: &Reply) -> Option<Failure> {
        self.result(reply).err()
    }

    fn result(&self, reply: &Reply) -> Result<Value, Failure> {
        match reply {
            Reply::Result(result) => self.rule().value_of(result),
            Reply::Failed(failure) => Err(failure.clone()),
        }
    }

    pub fn finish(self, reply: &Reply, server: &dyn Server) -> Captured {
        let (result, failure) = match self.result(reply) {
            Err(Failure::NotSent(_)) => return Captured::default(),
            Err(failure) if self.rule().was_rejected(&failure, reply) => return Captured::default(),
            Ok(result) => (Some(result), None),
            Err(failure) => (None, Some(failure)),
        };
        let mut made = Made { started: self, result, after: None, checked: None };
        made.after = made.shown_by_result().or_else(|| made.read_again(server).ok().flatten());
        let (rule, before) = (made.started.rule(), made.started.before.as_ref());
        // An error is no proof that nothing changed. Two equal reads are, unless the call may still be running.
        let is_over = !matches!(failure, Some(Failure::Unknown(_)));
        let is_unchanged = made.is_unchanged() && is_over;
        let unsure = failure.map(|failure| match failure {
            Failure::Unknown(_) => "its outcome was never seen, so what it changed is not known",
            _ => "the server reported an error, so what it changed is not known",
        });
        let scope = made.scope(before);
        let shortfalls = Vec::from_iter(rule.gaps.iter().filter(|gap| gap.when.holds(&scope)));
        let mut gaps: Vec<_> = shortfalls.iter().map(|gap| gap.reason.clone()).collect();
        if is_unchanged && unsure.is_some() {
            return Captured::default();
        }
        if shortfalls.iter().any(|gap| gap.total) {
            return Captured { gaps, ..Captured::default() };
        }
        if is_unchanged && rule.state.is_some() {
            return Captured { gaps, was_idle: true, ..Captured::default() };
        }
        // What a rule does not bring back, its read may not show either.
        if is_unchanged && rule.inverse.iter().all(|step| step.restores()) {
            return Captured { gaps, ..Captured::default() };
        }
        let calls = match made.opposite() {
            Ok(calls) => calls,
            Err(cause) => {
                let gap = unsure.map_or_else(
                    || format!("its rule ({}) cannot be filled in: {cause}", rule.source),
                    Into::into,
                );
                return Captured { gaps: vec![gap], ..Captured::default() };
            }
        };
        if gaps.is_empty() && rule.state.is_none() {
            let left = made.fields_left_out();
            gaps.extend(left.map(|field| format!("its rule ({}) does not put `{field}` back", rule.source)));
        }
        if calls.is_empty() && rule.state.is_some() && unsure.is_none() {
            gaps.push(format!("no step of its rule ({}) puts the old state back", rule.source));
        }
        let is_doubtful = unsure.is_some() && (made.after.is_none() || !is_over);
        gaps.extend(unsure.filter(|_| is_doubtful).map(Into::into));
        made.checked = rule
            .check
            .as_ref()
            .filter(|_| !calls.is_empty())
            .and_then(|check| rule.read(check, &scope, server).ok());
        let record = (!calls.is_empty()).then_some(Record::ByRule(made.into()));
        Captured { record, is_doubtful, gaps, was_idle: false }
    }
}

impl Made {
    pub(crate) fn scope<'a>(&'a self, before: Option<&'a Value>) -> Scope<'a> {
        Scope::default()
            .with("args", &self.started.call.args)
            .with("result", self.result.as_ref())
            .with("project", self.started.project.as_ref())
            .with("before", before)
    }

    /// What a read would have given at the moment of the call. A later read may take in someone else's change.
    fn shown_by_result(&self) -> Option<Value> {
        let after = &self.result.as_ref().and(self.started.rule().state.as_ref())?.after;
        template::render(after, &self.scope(None)).ok()?.filter(|after| !after.is_null())
    }

    fn is_unchanged(&self) -> bool {
        let (Some(before), Some(after)) = (&self.started.before, &self.after) else { return false };
        let Some(state) = &self.started.rule().state else { return before == after };
        let [before, after] = [before, after].map(|read| state.in_read(read, &self.scope(None)));
        before.is_ok() && before == after
    }

    pub(crate) fn read_again(&self, server: &dyn Server) -> Result<Option<Value>, Failure> {
        let rule = self.started.rule();
        rule.before.as_ref().map(|read| rule.read(read, &self.scope(None), server)).transpose()
    }

    /// The fields that the call names and changed, and whose old values make no difference to its opposite.
    fn fields_left_out(&self) -> impl Iterator<Item = &String> {
        let steps = &self.started.rule().inverse;
        let opposite = move |read: &Value| {
            Vec::from_iter(steps.iter().map(|step| step.arguments(&self.scope(Some(read)))))
        };
        let is_left_out = move |field: &str| {
            let (before, after) = (self.started.before.as_ref()?, self.after.as_ref()?);
            let mut probe = before.as_object()?.clone();
            let new = after.get(field).filter(|new| before.get(field) != Some(new))?;
            // Fields that changed alike may be one under two names, as `archived` and `in_trash` are.
            let is_alias =
                |(key, value): &(&String, &Value)| *value == new && before.get(key) == before.get(field);
            let aliases = after.as_object()?.iter().filter(is_alias);
            probe.extend(aliases.map(|(key, value)| (key.clone(), value.clone())));
            Some(steps.iter().all(|step| step.restores()) && opposite(&probe.into()) == opposite(before))
        };
        let named = self.started.call.args.as_object().into_iter().flat_map(|args| args.keys());
        named.filter(move |field| is_left_out(field) == Some(true))
    }

    /// The opposite calls, if nobody has changed anything since.
    pub(crate) fn opposite(&self) -> Result<Vec<Call>, String> {
        if let Some(state) = &self.started.rule().state {
            return state.reversal(self, self.after.as_ref()).map(|reversal| reversal.calls);
        }
        let mut calls = Vec::new();
        for step in &self.started.rule().inverse {
            let arguments = step.arguments(&self.scope(self.started.before.as_ref()))?;
            let now = self.after.as_ref().and_then(|after| step.arguments(&self.scope(Some(after))).ok());
            if !step.restores() || now.as_ref() != Some(&arguments) {
                calls.extend(arguments.into_iter().map(|args| Call { tool: step.tool.clone(), args }));
            }
        }
        Ok(calls)
    }
}

impl Record {
    /// The project whose own server this was made on.
    pub fn scope(&self) -> Option<&str> {
        match self {
            Self::ByRule(made) => made.started.scope.as_deref(),
            Self::ByRepeating { scope, .. } => scope.as_deref(),
        }
    }

    /// See [`Started::project`].
    pub fn project(&self) -> Option<String> {
        let Self::ByRule(made) = self else { return None };
        made.started.project()
    }

    /// The calls that this takes back.
    pub fn made(&self) -> &[Call] {
        match self {
            Self::ByRule(made) => std::slice::from_ref(&made.started.call),
            Self::ByRepeating { made, .. } => made,
        }
    }

    /// The calls that take it back, if nobody has changed anything since.
    pub fn opposite(&self) -> Vec<Call> {
        match self {
            Self::ByRule(made) => made.opposite().unwrap_or_default(),
            Self::ByRepeating { call, .. } => vec![call.clone()],
        }
    }

    /// What was read before the call, and after it.
    pub fn reads(&self) -> (Option<&Value>, Option<&Value>) {
        match self {
            Self::ByRule(made) => (made.started.before.as_ref(), made.after.as_ref()),
            Self::ByRepeating { .. } => (None, None),
        }
    }

    /// Names for the things that it changed, where its rule gives them. One that is a path comes in its parts.
    pub fn subjects(&self) -> Vec<Vec<String>> {
        let Self::ByRule(made) = self else { return Vec::new() };
        let scope = made.scope(made.started.before.as_ref());
        let subjects = made
            .started
            .rule()
            .subjects
            .as_ref()
            .and_then(|subjects| template::render(subjects, &scope).ok()?);
        let (mut names, mut values) = (Vec::new(), Vec::from_iter(subjects));
        while let Some(value) = values.pop() {
            match value {
                Value::Array(items) => values.extend(items),
                other => names.push(parts(&template::plain(&other))),
            }
        }
        names
    }
}

fn parts(subject: &str) -> Vec<String> {
    let Some(path) = subject.strip_prefix('/') else { return vec![subject.to_owned()] };
    ["/"].into_iter().chain(path.split('/').filter(|part| !part.is_empty())).map(Into::into).collect()
}
