//! Random agent runs, edits by a person, undos, redos and collections. After each, the disk is what the oracle says.
//!
//! `BACKSTEP_TEST_STEPS` makes it longer. Each history has a seed of its own, counting from `BACKSTEP_TEST_SEED`.
#![cfg(unix)]

mod oracle;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use backstep_engine::report::PlanOutcome;
use backstep_engine::{
    Call, CollectRequest, Ending, Engine, Environment, LogQuery, OnConflict, Origin, Request, Silent, Target,
    Work,
};

use self::oracle::{Change, Disk, File};

const NAMES: [&str; 8] = ["a", "b", "c d", ".env", "src/a", "src/é", "src/deep/a", "src/deep/b"];
const STEPS_IN_A_HISTORY: u64 = 250;

struct Run {
    id: String,
    change: Change,
    /// For an undo, the run that it took back.
    undid: Option<String>,
    stands: bool,
}

struct History {
    random: fastrand::Rng,
    env: Environment,
    project: PathBuf,
    disk: Disk,
    /// Oldest first.
    runs: Vec<Run>,
    last_number: u64,
}

#[test]
fn the_disk_is_always_what_the_oracle_says() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse::<u64>().unwrap());
    let (steps, first) = (setting("BACKSTEP_TEST_STEPS", 250), setting("BACKSTEP_TEST_SEED", 1));
    let mut counts = BTreeMap::<_, u64>::new();
    for seed in first..first + steps.div_ceil(STEPS_IN_A_HISTORY) {
        let home = tempfile::tempdir().unwrap();
        let mut history = History::new(seed, home.path().canonicalize().unwrap());
        for step in 0..STEPS_IN_A_HISTORY {
            let at = format!("seed {seed}, step {step}");
            let kind = history.step(&at);
            assert_eq!(history.read_disk(), history.disk, "{at}: {kind}");
            *counts.entry(kind).or_default() += 1;
        }
        assert!(history.engine().check(true).unwrap().ok, "seed {seed}");
        println!("after seed {seed}: {counts:?}");
    }
    for kind in ["run", "edit", "undo", "redo", "conflict", "collection"] {
        assert!(counts.contains_key(kind), "there was no {kind}");
    }
}

impl History {
    fn new(seed: u64, home: PathBuf) -> Self {
        let project = home.join("app");
        fs::create_dir_all(project.join("src/deep")).unwrap();
        let vars = [("HOME", home.into_os_string()), ("BACKSTEP_KEEP_RECENT_MINUTES", "0".into())]
            .into_iter()
            .chain([("BACKSTEP_HOOK_SECONDS", "300".into()), ("BACKSTEP_MIN_FREE_MB", "1".into())]);
        let env = Environment::from_vars(vars.map(|(name, value)| (name.into(), value)).collect()).unwrap();
        let (random, disk) = (fastrand::Rng::with_seed(seed), Disk::new());
        Self { random, env, project, disk, runs: Vec::new(), last_number: 0 }
    }

    /// Afresh each time, as by a hook.
    fn engine(&self) -> Engine {
        Engine::open(self.env.clone()).unwrap()
    }

