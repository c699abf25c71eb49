//! Keeping the store bounded: how much room there is, what is kept, and removing the rest.

mod apart;
mod check;
mod choose;
mod collect;
mod needs;
mod purge;
mod search;

use std::time::Duration;

use backstep_files::Room;
use backstep_model::Millis;
use backstep_store::{Apart, Lock};
use serde::{Deserialize, Serialize};

pub use self::choose::CollectRequest;
use crate::chores::Chore;
use crate::report::PinReport;
use crate::{Engine, Error, Result, now};

const MINUTE: Millis = 60_000;
const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;
const UPKEEP: &str = "upkeep";
const LOCK: &str = "tidy";
/// Held files are packed this many bytes at a time.
const BATCH: u64 = 64 << 20;

/// What hooks need to know of the last collection.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Upkeep {
    collected: Millis,
    /// The store's size after it, and the part of that which it had to keep.
    size: u64,
    firm: u64,
    /// When a chore was started, until one has got through.
    asked: Millis,
    /// The newest held file whose call has ended, and the newest that packing has come to.
    to_pack: i64,
    packed: i64,
    /// As they were when the settings last had no mistake.
    limits: Limits,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Limits {
    days: u32,
    bytes: u64,
}

impl Upkeep {
    /// All that has been added since counts as having to be kept.
    fn firm_at(&self, size: u64) -> u64 {
        (self.firm + size.saturating_sub(self.size)).min(size)
    }
}

impl Engine {
    /// Old history does not stand in the way of new, since collection will remove it. Large files leave a quarter for
    /// source, and rebuildable folders only get what is really free of the first half.
    pub(crate) fn room(&self) -> Result<Room> {
        let (last, size) = (self.upkeep()?, self.size_under_cap()?);
        let (cap, firm) = (self.limits(&last).bytes, last.firm_at(size));
        Ok(Room {
            small: cap.saturating_sub(firm),
            large: (cap / 4 * 3).saturating_sub(firm),
            rebuildable: (cap / 2).saturating_sub(size),
        })
    }

    /// A pin holds the whole run that `id` names or belongs to.
    pub fn pin(&self, id: &str, pinned: bool) -> Result<PinReport> {
        let journal = &self.store.journal;
        journal.write(|| {
            let run = self.run_of(id)?.id;
            journal.set_pinned(&run, pinned)?;
            Ok(PinReport { id: id.into(), run: run.0, pinned })
        })
    }

    /// Starts a chore if there is something to pack or to collect. A few small reads otherwise.
    pub(crate) fn tend(&self) -> Result<()> {
        let (old, to_pack) = (self.upkeep()?, self.store.journal.newest_to_pack()?.unwrap_or(0));
        if old.collected == 0 {
            self.update_upkeep(|upkeep| upkeep.collected = now())?;
        }
        let limits = self.limits(&old);
        if limits != old.limits {
            self.update_upkeep(|upkeep| upkeep.limits = limits)?;
        }
        if to_pack > old.to_pack {
            self.update_upkeep(|upkeep| upkeep.to_pack = upkeep.to_pack.max(to_pack))?;
        }
        let is_on_its_way = (0..MINUTE).contains(&(now() - old.asked));
        if !is_on_its_way
            && (to_pack > old.packed || self.is_collection_due(&old)?)
            && self.store.lock(LOCK, Duration::ZERO)?.is_some()
        {
            self.update_upkeep(|upkeep| upkeep.asked = now())?;
            self.start_chore(&Chore::Tidy);
        }
        Ok(())
    }

    pub(crate) fn tidy(&self) -> Result<()> {
        let turn = self.lock_for_tidying()?;
        loop {
            self.pack_held(&turn)?;
            if self.is_collection_due(&self.upkeep()?)? {
                self.collect_now(&turn, &CollectRequest::default(), collect::USUAL_SLACK)?;
            }
            // Hooks start no other chore while this one runs.
            let upkeep = self.update_upkeep(|upkeep| upkeep.asked = 0)?;
            if upkeep.to_pack <= upkeep.packed {
                return Ok(());
            }
        }
    }

    /// A mistake in the settings brings the defaults back, which must not cost anyone the history that they keep.
    fn limits(&self, last: &Upkeep) -> Limits {
        let least = if self.settings_problems.is_empty() { Limits::default() } else { last.limits };
        Limits { days: self.settings.keep_days.max(least.days), bytes: self.settings.cap().max(least.bytes) }
    }

    fn is_collection_due(&self, last: &Upkeep) -> Result<bool> {
        let (cap, size, apart) =
            (self.limits(last).bytes, self.size_under_cap()?, self.store.journal.apart()?);
        let age = if last.collected == 0 { 0 } else { (now() - last.collected).abs() };
        let (growth, is_short) = (size.saturating_sub(last.size), self.is_disk_short()?);
        let is_unseen = |apart: &Apart| apart.until - DAY >= last.collected && is_short;
        let has_run_out = |apart: &Apart| (last.collected..now()).contains(&apart.until);
        Ok(age > 6 * HOUR
            || growth > cap / 8
            || growth > cap / 32 && size > cap / 8 * 7
            || age > 10 * MINUTE && (is_short || last.firm_at(size) > cap / 2)
            || apart.iter().any(|apart| is_unseen(apart) || has_run_out(apart)))
    }

    fn pack_held(&self, _: &Lock) -> Result<()> {
        let (content, newest) = (&self.store.content, self.upkeep()?.to_pack);
        let mut held =
            content.held()?.into_iter().filter(|file| file.apart.is_none() && file.seq <= newest).peekable();
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(file) = held.next() {
            // Until it is packed it is there twice.
            if self.store.free_space()? > self.settings.floor() + bytes + file.size {
                bytes += file.size;
                batch.push(file);
            }
            if !batch.is_empty() && (bytes >= BATCH || held.peek().is_none()) {
                content.pack_held(&std::mem::take(&mut batch))?;
                bytes = 0;
            }
        }
        self.update_upkeep(|upkeep| upkeep.packed = newest).map(drop)
    }

    fn lock_for_tidying(&self) -> Result<Lock> {
        let turn = self.aside(|| self.store.lock(LOCK, Duration::from_secs(600)))??;
        turn.ok_or_else(|| {
            Error::Refused("another collection is still running; try again when it has ended".into())
        })
    }

    fn size_under_cap(&self) -> Result<u64> {
        Ok(self.store.size()?.saturating_sub(self.store.journal.size_apart()?))
    }

    fn is_disk_short(&self) -> Result<bool> {
        Ok(self.store.free_space()? < self.settings.floor())
    }

    fn upkeep(&self) -> Result<Upkeep> {
        Ok(self.store.journal.state(UPKEEP)?.unwrap_or_default())
    }

    fn update_upkeep(&self, change: impl FnOnce(&mut Upkeep)) -> Result<Upkeep> {
        self.store.journal.write(|| {
            let mut upkeep = self.upkeep()?;
            change(&mut upkeep);
            self.store.journal.set_state(UPKEEP, Some(&upkeep))?;
            Ok(upkeep)
        })
    }
}
