//! Cutting a script into statements with the tokenizer, which takes much that the parser does not.

use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

/// One statement's tokens, each with its offset in `sql`, without spaces and comments.
pub struct Words<'a> {
    pub sql: &'a str,
    pub start: usize,
    pub end: usize,
    pub tokens: Vec<(Token, usize)>,
}

impl Words<'_> {
    pub fn text(&self) -> &str {
        self.sql[self.start..self.end].trim_end()
    }

    /// Whether the token at `index` is one of these keywords.
    pub fn is(&self, index: usize, keywords: &[&str]) -> bool {
        matches!(self.tokens.get(index), Some((Token::Word(word), _))
            if word.quote_style.is_none() && keywords.iter().any(|keyword| word.value.eq_ignore_ascii_case(keyword)))
    }

    pub fn has(&self, keywords: &[&str]) -> bool {
        (0..self.tokens.len()).any(|index| self.is(index, keywords))
    }

    /// The indexes of the tokens that are outside all parentheses.
    pub fn outer(&self) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        self.tokens.iter().enumerate().filter_map(move |(index, (token, _))| {
            depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
            (depth == 0).then_some(index)
        })
    }
}

pub fn split(sql: &str) -> Option<Vec<Words<'_>>> {
    let tokens = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize_with_location().ok()?;
    let mut offsets = Offsets { sql, offset: 0, at: Location::new(1, 1) };
    let fresh = || Words { sql, start: 0, end: sql.len(), tokens: Vec::new() };
    let (mut statements, mut current) = (Vec::new(), fresh());
    // A semicolon ends nothing inside a rule's parentheses or a `BEGIN ATOMIC` body.
    let (mut parentheses, mut blocks) = (0u32, 0u32);
    for token in tokens {
        let offset = offsets.of(token.span.start);
        match token.token {
            Token::Whitespace(_) | Token::EOF => continue,
            Token::SemiColon if parentheses == 0 && blocks == 0 => {
                statements.push(Words { end: offset, ..std::mem::replace(&mut current, fresh()) });
                continue;
            }
            Token::LParen => parentheses += 1,
            Token::RParen => parentheses = parentheses.saturating_sub(1),
            _ => {}
        }
        let index = current.tokens.len();
        if index == 0 {
            current.start = offset;
        }
        current.tokens.push((token.token, offset));
        let opens_body = index > 0 && current.is(index, &["atomic"]) && current.is(index - 1, &["begin"]);
        if opens_body || blocks > 0 && current.is(index, &["case"]) {
            blocks += 1;
        } else if current.is(index, &["end"]) {
            blocks = blocks.saturating_sub(1);
        }
    }
    statements.push(current);
    statements.retain(|statement| !statement.tokens.is_empty());
    Some(statements)
}

/// Turns the tokenizer's lines and columns, asked for in order, into byte offsets.
struct Offsets<'a> {
    sql: &'a str,
    offset: usize,
    at: Location,
}

impl Offsets<'_> {
    fn of(&mut self, wanted: Location) -> usize {
        while self.at < wanted {
            let Some(character) = self.sql[self.offset..].chars().next() else { break };
            self.offset += character.len_utf8();
            self.at = match character {
                '\n' => Location::new(self.at.line + 1, 1),
                _ => Location::new(self.at.line, self.at.column + 1),
            };
        }
        self.offset
    }
}
