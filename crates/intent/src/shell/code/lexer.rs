//! Just enough of Python, JavaScript, Perl and Ruby to tell strings from names.

use bstr::ByteSlice;

use crate::shell::text::{self, Text};

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Name(String),
    Text(Text),
    Mark(u8),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    Perl,
    Ruby,
}

impl Language {
    pub fn of(program: &str) -> Self {
        match program {
            _ if program.starts_with("py") => Self::Python,
            _ if program.starts_with("perl") || program.starts_with("php") => Self::Perl,
            _ if program.starts_with("ruby") || program == "awk" => Self::Ruby,
            _ => Self::JavaScript,
        }
    }
}

/// An interpolated string comes out as the sum that it stands for: `("a" + (b) + "c")`.
pub fn tokens(source: &[u8], language: Language) -> Vec<Token> {
    let mut out = Vec::new();
    lex(source, language, true, &mut out);
    out
}

fn is_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$".contains(byte)
}

fn lex(mut rest: &[u8], language: Language, interpolates: bool, out: &mut Vec<Token>) {
    let mut prefix: &[u8] = b"";
    while let Some(first) = rest.first() {
        let length = match (rest, language) {
            ([b'/', b'*', ..], Language::JavaScript) => rest.find("*/").map_or(rest.len(), |end| end + 2),
            ([b'/', b'/', ..], Language::JavaScript)
            | ([b'#', ..], Language::Python | Language::Perl | Language::Ruby) => {
                rest.find_byte(b'\n').unwrap_or(rest.len())
            }
            ([b'"' | b'\'' | b'`', ..], _) => {
                let triple = language == Language::Python && rest.starts_with(&[*first; 3]);
                let quote = &rest[..if triple { 3 } else { 1 }];
                let body = string_body(&rest[quote.len()..], quote);
                let opener = match (language, first) {
                    (Language::Python, _) if prefix.contains(&b'f') => "{",
                    (Language::JavaScript, b'`') => "${",
                    (Language::Ruby, b'"') => "#{",
                    (Language::Perl, b'"') => "$",
                    _ => "",
                };
                string(body, if interpolates { opener } else { "" }, language, out);
                prefix = b"";
                body.len() + 2 * quote.len()
            }
            _ if is_name(first) => {
                let name = &rest[..rest.iter().take_while(|byte| is_name(byte)).count()];
                if name.len() <= 2
                    && language == Language::Python
                    && matches!(rest.get(name.len()), Some(b'"' | b'\''))
                {
                    prefix = name;
                } else {
                    out.push(Token::Name(name.to_str_lossy().into()));
                }
                name.len()
            }
            ([b' ' | b'\t' | b'\r', ..], _) => 1,
            _ => {
                out.push(Token::Mark(*first));
                1
            }
        };
        rest = rest.get(length..).unwrap_or_default();
    }
}

/// An unclosed string ends with its line, so a quote in a regular expression does little harm.
fn string_body<'a>(text: &'a [u8], quote: &[u8]) -> &'a [u8] {
    let spans_lines = quote.len() == 3 || quote == b"`";
    let mut end = 0;
    while end < text.len() && !text[end..].starts_with(quote) && (spans_lines || text[end] != b'\n') {
        end += if text[end] == b'\\' { 2 } else { 1 };
    }
    &text[..end.min(text.len())]
}

fn string(mut body: &[u8], opener: &str, language: Language, out: &mut Vec<Token>) {
    if opener.is_empty() || !body.contains_str(opener) {
        return out.push(Token::Text(text::unescape(body)));
    }
    out.push(Token::Mark(b'('));
    while let Some(start) = body.find(opener) {
        let inner = &body[start + opener.len()..];
        let (expression, after) = if language == Language::Perl {
            let name = inner.iter().take_while(|byte| is_name(byte)).count();
            let end = if inner[name..].starts_with(b"{") {
                inner.find_byte(b'}').map_or(name, |end| end + 1)
            } else {
                name
            };
            (&body[start..=start + end], &inner[end..])
        } else {
            inner.split_once_str("}").unwrap_or((inner, b""))
        };
        out.extend([Token::Text(text::unescape(&body[..start])), Token::Mark(b'+'), Token::Mark(b'(')]);
        lex(expression, language, false, out);
        out.extend([Token::Mark(b')'), Token::Mark(b'+')]);
        body = after;
    }
    out.extend([Token::Text(text::unescape(body)), Token::Mark(b')')]);
}
