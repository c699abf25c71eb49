//! The paths in an `apply_patch` patch.

use backstep_engine::Work;

use super::event::meanings;

const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// Clients forgive blanks around a header, so a line of context that looks like one is saved too, at no harm.
pub fn work(patch: &str) -> Work {
    let named =
        patch.lines().filter_map(|line| HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)));
    let mut paths = Vec::from_iter(
        named.map(str::trim).filter(|path| !path.is_empty()).flat_map(|path| meanings(path.as_ref())),
    );
    paths.dedup();
    if paths.is_empty() {
        Work::Opaque { label: "a patch that names no file".into(), paths }
    } else {
        Work::Paths(paths)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_of_a_move_are_named_and_added_text_is_not() {
        let patch = "*** Begin Patch\r\n*** Update File: a b.txt\r\n*** Move to: ../c\r\n+*** Delete File: text\r\n\
                     \x20 *** Delete File: /d \r\n*** End Patch";
        assert!(
            matches!(work(patch), Work::Paths(paths) if paths == ["a b.txt", "../c", "/d"].map(std::path::PathBuf::from))
        );
        assert!(matches!(work("--- a\n+++ b"), Work::Opaque { .. }));
    }
}
