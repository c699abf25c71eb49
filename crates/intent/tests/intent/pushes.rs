use std::path::Path;

use backstep_intent::shell::{Destination, Knowledge, Push, analyze};

use crate::disk::{CWD, Disk};

fn pushes(command: &str) -> Vec<Push> {
    analyze(command, Path::new(CWD), &Knowledge::builtin(), &Disk::new()).pushes
}

#[test]
fn a_word_of_a_push_in_another_place_is_no_push() {
    for command in [
        "cargo build --profile release",
        "cargo test release_notes",
        "gh pr list --state merged",
        "gh pr view 3 --json mergeable",
        "gh issue create --label pr",
        "gh pr create --help",
        "git push --help",
        "git push -n",
        "git stash push",
        "echo git push",
    ] {
        assert_eq!(pushes(command), [], "{command}");
    }
}

#[test]
fn only_what_may_be_overwritten_is_at_risk() {
    for (command, at_risk) in [
        ("git push", ""),
        ("gh pr create --fill", ""),
        ("cargo +nightly release patch", ""),
        ("git push -f", "HEAD"),
        ("git push origin +a b :c", "a c"),
        ("git push -f origin :", "*"),
        ("gh -R o/r pr merge 3", "*"),
        ("gh api -X DELETE repos/o/r/git/refs/heads/x", "*"),
    ] {
        assert_eq!(pushes(command)[0].at_risk.join(" "), at_risk, "{command}");
    }
}

#[test]
fn the_branch_in_hand_holds_unless_something_may_change_it() {
    let may_switch = |command: &str| pushes(&format!("{command} && git push -f"))[0].may_switch;
    let commands = ["git commit --amend", "git rebase main", "git rebase main topic", "git switch x", "ship"];
    assert_eq!(commands.map(may_switch), [false, false, true, true, true]);
}

#[test]
fn a_remote_belongs_to_the_repository_that_was_given_it() {
    let all = pushes("git clone host:r /tmp/copy; git -C /tmp/copy push; git push");
    let places = Vec::from_iter(all.into_iter().map(|push| (push.to, push.is_from_new)));
    assert_eq!(places, [(Destination::Named("host:r".into()), true), (Destination::Usual, false)]);
}
