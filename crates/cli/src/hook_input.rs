//! Reading a hook's event in bounded memory.

use std::io::Read;

const MAX_BYTES: usize = 64 << 20;
/// Parsed, a value takes a hundred times the two bytes that it may take as text.
const MAX_VALUES: usize = 1_000_000;
/// Enough of a refused event to tell its kind.
const HEAD: usize = 64 << 10;

/// Gives the event, or its start and why it is refused.
pub fn read(mut input: impl Read) -> Result<Vec<u8>, (Vec<u8>, String)> {
    let mut event = Vec::new();
    let refusal = match input.by_ref().take(MAX_BYTES as u64 + 1).read_to_end(&mut event) {
        Err(error) => error.to_string(),
        Ok(length) if length > MAX_BYTES => "it is over 64 MiB".to_owned(),
        Ok(length) if length > MAX_VALUES && values_in(&event) > MAX_VALUES => {
            "it holds over a million values".to_owned()
        }
        Ok(_) => return Ok(event),
    };
    // A client may take a closed pipe for a failed hook.
    let _ = std::io::copy(&mut input, &mut std::io::sink());
    event.truncate(HEAD);
    Err((event, format!("cannot read the hook event: {refusal}")))
}

fn values_in(json: &[u8]) -> usize {
    let (mut values, mut in_string, mut is_escaped) = (0, false, false);
    for &byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => values += 1,
            _ => {}
        }
    }
    values
}
