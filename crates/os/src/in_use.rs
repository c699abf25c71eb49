//! Windows refuses to replace or delete a file that a program has open. Virus scanners and indexers open
//! every new file for a moment, so a refusal is tried again before it is believed.

use std::io;
use std::time::Duration;

const ACCESS_DENIED: i32 = 5;
/// A sharing violation, a lock violation, and a file that is mapped into memory.
const IN_USE: [i32; 3] = [32, 33, 1224];
const PAUSES: [u64; 5] = [10, 20, 40, 80, 160];

pub fn patiently<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retry(attempt, std::thread::sleep)
}

fn retry<T>(mut attempt: impl FnMut() -> io::Result<T>, mut pause: impl FnMut(Duration)) -> io::Result<T> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let cause = match attempt() {
            Ok(done) => return Ok(done),
            Err(cause) => cause,
        };
        // A running program, or a file that is being deleted, is refused as if rights were lacking.
        let (kind, advice) = match cause.raw_os_error() {
            Some(ACCESS_DENIED) => (
                io::ErrorKind::PermissionDenied,
                "access is denied; if a program has it open, close that and try again",
            ),
            Some(code) if IN_USE.contains(&code) => {
                (io::ErrorKind::ResourceBusy, "another program has it open; close that and try again")
            }
            _ => return Err(cause),
        };
        pause(Duration::from_millis(pauses.next().ok_or_else(|| io::Error::new(kind, advice))?));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(code: i32, times: usize) -> (io::Result<()>, usize) {
        let (mut refusals, mut pauses) = (std::iter::repeat_n(code, times), 0);
        let attempt = || refusals.next().map_or(Ok(()), |code| Err(io::Error::from_raw_os_error(code)));
        (retry(attempt, |_| pauses += 1), pauses)
    }

    #[test]
    fn a_passing_refusal_is_waited_out_and_a_lasting_one_is_explained() {
        assert!(matches!(refused(32, 2), (Ok(()), 2)));
        assert!(matches!(refused(5, 5), (Ok(()), 5)));
        let (lasting, pauses) = refused(32, 100);
        assert!(lasting.unwrap_err().to_string().contains("close that"));
        assert_eq!(pauses, PAUSES.len());
        let (missing, pauses) = refused(2, 100);
        assert_eq!((missing.unwrap_err().raw_os_error(), pauses), (Some(2), 0));
    }
}
