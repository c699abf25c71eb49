//! The one rule for refs, config keys and index entries: a value moves back only from where it was left.

/// A value before and after one change.
pub type Move<V> = (V, V);

pub struct Rewound<V> {
    pub value: V,
    /// Somebody else changed it. Unless forced, `value` is as far back as it could go.
    pub conflict: bool,
}

/// Takes back `moves`, newest first.
pub fn rewind<V: PartialEq + Clone>(present: V, mut moves: &[Move<V>], force: bool) -> Rewound<V> {
    let (mut value, mut conflict) = (present, false);
    while let Some((before, after)) = moves.first() {
        let done = if value == *after { None } else { moves.iter().position(|(before, _)| *before == value) };
        if done.is_none() {
            conflict |= value != *after;
            if conflict && !force {
                break;
            }
            value = before.clone();
        }
        moves = &moves[done.unwrap_or(0) + 1..];
    }
    Rewound { value, conflict }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_move_back_only_from_where_they_were_left() {
        // The present, the moves, then what comes of them unforced and forced, and whether they conflict.
        let cases = [
            (3, &[(2, 3), (1, 2)], 1, 1, false),
            (2, &[(2, 3), (1, 2)], 1, 1, false),
            (1, &[(2, 3), (1, 2)], 1, 1, false),
            (9, &[(2, 3), (1, 2)], 9, 1, true),
            (3, &[(9, 3), (1, 2)], 9, 1, true),
            (1, &[(2, 1), (1, 2)], 1, 1, false),
        ];
        for (present, moves, unforced, forced, conflict) in cases {
            for (force, value) in [(false, unforced), (true, forced)] {
                let got = rewind(present, moves, force);
                assert_eq!((got.value, got.conflict), (value, conflict), "{present} {moves:?} {force}");
            }
        }
    }
}
