//! Questions about the objects at hand, and moving them between the workshop, the store and the repository.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Seek;

use backstep_model::Hash;
use backstep_store::{Content, Streamed};
use bstr::ByteSlice;

use super::{Listing, Workshop};
use crate::{Error, Result};

impl Workshop<'_> {
    /// Those of `objects` that are at hand.
    pub fn held<'a>(&self, objects: impl IntoIterator<Item = &'a String>) -> Result<BTreeSet<String>> {
        let input: String = objects.into_iter().map(|object| format!("{object}\n")).collect();
        if input.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut command = self.command(&["cat-file", "--batch-check=%(objectname)"]);
        let answers = self.bytes(command.env("GIT_NO_LAZY_FETCH", "1"), input.as_bytes())?;
        Ok(answers.to_str_lossy().lines().filter(|line| !line.contains(' ')).map(Into::into).collect())
    }

    /// Whether `objects` and all that they lead to are at hand.
    pub fn are_whole<'a>(&self, objects: impl IntoIterator<Item = &'a String>) -> Result<bool> {
        let mut whole = self.whole.borrow_mut();
        let open = Vec::from_iter(objects.into_iter().filter(|object| !whole.contains(*object)).cloned());
        let args = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"];
        let are_whole = open.is_empty() || self.holds(&args, &(open.join("\n") + "\n"))?;
        whole.extend(open.into_iter().filter(|_| are_whole));
        Ok(are_whole)
    }

    /// Whether the history that `tips` have and `known` lack runs into the edge of a shallow clone.
    pub fn is_cut<'a>(&self, tips: &[String], known: impl IntoIterator<Item = &'a String>) -> Result<bool> {
        let Ok(edge) = std::fs::read_to_string(self.dir.join("shallow")) else { return Ok(false) };
        let roots = self.text(&["rev-list", "--max-parents=0", "--stdin"], &self.range(tips, known)?)?;
        Ok(roots.lines().any(|root| edge.contains(root)))
    }

    /// False too where either is not at hand.
    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(older == newer || self.holds(&["merge-base", "--is-ancestor", older, newer], "")?)
    }

    /// How many commits `tip` has that `base` lacks.
    pub fn commits_beyond(&self, base: &str, tip: &str) -> Result<usize> {
        Ok(self.text(&["rev-list", "--count", &format!("{base}..{tip}"), "--"], "")?.parse().unwrap_or(0))
    }

    pub(super) fn tree_of(&self, commit: &str) -> Result<String> {
        self.text(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")], "")
    }

    pub fn local_refs(&self) -> Result<Listing> {
        let listed = self.text(&["for-each-ref", "--format=%(refname) %(objectname)"], "")?;
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, object)| (name.into(), object.into()))
            .collect())
    }

    fn range<'a>(&self, tips: &[String], known: impl IntoIterator<Item = &'a String>) -> Result<String> {
        let known = self.held(known)?.into_iter().map(|object| format!("^{object}\n"));
        Ok(tips.iter().map(|tip| format!("{tip}\n")).chain(known).collect())
    }

    fn pack<'a>(&self, tips: &[String], known: impl IntoIterator<Item = &'a String>) -> Result<File> {
        let input = self.range(tips, known)?;
        let mut command =
            self.command(&["pack-objects", "--revs", "--stdout", "--delta-base-offset", "--progress"]);
        Ok(self.succeed(&mut command, self.file_of(input.as_bytes())?)?.output)
    }

    /// Saves what `tips` lead to and `known` do not, as a pack.
    pub fn keep<'a>(
        &self,
        content: &Content,
        tips: &[String],
        known: impl IntoIterator<Item = &'a String>,
    ) -> Result<Hash> {
        let Streamed::Saved { hash, .. } = content.put_stream(self.pack(tips, known)?, |_| true)? else {
            return Err(Error::Remote("the commits could not be saved".into()));
        };
        content.commit()?;
        Ok(hash)
    }

    /// Makes saved packs at hand. One that is damaged shows later, as objects that are missing.
    pub fn load<'a>(&self, content: &Content, packs: impl IntoIterator<Item = &'a Hash>) -> Result<()> {
        for &pack in BTreeSet::from_iter(packs) {
            let mut file = self.file_of(b"")?;
            if content.copy_to(pack, &mut file).is_ok() {
                file.rewind().map_err(Error::io(self.scratch.path()))?;
                self.attempt(&mut self.command(&["index-pack", "--stdin"]), file)?;
            }
        }
        Ok(())
    }

    /// Gives the repository what `tip` leads to, as a fetch would.
    pub(super) fn hand_over(&self, tip: &str) -> Result<()> {
        let pack = self.pack(&[tip.to_owned()], self.local_refs()?.values())?;
        self.succeed(self.command(&["unpack-objects", "-q"]).env_remove("GIT_OBJECT_DIRECTORY"), pack)
            .map(drop)
    }
}
