use std::io::Read;

use backstep_model::git::{LogEntry, RefTarget};
use flate2::bufread::ZlibDecoder;

use super::{Part, Stack};
use crate::format::HashKind;
use crate::format::cursor::Cursor;

/// What the footer holds after its copy of the header: five offsets and a checksum.
const FOOTER_TAIL: usize = 44;

/// Lays one table over `stack`.
pub fn table(bytes: &[u8], part: Part, stack: &mut Stack) -> Option<()> {
    let mut header = Cursor(bytes.strip_prefix(b"REFT")?);
    let (version, _block_size, _first_update) = (header.number(1)?, header.number(3)?, header.number(8)?);
    stack.last_update = stack.last_update.max(header.number(8)?);
    stack.hash = match version {
        1 => HashKind::Sha1,
        2 if header.take(4)? == b"s256" => HashKind::Sha256,
        2 => HashKind::Sha1,
        _ => return None,
    };
    let header_size = bytes.len() - header.0.len();
    let (body, footer) = bytes.split_at(bytes.len().checked_sub(header_size + FOOTER_TAIL)?);
    let log_start = Cursor(footer.strip_prefix(&bytes[..header_size])?.get(24..)?).size(8)?;
    let (kind, mut at) =
        if part == Part::Refs { (b'r', header_size) } else { (b'g', log_start.max(header_size)) };
    while body.get(at) == Some(&kind) {
        // The first block's length counts the file's header.
        let counted = 4 + if at == header_size { header_size } else { 0 };
        let mut input = Cursor(&body[at + 1..]);
        let length = input.size(3)?.checked_sub(counted)?;
        if part == Part::Refs {
            records(input.take(length)?, &mut |key, kind, input| read_ref(stack, key, kind, input))?;
        } else {
            let (mut block, mut decoder) = (Vec::new(), ZlibDecoder::new(input.0));
            decoder
                .by_ref()
                .take(length as u64 + 1)
                .read_to_end(&mut block)
                .ok()
                .filter(|&got| got == length)?;
            input.take(decoder.total_in().try_into().ok()?)?;
            records(&block, &mut |key, kind, input| read_log(stack, key, kind, input))?;
        }
        let padding = input.0.iter().take_while(|&&byte| byte == 0).count();
        at = body.len() - input.0.len() + padding;
    }
    Some(())
}

type ReadValue<'a> = &'a mut dyn FnMut(&[u8], u64, &mut Cursor) -> Option<()>;

fn records(block: &[u8], read_value: ReadValue) -> Option<()> {
    let (block, restarts) = block.split_last_chunk()?;
    let end = block.len().checked_sub(usize::from(u16::from_be_bytes(*restarts)) * 3)?;
    let (mut input, mut key) = (Cursor(&block[..end]), Vec::new());
    while !input.0.is_empty() {
        key.truncate(input.varint()?.try_into().ok()?);
        let length_and_kind = input.varint()?;
        key.extend(input.take((length_and_kind >> 3).try_into().ok()?)?);
        read_value(&key, length_and_kind & 7, &mut input)?;
    }
    Some(())
}

fn read_ref(stack: &mut Stack, name: &[u8], kind: u64, input: &mut Cursor) -> Option<()> {
    let (_update, width) = (input.varint()?, stack.hash.width());
    match kind {
        0 => stack.refs.remove(name),
        // A tag's record goes on with what the tag points at.
        1 | 2 => {
            let object = hex::encode(&input.take(width * kind as usize)?[..width]);
            stack.refs.insert(name.into(), RefTarget::Object(object))
        }
        3 => stack.refs.insert(name.into(), RefTarget::Symbolic(input.sized()?.into())),
        _ => return None,
    };
    Some(())
}

fn read_log(stack: &mut Stack, key: &[u8], kind: u64, input: &mut Cursor) -> Option<()> {
    let (name, update) = key.split_last_chunk()?;
    let update = !u64::from_be_bytes(*update);
    let log = stack.logs.entry(name.strip_suffix(b"\0")?.into()).or_default();
    if kind == 0 {
        log.remove(&update);
        return Some(());
    }
    let entry = LogEntry {
        old: hex::encode(input.take(stack.hash.width())?),
        new: hex::encode(input.take(stack.hash.width())?),
        name: input.sized()?.into(),
        email: input.sized()?.into(),
        time: input.varint()?,
        zone: input.number(2)? as i16,
        message: input.sized().map(|text| text.strip_suffix(b"\n").unwrap_or(text))?.into(),
    };
    log.insert(update, entry);
    Some(())
}
