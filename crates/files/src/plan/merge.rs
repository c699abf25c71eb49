//! Taking one change out of something that has changed again since.

use backstep_model::{File, Meta, Stamp, Timestamp};
use backstep_store::{Content, Error, Result};
use similar::TextMerge;

/// Larger files are compared whole.
const MAX_TEXT: u64 = 16 << 20;

pub fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
}

/// `present` with the step from `before` to `after` reversed, or `None` if both changed the same lines.
pub fn lines(content: &Content, before: &File, after: &File, present: &File) -> Result<Option<File>> {
    let read = |file: &File| match file.content {
        Ok(hash) if file.size <= MAX_TEXT => match content.get(hash) {
            Err(Error::Damaged(_)) => Ok(None),
            other => other.map(|bytes| Some(bytes).filter(|bytes| is_text(bytes))),
        },
        _ => Ok(None),
    };
    let (Some(old), Some(base), Some(now)) = (read(before)?, read(after)?, read(present)?) else {
        return Ok(None);
    };
    let merge = TextMerge::from_lines(base.as_slice(), now.as_slice(), old.as_slice());
    if merge.is_conflicted() {
        return Ok(None);
    }
    let mut merged = Vec::new();
    merge.to_writer(&mut merged).map_err(Error::Stream)?;
    if merged == now {
        return Ok(Some(present.clone()));
    }
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    Ok(Some(File {
        meta: Meta { mtime: Timestamp(now.as_secs() as i64, now.subsec_nanos()), ..present.meta.clone() },
        size: merged.len() as u64,
        content: Ok(content.put(&merged)?),
        stamp: Stamp { racy: true, ..before.stamp },
    }))
}

/// The same for mode, owner and attributes. The time is left as in `present`.
pub fn access(before: &Meta, after: &Meta, present: &Meta) -> Option<Meta> {
    // Each permission bit is its own field, and a bit cannot have three values.
    let flipped = before.mode ^ after.mode;
    Some(Meta {
        mode: present.mode & !flipped | before.mode & flipped,
        uid: field(&before.uid, &after.uid, &present.uid)?,
        gid: field(&before.gid, &after.gid, &present.gid)?,
        xattrs: field(&before.xattrs, &after.xattrs, &present.xattrs)?,
        mtime: present.mtime,
    })
}

fn field<T: Clone + PartialEq>(before: &T, after: &T, present: &T) -> Option<T> {
    if present == after {
        Some(before.clone())
    } else {
        (before == after || present == before).then(|| present.clone())
    }
}
