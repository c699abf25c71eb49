//! Which calls have a window on one database, under any login, and whose claim is the better.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How likely a call is to be the author of a change, least first.
#[derive(Clone, Copy)]
pub enum Claim {
    Bystander,
    BackgroundWork,
    Work,
}

const CLAIMS: usize = Claim::Work as usize + 1;

#[derive(Clone, Default)]
pub struct Seats(Arc<Mutex<Counts>>);

#[derive(Default)]
struct Counts {
    logins: u64,
    /// Windows opened and closed so far, with at least each claim.
    opened: [u64; CLAIMS],
    closed: [u64; CLAIMS],
}

/// One window's place among the others.
pub struct Place {
    seats: Seats,
    claim: usize,
    closed_before: u64,
}

impl Seats {
    fn lock(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many connections have been opened for windows.
    pub fn logins(&self) -> u64 {
        self.lock().logins
    }

    pub fn count_login(&self) {
        self.lock().logins += 1;
    }

    pub fn take(&self, claim: Claim) -> Place {
        let (mut counts, claim) = (self.lock(), claim as usize);
        counts.opened[..=claim].iter_mut().for_each(|count| *count += 1);
        Place { seats: self.clone(), claim, closed_before: counts.closed[claim] }
    }
}

impl Place {
    /// Whether a call with as good a claim was open at any time since this one began.
    pub fn has_rival(&self) -> bool {
        self.seats.lock().opened[self.claim] - self.closed_before > 1
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.seats.lock().closed[..=self.claim].iter_mut().for_each(|count| *count += 1);
    }
}
