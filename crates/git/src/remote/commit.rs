//! Building a commit without touching the user's work tree or index.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::{Workshop, workshop};
use crate::{Error, Result, wording};

impl Workshop<'_> {
    /// The tree `present` with the change from the commit `base` to the commit `wanted`, or the paths that clash.
    pub(super) fn merge(&self, base: &str, present: &str, wanted: &str) -> Result<Result<String, String>> {
        let (base, wanted) = (self.tree_of(base)?, self.tree_of(wanted)?);
        if base == present || wanted == present {
            return Ok(Ok(wanted));
        }
        // A merge leaves refs behind, so it gets a git folder of its own. Only what it changes is checked out.
        let dir = self.scratch.path();
        workshop::init(dir, Some(present))?;
        let top = tempfile::tempdir_in(dir).map_err(Error::io(dir))?;
        let git = |args: &[&str]| {
            self.command_in(dir, top.path(), &[&["-c", "core.sparseCheckout=false"], args].concat())
        };
        self.bytes(&mut git(&["read-tree", present]), b"")?;
        let ended =
            self.attempt(&mut git(&["merge-recursive", &base, "--", present, &wanted]), self.file_of(b"")?)?;
        match ended.code {
            Some(0) => Ok(Ok(self.bytes(&mut git(&["write-tree"]), b"")?.trim().to_str_lossy().into_owned())),
            Some(1) => {
                let stages = self.bytes(&mut git(&["ls-files", "--unmerged", "-z"]), b"")?;
                let paths = stages.split_str("\0").filter_map(|stage| Some(stage.split_once_str("\t")?.1));
                Ok(Err(wording::some_of(BTreeSet::from_iter(paths).into_iter().map(wording::printable))))
            }
            _ => Err(Error::Remote(format!("merging with newer commits failed: {}", ended.complaint()))),
        }
    }

    /// The same commit as another remote has been given, if there is one, so that the two do not part ways.
    pub fn commit_once(&self, tree: &str, parent: &str, message: &str) -> Result<String> {
        let format = "--format=%(objectname) %(tree) %(parent) %(subject)";
        let tips = self.text(&["for-each-ref", format, "refs/heads", "refs/remotes"], "")?;
        let wanted = format!("{tree} {parent} {}", message.lines().next().unwrap_or_default());
        match tips.lines().filter_map(|line| line.split_once(' ')).find(|(_, rest)| *rest == wanted) {
            Some((commit, _)) => Ok(commit.to_owned()),
            None => self.commit(tree, &[parent], message),
        }
    }

    /// Commits as the user, and signs if their settings say so.
    pub(super) fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        // Unlike `git commit`, this command does not read the setting.
        let signs = self.text(&["config", "--type=bool", "--default=false", "commit.gpgSign"], "")? == "true";
        let mut args = vec!["commit-tree", if signs { "-S" } else { "--no-gpg-sign" }];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        args.push(tree);
        let hint = if signs { "; a signing key with a passphrase has to be in its agent" } else { "" };
        self.text(&args, message)
            .map_err(|cause| Error::Remote(format!("the commit could not be made: {cause}{hint}")))
    }
}
