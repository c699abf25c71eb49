//! Commands that may push: where to, and which refs they could write, overwrite or delete.

use bstr::ByteSlice;

use crate::shell::analysis::Analysis;
use crate::shell::footprint::{Destination, Push};
use crate::shell::options::{Arguments, lists};
use crate::shell::state::State;
use crate::shell::text::{self, Text};

const VALUED: &str = "-o --push-option --repo --receive-pack --exec";
const PRUNES: &str = "fetch pull remote branch update-ref symbolic-ref filter-repo filter-branch";
/// Any other word may be an alias.
const VERBS: &str = "add am apply archive bisect branch bundle checkout checkout-index cherry-pick clean clone \
    commit commit-tree config fetch filter-branch filter-repo format-patch fsck gc hash-object help init lfs \
    ls-remote maintenance merge mktag mktree mv notes pack-refs prune pull read-tree rebase reflog remote repack \
    replace rerere reset restore revert rm sparse-checkout stash submodule switch symbolic-ref tag update-index \
    update-ref worktree write-tree";
/// As in `git subtree push` and `git flow release finish`.
const SENDS: &str = "push publish finish sync ship";

impl Analysis<'_> {
    pub(super) fn git_pushes(&mut self, verb: &[u8], words: &[Text], state: &State) {
        let (is_known, verb) = (text::is_known(verb), verb.to_str_lossy());
        self.footprint.prunes |= lists(PRUNES, &verb);
        let arguments = Arguments::parse(words, VALUED);
        match (&*verb, &arguments.operands[..]) {
            ("push" | "send-pack", _) => self.git_push(&arguments, state),
            ("remote", [action, name, url]) if action == b"add" || action == b"set-url" => {
                self.new_remotes.insert(name.clone(), url.clone());
            }
            ("submodule", [action, ..]) if action == b"foreach" => self.footprint.is_opaque = true,
            _ if lists(VERBS, &verb) => {}
            (_, operands) => {
                self.footprint.is_opaque = true;
                let sends =
                    !is_known || operands.iter().take(2).any(|word| lists(SENDS, &word.to_str_lossy()));
                let push = self.unread_push(state);
                self.add_push(Push { if_alias: (!sends).then(|| verb.to_string()), ..push });
            }
        }
    }

    fn git_push(&mut self, arguments: &Arguments, state: &State) {
        if arguments.has("-n --dry-run") {
            return;
        }
        let (remote, refspecs) = match arguments.operands.split_first() {
            Some((remote, refspecs)) => (Some(remote), refspecs),
            None => (arguments.value("--repo"), &[][..]),
        };
        let to = match remote.map_or(self.new_remotes.get(&b"origin"[..]), |name| {
            Some(self.new_remotes.get(name).unwrap_or(name))
        }) {
            Some(word) if text::is_known(word) => Destination::Named(text::show(word)),
            Some(_) => Destination::Unknown,
            None => Destination::Usual,
        };
        // A word that is only known at run time may be `--force`.
        let flags_are_known = arguments.operands.iter().all(|word| text::first_hole(word) != Some(0))
            && arguments.options.iter().all(|(name, _)| text::is_known(name.as_bytes()));
        let is_read = flags_are_known && arguments.operands.iter().all(|word| text::is_known(word));
        let forces = !flags_are_known || arguments.has("-f --force --force-with-lease --mirror");
        let mut push = Push { folder: self.locate(b".", state), to, is_read, ..Push::default() };

        let sets = [
            ("--mirror", "refs/*"),
            ("--all --branches", "refs/heads/*"),
            ("--tags --follow-tags", "refs/tags/*"),
        ];
        let sets = sets.into_iter().filter(|(flags, _)| arguments.has(flags));
        let mut specs: Vec<Text> = sets.map(|(_, pattern)| pattern.into()).collect();
        let mut words = refspecs.iter();
        while let Some(word) = words.next() {
            let tag = (word == b"tag").then(|| words.next()).flatten();
            specs.push(tag.map_or_else(|| word.clone(), |name| [b"refs/tags/", &name[..]].concat()));
        }
        if refspecs.is_empty() && !arguments.has("--tags --mirror") {
            specs.push(b"HEAD".into());
        }
        for spec in specs {
            let bare = spec.strip_prefix(b"+").unwrap_or(&spec);
            let (source, target) = bare.rsplit_once_str(":").unwrap_or((bare, bare));
            // Which branch these mean is decided when the command runs.
            let is_vague = matches!(target, b"" | b"HEAD" | b"@") || !text::is_known(target);
            let pattern = if is_vague { "*".to_owned() } else { text::show(target) };
            let deletes = arguments.has("-d --delete")
                || source.is_empty() && !target.is_empty()
                || arguments.has("--mirror --prune") && target.contains(&b'*');
            if forces || deletes || bare.len() < spec.len() {
                push.at_risk.push(pattern.clone());
            }
            push.deletes.extend(deletes.then(|| pattern.clone()));
            push.writes.extend((!is_vague).then_some(pattern));
        }
        self.add_push(push);
    }

    /// A program that the table says may push, if it is given one of `verbs`.
    pub(super) fn tool_pushes(&mut self, verbs: &str, words: &[Text], state: &State) {
        if verbs.is_empty() {
            return;
        }
        let arguments = Arguments::parse(words, "-R --repo");
        let operands: Vec<_> = arguments.operands.iter().map(|word| text::show(word)).collect();
        let begins = |verb: &str| {
            let mut given = operands.iter();
            verb == "*" || verb.split(':').all(|part| given.any(|word| word.contains(part)))
        };
        if verbs.split_whitespace().any(begins) {
            let to = arguments
                .value("-R --repo")
                .map_or(Destination::Any, |part| Destination::Like(text::show(part)));
            let named: Vec<_> = operands.iter().skip(2).take(1).cloned().collect();
            let push = self.unread_push(state);
            self.add_push(Push { to, writes: named.clone(), deletes: named, ..push });
        }
    }

    /// Code that speaks of git and of pushing, in a way that could not be followed.
    pub(in crate::shell) fn code_may_push(&mut self, state: &State) {
        self.add_push(self.unread_push(state));
    }

    fn unread_push(&self, state: &State) -> Push {
        Push {
            folder: self.locate(b".", state),
            to: Destination::Any,
            at_risk: vec!["*".into()],
            ..Push::default()
        }
    }

    fn add_push(&mut self, push: Push) {
        if !self.footprint.pushes.contains(&push) {
            self.footprint.pushes.push(push);
        }
    }
}