    fn step(&mut self, at: &str) -> &'static str {
        match self.random.u8(..100) {
            0..30 => self.run(),
            30..52 => {
                let name = self.name();
                self.edit(name);
                "edit"
            }
            52..80 => self.take_back(Target::Last(1), at),
            80..97 => self.take_back(Target::Redo, at),
            _ => self.collect(),
        }
    }

    fn name(&mut self) -> &'static str {
        NAMES[self.random.usize(..NAMES.len())]
    }

    fn run(&mut self) -> &'static str {
        let (engine, before) = (self.engine(), self.disk.clone());
        let (agent, via, session) =
            ("agent".into(), "hook".into(), format!("session-{}", self.random.u8(..2)));
        let origin = Origin { agent, via, session, cwd: self.project.clone(), root: None };
        engine.prompt(&origin, "go on").unwrap();
        let mut names = vec![self.name(), self.name(), self.name()];
        names.sort_unstable();
        names.dedup();
        for names in names.chunks(self.random.usize(2..4)).take(self.random.usize(1..3)) {
            let shell = |command| Work::Shell {
                command,
                dialect: backstep_engine::Dialect::Bash,
                background: false,
                timeout: None,
            };
            let work = match self.random.u8(..3) {
                0 => Work::Paths(names.iter().map(|name| self.project.join(name)).collect()),
                1 => shell(format!("tee '{}'", names.join("' '"))),
                _ => shell("./unknown-tool".into()),
            };
            let key = self.fresh_number().to_string();
            let call = Call { key: key.clone(), lane: None, tool: "tool".into(), work, consent: None };
            assert_eq!(engine.begin(&origin, call, &Silent).unwrap().notices, [""; 0]);
            names.iter().for_each(|name| self.edit(name));
            engine.finish(&origin, &key, Ending::Done).unwrap();
        }
        engine.end_session(&origin).unwrap();
        self.record(&engine, before, None);
        "run"
    }

    fn record(&mut self, engine: &Engine, before: Disk, undid: Option<String>) {
        let query = LogQuery { cwd: self.project.clone(), limit: Some(1), ..LogQuery::default() };
        let id = engine.log(&query).unwrap().remove(0).run;
        self.runs.push(Run { id, change: Change { before, after: self.disk.clone() }, undid, stands: true });
    }

    fn take_back(&mut self, target: Target, at: &str) -> &'static str {
        let (engine, is_redo) = (self.engine(), target == Target::Redo);
        let mut request = Request::new(target, self.project.clone(), "cli");
        let Some(run) = self.runs.iter_mut().rfind(|run| run.stands && run.undid.is_some() == is_redo) else {
            assert_eq!(engine.apply(&request, None, &Silent).unwrap().outcome, PlanOutcome::Nothing, "{at}");
            return "nothing to take back";
        };
        run.stands = false;
        let ((wanted, has_conflict), id, undid) =
            (run.change.taken_back(&self.disk), run.id.clone(), run.undid.clone());
        let story = format!(
            "{at}\nbefore: {:?}\nafter: {:?}\nnow: {:?}",
            run.change.before, run.change.after, self.disk
        );
        if has_conflict {
            assert_eq!(
                engine.apply(&request, None, &Silent).unwrap().outcome,
                PlanOutcome::Conflict,
                "{story}"
            );
            assert_eq!(self.read_disk(), self.disk, "{story}");
            request.on_conflict = OnConflict::Force;
        }
        let report = engine.apply(&request, None, &Silent).unwrap();
        let before = std::mem::replace(&mut self.disk, wanted);
        let is_in_vain = before == self.disk;
        assert!(
            report.outcome == PlanOutcome::Done || is_in_vain && report.outcome == PlanOutcome::Nothing,
            "{story}\n{report:?}"
        );
        assert_eq!(self.read_disk(), self.disk, "{story}");
        if is_redo {
            self.runs
                .iter_mut()
                .filter(|run| Some(&run.id) == undid.as_ref())
                .for_each(|run| run.stands = true);
        } else if !is_in_vain {
            self.record(&engine, before, Some(id));
        }
        match (has_conflict, is_redo) {
            (true, _) => "conflict",
            (_, true) => "redo",
            _ => "undo",
        }
    }

    /// All that it does not report as removed must still work.
    fn collect(&mut self) -> &'static str {
        let request = CollectRequest { max_runs: Some(self.random.u64(5..40)), ..CollectRequest::default() };
        let removed = self.engine().collect(&request).unwrap().removed;
        self.runs.retain(|run| removed.iter().all(|removed| removed.id != run.id));
        if removed.is_empty() { "idle collection" } else { "collection" }
    }

    fn read_disk(&self) -> Disk {
        let (mut disk, mut folders) = (Disk::new(), vec![self.project.clone()]);
        while let Some(folder) = folders.pop() {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                    continue;
                }
                let text = fs::read_to_string(&path).unwrap();
                let lines = Vec::from_iter(text.lines().filter_map(|line| line.get(2..)?.parse().ok()))
                    .try_into()
                    .unwrap();
                assert_eq!(text, text_of(&lines));
                let is_executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
                let name = path.strip_prefix(&self.project).unwrap().to_str().unwrap();
                disk.insert(name.into(), File { lines, is_executable });
            }
        }
        disk
    }

    fn fresh_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// Changes one file in some way. Most edits keep its size, so only its time or bytes can show them.
    fn edit(&mut self, name: &str) {
        let (path, number) = (self.project.join(name), self.fresh_number());
        let file = match (self.disk.remove(name), self.random.u8(..10)) {
            (Some(_), 0) => return fs::remove_file(path).unwrap(),
            (None, _) | (_, 1) => File { lines: [number; 3], is_executable: false },
            (Some(file), 2) => File { is_executable: !file.is_executable, ..file },
            (Some(mut file), _) => {
                file.lines[self.random.usize(..3)] = number;
                file
            }
        };
        let written = if self.random.bool() { path.clone() } else { path.with_added_extension("new") };
        fs::write(&written, text_of(&file.lines)).unwrap();
        let mode = if file.is_executable { 0o755 } else { 0o644 };
        fs::set_permissions(&written, fs::Permissions::from_mode(mode)).unwrap();
        fs::rename(written, path).unwrap();
        self.disk.insert(name.into(), file);
    }
}

/// The lines are kept apart, since edits to neighbours conflict.
fn text_of([a, b, c]: &[u64; 3]) -> String {
    format!("a={a:06}\nfirst\ngap\nb={b:06}\nsecond\nspace\nc={c:06}\n")
}
