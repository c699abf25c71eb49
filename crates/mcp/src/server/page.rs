//! Keeping results small enough for a model's context.

use std::num::NonZeroUsize;

use anyhow::ensure;

const MOST_BYTES: usize = 32 << 10;
/// Leaves room for the notes around a page.
const PAGE_BYTES: usize = MOST_BYTES - 1024;

/// The limit on every result.
pub fn bounded(mut text: String) -> String {
    if text.len() > MOST_BYTES {
        text.truncate(text.floor_char_boundary(PAGE_BYTES));
        text += "\n[Cut short; ask for less.]";
    }
    text
}

/// As many whole lines as fit, counted from 1, and how to get the rest.
pub fn page(text: &str, from_line: Option<NonZeroUsize>) -> anyhow::Result<String> {
    let (first, total) = (from_line.map_or(1, NonZeroUsize::get), text.split_inclusive('\n').count());
    ensure!(first <= total.max(1), "from_line is {first}, and the last line is {total}");
    let (mut page, mut next) = (String::new(), first);
    for line in text.split_inclusive('\n').skip(first - 1) {
        if page.len() + line.len() > PAGE_BYTES {
            if page.is_empty() {
                page = format!(
                    "{}\n[Line {next} is cut short.]\n",
                    &line[..line.floor_char_boundary(PAGE_BYTES)]
                );
                next += 1;
            }
            break;
        }
        page += line;
        next += 1;
    }
    if next <= total {
        page += &format!("[Lines {first} to {} of {total}. Pass from_line: {next} for more.]", next - 1);
    }
    Ok(page)
}

/// A name or a command on one line, so that it cannot pass for another line of a list.
pub fn one_line(text: &str) -> String {
    const LENGTH: usize = 300;
    let line = text[..text.floor_char_boundary(LENGTH)].replace(char::is_control, " ");
    if text.len() > LENGTH { line + "…" } else { line }
}

/// The first `limit` of `lines`, indented, and how many more there are.
pub fn some(lines: Vec<String>, limit: usize) -> String {
    let more = lines.len().checked_sub(limit).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    lines.into_iter().take(limit).chain(more).map(|line| format!("  {}\n", one_line(&line))).collect()
}
