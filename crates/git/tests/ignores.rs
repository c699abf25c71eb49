//! `Ignores` and `locate` read git's files themselves, so real git checks their answers.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use backstep_git::{Git, Location, locate};

struct Home {
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Home {
    fn after(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Self { path: folder.path().canonicalize().unwrap(), _folder: folder };
        assert!(home.succeeds(&home.path, script), "{script}");
        home
    }

    fn vars(&self) -> BTreeMap<OsString, OsString> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let vars = [("HOME", self.path.clone().into()), ("PATH", path), ("GIT_CONFIG_NOSYSTEM", "1".into())];
        vars.map(|(name, value)| (name.into(), value)).into()
    }

    fn succeeds(&self, dir: &Path, script: &str) -> bool {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(dir).env_clear().envs(self.vars());
        shell.output().unwrap().status.success()
    }

    fn ignores(&self, dir: &str) -> bool {
        Git::new(self.vars(), self.path.join("scratch")).ignores().is_ignored(&self.path.join(dir))
    }
}

#[test]
fn folders_are_ignored_as_git_ignores_them() {
    let home = Home::after(
        r"git init -q app; mkdir app/web
        printf 'node_modules/\n/dist\nout/\n**/gen/build\n!coverage\n' > app/.gitignore
        printf '!node_modules\n/target\n' > app/web/.gitignore
        printf 'vendor\ncoverage\n' > app/.git/info/exclude
        printf '[include]\npath = more\n' > .gitconfig
        printf '[core]\nexcludesFile = ~/ignored\n' > more
        echo .venv > ignored",
    );
    let names = "node_modules a/node_modules web/node_modules dist a/dist out/target target web/target \
                 web/a/target a/gen/build build vendor coverage a/.venv";
    let app = home.path.join("app");
    let mut ignored = 0;
    for name in names.split_whitespace() {
        fs::create_dir_all(app.join(name)).unwrap();
        let expected = home.succeeds(&app, &format!("git check-ignore {name}"));
        assert_eq!(home.ignores(&format!("app/{name}")), expected, "{name}");
        ignored += usize::from(expected);
    }
    assert_eq!(ignored, 8);
}

#[test]
fn a_folder_may_ignore_itself_but_only_in_a_repository() {
    let home = Home::after(
        r"git init -q app; mkdir app/.venv app/build .venv
        echo '*' > app/.venv/.gitignore; echo '*' > .venv/.gitignore
        printf '*\n!*.c\n' > app/build/.gitignore",
    );
    assert_eq!(["app/.venv", "app/build", ".venv"].map(|dir| home.ignores(dir)), [true, false, false]);
}

#[test]
fn git_folders_outside_the_work_tree_are_found() {
    let home = Home::after(
        "git init -q app; git init -q --separate-git-dir store apart; mkdir app/src; cd app
        git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first; git worktree add -q ../tree",
    );
    for (dir, root, outside) in
        [("app/src", "app", None), ("tree", "tree", Some("app/.git")), ("apart", "apart", Some("store"))]
    {
        let git_dirs = Vec::from_iter(outside.map(|dir| home.path.join(dir)));
        assert_eq!(locate(&home.path.join(dir)), Some(Location { root: home.path.join(root), git_dirs }));
    }
}
