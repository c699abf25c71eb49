//! What stands inside a placeholder: a path such as `result.items[*].id`, then filters.

use serde_json::Value;

use super::filters::Filter;
use super::{Scope, plain};

const MAX_DEPTH: usize = 16;

pub struct Expression {
    pub text: String,
    start: Operand,
    filters: Vec<(Filter, Option<Operand>)>,
}

enum Operand {
    Literal(Value),
    Path(String, Vec<Segment>),
}

enum Segment {
    Key(Operand),
    Every,
}

impl Expression {
    /// Reads an expression from the start of `text`, and gives what follows it.
    pub fn parse(text: &str) -> Result<(Self, &str), String> {
        let mut rest = text;
        let start = operand(&mut rest, 0)?;
        let mut filters = Vec::new();
        while eat(&mut rest, '|') {
            let name = word(&mut rest);
            let argument = eat(&mut rest, ':').then(|| operand(&mut rest, 0)).transpose()?;
            let filter = Filter::named(name, argument.is_some())?;
            if let Some(Operand::Literal(literal)) = &argument {
                filter.check(literal)?;
            }
            filters.push((filter, argument));
        }
        Ok((
            Self { text: text[..text.len() - rest.len()].trim().to_owned(), start, filters },
            rest.trim_start(),
        ))
    }

    pub fn names(&self) -> Vec<String> {
        let arguments = self.filters.iter().filter_map(|(_, argument)| argument.as_ref());
        arguments.chain([&self.start]).flat_map(Operand::names).collect()
    }

    /// `None` where something on the way is missing.
    pub fn evaluate(&self, scope: &Scope) -> Option<Value> {
        self.filters.iter().fold(self.start.evaluate(scope), |value, (filter, argument)| {
            filter.apply(value, argument.as_ref().and_then(|argument| argument.evaluate(scope)))
        })
    }

    /// A missing value is an error, unless the expression says that it is optional.
    pub fn require(&self, scope: &Scope) -> Result<Option<Value>, String> {
        let has = |wanted| self.filters.iter().any(|(filter, _)| *filter == wanted);
        // An old value may well be null, but a null id in a result names nothing.
        let is_result = matches!(&self.start, Operand::Path(name, _) if name == "result");
        match self.evaluate(scope).filter(|value| !value.is_null() || !is_result || has(Filter::Default)) {
            None if has(Filter::Optional) => Ok(None),
            None => Err(format!("there is no value for {{{{{}}}}}", self.text)),
            Some(value) if !has(Filter::Floats) && is_rounded(&value) => {
                Err(format!("{{{{{}}}}} holds a number too long to keep exactly", self.text))
            }
            value => Ok(value),
        }
    }
}

/// Whole numbers past 64 bits are read as floats, and one that is off by a little names another thing.
fn is_rounded(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= 2f64.powi(63))
        }
        Value::Array(items) => items.iter().any(is_rounded),
        Value::Object(fields) => fields.values().any(is_rounded),
        _ => false,
    }
}

impl Operand {
    fn names(&self) -> Vec<String> {
        let Self::Path(name, segments) = self else { return Vec::new() };
        let keys = segments
            .iter()
            .filter_map(|segment| if let Segment::Key(key) = segment { Some(key) } else { None });
        keys.flat_map(Self::names).chain([name.clone()]).collect()
    }

    fn evaluate(&self, scope: &Scope) -> Option<Value> {
        match self {
            Self::Literal(value) => Some(value.clone()),
            Self::Path(name, segments) => follow(scope.get(name)?, segments, scope),
        }
    }
}

fn follow(value: &Value, segments: &[Segment], scope: &Scope) -> Option<Value> {
    let Some((segment, rest)) = segments.split_first() else { return Some(value.clone()) };
    let onward = |value| follow(value, rest, scope);
    match (segment, value) {
        (Segment::Every, Value::Array(items)) => Some(items.iter().filter_map(onward).collect()),
        (Segment::Every, Value::Object(fields)) => Some(fields.values().filter_map(onward).collect()),
        (Segment::Key(key), Value::Object(fields)) => onward(fields.get(&plain(&key.evaluate(scope)?))?),
        (Segment::Key(key), Value::Array(items)) => {
            let index: isize = plain(&key.evaluate(scope)?).parse().ok()?;
            onward(items.get(if index < 0 {
                items.len().checked_add_signed(index)?
            } else {
                index as usize
            })?)
        }
        _ => None,
    }
}

fn eat(rest: &mut &str, wanted: char) -> bool {
    rest.trim_start().strip_prefix(wanted).map(|after| *rest = after).is_some()
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let text = rest.trim_start();
    let (word, after) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && !"_-$@".contains(c)).unwrap_or(text.len()));
    *rest = after;
    word
}

fn operand(rest: &mut &str, depth: usize) -> Result<Operand, String> {
    if depth > MAX_DEPTH {
        return Err(format!("brackets are nested more than {MAX_DEPTH} deep"));
    }
    for quote in ['\'', '"'] {
        if eat(rest, quote) {
            let (text, after) = rest.split_once(quote).ok_or_else(|| format!("a {quote} is not closed"))?;
            *rest = after;
            return Ok(Operand::Literal(text.into()));
        }
    }
    for (text, empty) in [("[]", Value::Array(Vec::new())), ("{}", Value::Object(Default::default()))] {
        if let Some(after) = rest.trim_start().strip_prefix(text) {
            *rest = after;
            return Ok(Operand::Literal(empty));
        }
    }
    let name = word(rest);
    if name.is_empty() {
        return Err(format!(
            "expected a name such as `args.id` at `{}`",
            &rest[..rest.floor_char_boundary(20)]
        ));
    }
    if let Ok(literal) = serde_json::from_str(name) {
        return Ok(Operand::Literal(literal));
    }
    let mut segments = Vec::new();
    loop {
        if eat(rest, '.') {
            match word(rest) {
                "" => return Err(format!("a field's name is missing after a dot in `{name}…`")),
                key => segments.push(Segment::Key(Operand::Literal(key.into()))),
            }
        } else if eat(rest, '[') {
            segments.push(if eat(rest, '*') {
                Segment::Every
            } else {
                Segment::Key(operand(rest, depth + 1)?)
            });
            if !eat(rest, ']') {
                return Err(format!("a `]` is missing in `{name}…`"));
            }
        } else {
            return Ok(Operand::Path(name.to_owned(), segments));
        }
    }
}
