//! Brace expansion: `{a,b}` and `{1..9}`.

use bstr::ByteSlice;

use super::expand::{Cell, plain};
use super::text::{self, ANY, NAME, Text};

const MAX_WORDS: usize = 1024;
const MAX_GROUPS: usize = 32;
const MAX_LENGTH: usize = 2048;

pub fn expand(word: Vec<Cell>) -> Vec<Vec<Cell>> {
    let Some(first) = word.iter().position(|cell| *cell == Cell::Bare(b'{')) else { return vec![word] };
    let too_many = [&word[..first], &[Cell::Quoted(if first == 0 { ANY } else { NAME })]].concat();
    if word.len() > MAX_LENGTH || word.iter().filter(|cell| **cell == Cell::Bare(b'{')).count() > MAX_GROUPS {
        return vec![too_many];
    }
    let (mut pending, mut done) = (vec![word], Vec::new());
    while let Some(word) = pending.pop() {
        match (0..word.len()).find_map(|open| Some((open, group(&word, open)?))) {
            Some((open, (close, members))) => {
                pending.extend(
                    members.iter().rev().map(|member| [&word[..open], member, &word[close + 1..]].concat()),
                );
            }
            None => done.push(word),
        }
        if pending.len() + done.len() > MAX_WORDS {
            return vec![too_many];
        }
    }
    done
}

/// The end and the members of the group that starts at `open`, if one does.
fn group(word: &[Cell], open: usize) -> Option<(usize, Vec<Vec<Cell>>)> {
    if word[open] != Cell::Bare(b'{') {
        return None;
    }
    let (mut depth, mut start, mut members) = (0, open + 1, Vec::new());
    for (index, cell) in word.iter().enumerate().skip(open + 1) {
        match cell {
            Cell::Bare(b'{') => depth += 1,
            Cell::Bare(b'}') if depth > 0 => depth -= 1,
            Cell::Bare(b',') if depth == 0 => {
                members.push(word[start..index].to_vec());
                start = index + 1;
            }
            Cell::Bare(b'}') if members.is_empty() => {
                let items = sequence(&plain(&word[start..index]))?;
                return Some((
                    index,
                    items.into_iter().map(|item| item.into_iter().map(Cell::Quoted).collect()).collect(),
                ));
            }
            Cell::Bare(b'}') => {
                members.push(word[start..index].to_vec());
                return Some((index, members));
            }
            _ => {}
        }
    }
    None
}

fn sequence(body: &[u8]) -> Option<Vec<Text>> {
    let (from, to, step) = match body.split_str("..").collect::<Vec<_>>()[..] {
        [from, to] => (from, to, 1),
        [from, to, step] => (from, to, text::number(step)?.unsigned_abs().max(1)),
        _ => return None,
    };
    let letters = matches!((from, to), ([a], [b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic());
    let (first, last) =
        if letters { (from[0].into(), to[0].into()) } else { (text::number(from)?, text::number(to)?) };
    let count = first.abs_diff(last) / step;
    if count >= MAX_WORDS as u64 {
        return Some(vec![vec![NAME]]);
    }
    let padded = [from, to].iter().any(|end| end.len() > 1 && end[0] == b'0');
    let width = if padded { from.len().max(to.len()) } else { 0 };
    let step = if first <= last { i128::from(step) } else { -i128::from(step) };
    let values = (0..=count).map(|index| i128::from(first) + i128::from(index) * step);
    Some(
        values
            .map(|value| if letters { vec![value as u8] } else { format!("{value:0width$}").into() })
            .collect(),
    )
}
