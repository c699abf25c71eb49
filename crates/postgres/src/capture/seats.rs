//! Which calls have a window on one database, under any login, and whose claim is the better.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How likely a call is to be the author of a change, least first.
#[derive(Clone, Copy)]
pub enum Claim {
    Bystander,
    Work,
}

const CLAIMS: usize = Claim::Work as usize + 1;

#[derive(Clone, Default)]
pub struct Seats(Arc<Mutex<Counts>>);

/// Windows opened and closed so far, with at least each claim.
#[derive(Default)]
struct Counts {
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
