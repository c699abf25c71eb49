//! From a call to what must be watched and saved for it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use backstep_files::{Priority, Scope};
use backstep_intent::secrets::redact;
use backstep_intent::shell::{self, Access, Knowledge, Target};
use backstep_model::push::PushWatch;
use backstep_model::{Claim, Gap, Watch};
use backstep_postgres::Caller;

use super::disk_world::DiskWorld;
use super::{Call, Work, consent};
use crate::databases::DatabaseWatch;
use crate::keeper::Watched;
use crate::paths::{self, PathSet};
use crate::{Engine, now};

/// How long a call that names no timeout may run, and how late its end may be reported.
const USUAL_TIMEOUT: Duration = Duration::from_secs(120);
const LATENESS: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Footprint {
    pub summary: String,
    pub basis: Option<String>,
    pub watch: Watch,
    /// Further projects under which it is listed.
    pub also: Vec<PathBuf>,
    /// Claims that the call is known to destroy.
    pub doomed: Vec<PathBuf>,
    pub only_unlinks: bool,
    pub databases: Vec<Watched>,
    pub pushes: Vec<shell::Push>,
    pub gaps: Vec<Gap>,
    pub ask: Option<String>,
    /// What is wrong with the user's own list of commands.
    pub problems: Vec<String>,
}

impl Engine {
    /// `None` for a call that is proven harmless.
    pub(super) fn footprint(
        &self,
        call: &Call,
        cwd: &Path,
        project: &Path,
        start: Instant,
    ) -> Option<Footprint> {
        let mut footprint = Footprint::default();
        // The rest of the hook's time is for saving.
        let world = DiskWorld { env: &self.env, until: start + self.settings.times()[0] / 3 };
        let named = |paths: &[PathBuf]| shell::Footprint {
            targets: paths
                .iter()
                .map(|path| cwd.join(paths::expand_home(path, &self.env.home)))
                .map(|path| Target { path, access: Access::Destroy, follow: true, spares_ignored: false })
                .collect(),
            ..Default::default()
        };
        let mut timeout = USUAL_TIMEOUT;
        let reading = match &call.work {
            Work::Shell { command, background, timeout: given } => {
                let mut reading = shell::analyze(command, cwd, &self.knowledge(&mut footprint), &world);
                if reading.read_only {
                    return None;
                }
                reading.detaches |= background;
                timeout = given.unwrap_or(timeout);
                footprint.summary = command.clone();
                reading
            }
            Work::Program(argv) => {
                footprint.summary = command_line(argv);
                footprint.watch.pid = Some(std::process::id());
                shell::analyze_argv(argv, cwd, &self.knowledge(&mut footprint), &world)
            }
            Work::Opaque { label, paths } => {
                footprint.summary = label.clone();
                footprint.watch.pid = Some(std::process::id());
                named(paths)
            }
            Work::Tool(work) => {
                (footprint.summary, footprint.basis) = (work.summary.clone(), Some(work.basis.clone()));
                (footprint.watch.exact, footprint.watch.awaited) = (true, work.awaited);
                footprint.watch.pid = work.is_wrapped.then(std::process::id);
                footprint.gaps.extend(work.gap.clone());
                // A server often works in another folder than the one that its client started it in.
                let elsewhere = work
                    .targets
                    .iter()
                    .filter(|target| !target.path.starts_with(project) || self.is_too_wide(project));
                footprint.also = elsewhere
                    .filter_map(|target| Some(self.project_of(target.path.parent()?)))
                    .take(16)
                    .collect();
                shell::Footprint { targets: work.targets.clone(), ..Default::default() }
            }
            Work::Paths(paths) => {
                let reading = named(paths);
                let shown =
                    reading.targets.iter().map(|target| paths::shown(&paths::resolve(&target.path), project));
                footprint.summary = shown.collect::<Vec<_>>().join(", ");
                footprint.watch.exact = true;
                reading
            }
        };
        let lasts = i64::try_from(timeout.saturating_add(LATENESS).as_millis()).unwrap_or(i64::MAX);
        footprint.watch.until = Some(now().saturating_add(lasts));
        footprint.watch.lane = call.lane.clone();
        (footprint.watch.closed, footprint.watch.detaches) = (reading.closed, reading.detaches);
        footprint.only_unlinks = reading.only_unlinks;
        footprint.ask = match &call.work {
            Work::Shell { command, .. } if reading.programs.is_empty() => consent::needed_by_text(command),
            _ => consent::needed(&reading.programs).or_else(|| consent::needed_by_code(&footprint.summary)),
        };
        footprint.watch.pushes = PushWatch {
            is_opaque: reading.is_opaque || matches!(call.work, Work::Opaque { .. }),
            prunes: reading.prunes,
            was_asked: footprint.ask.as_ref().is_some_and(|ask| ask.contains(consent::CHANGE_REMOTE)),
            ..PushWatch::default()
        };
        footprint.pushes = reading.pushes.clone();
        let caller = match &call.work {
            Work::Opaque { .. } => Caller::Server,
            _ if reading.detaches => Caller::Background,
            _ => Caller::Command,
        };
        let DatabaseWatch { watched, gaps } = match &call.work {
            Work::Tool(work) => work.databases.clone(),
            Work::Paths(_) => DatabaseWatch::default(),
            _ => self.databases_for_command(&footprint.summary, (&reading, caller), (cwd, project), &world),
        };
        footprint.watch.databases = !watched.is_empty();
        footprint.watch.is_database_work = watched.iter().any(|one| one.is_database_work);
        footprint.databases = watched;
        footprint.gaps.extend(gaps);
        if !footprint.watch.exact {
            self.add_roots(&mut footprint, project, cwd, &reading.workdirs);
        }
        self.add_claims(&mut footprint, reading.targets);
        let unknown =
            |word: &String| Gap::new(format!("could not tell which paths `{}` writes", redact(word)));
        footprint.gaps.extend(reading.unresolved.iter().take(5).map(unknown));
        footprint.gaps.extend(reading.irreversible.into_iter().map(Gap::new));
        Some(footprint)
    }

    fn knowledge(&self, footprint: &mut Footprint) -> Knowledge {
        let mut knowledge = Knowledge::builtin();
        let path = self.env.store.join("commands.toml");
        let problem = match std::fs::read_to_string(&path) {
            Ok(text) => knowledge.extend(&text).err().map(|cause| cause.to_string()),
            Err(cause) => (cause.kind() != ErrorKind::NotFound).then(|| cause.to_string()),
        };
        footprint.problems.extend(problem.map(|cause| format!("{} is ignored: {cause}", path.display())));
        knowledge
    }

    /// What is scanned for every command in a project.
    pub(crate) fn roots_of(&self, project: &Path) -> Vec<PathBuf> {
        let repository = self
            .repository_of(project)
            .into_iter()
            .flat_map(|found| found.git_dirs.into_iter().chain([found.root]));
        let roots = repository.chain([project.to_owned()]).chain(self.protected_folders());
        paths::outermost(roots.filter(|root| !self.is_too_wide(root)))
    }

    fn add_roots(&self, footprint: &mut Footprint, project: &Path, cwd: &Path, workdirs: &[PathBuf]) {
        let mut roots = self.roots_of(project);
        if self.is_too_wide(project) {
            let reason = "is too wide to scan, so only the paths that the command names are saved";
            footprint.gaps.push(Gap::at(project, reason));
        }
        let too_wide = self.protected_folders().filter(|folder| self.is_too_wide(folder));
        footprint.gaps.extend(
            too_wide.map(|folder| Gap::at(folder, "is in the setting `protect`, but is too wide to scan")),
        );
        for folder in [cwd].into_iter().chain(workdirs.iter().map(PathBuf::as_path)) {
            let folder = paths::resolve_fully(folder);
            match self.repository_of(&folder) {
                Some(found) => roots.extend(found.git_dirs.into_iter().chain([found.root])),
                None if self.is_too_wide(&folder) || self.is_common_ground(&folder) => {}
                None => roots.push(folder),
            }
        }
        footprint.watch.roots = paths::outermost(roots).into_iter().map(Into::into).collect();
    }

    fn add_claims(&self, footprint: &mut Footprint, targets: Vec<Target>) {
        let roots: PathSet = footprint.watch.roots.iter().collect();
        let mut claims: BTreeMap<PathBuf, (bool, bool, bool)> = BTreeMap::new();
        for target in targets {
            let (writes, destroys) = (target.access != Access::Mention, target.access == Access::Destroy);
            let thorough = destroys && !target.spares_ignored;
            let through_link = target.follow.then(|| paths::resolve_fully(&target.path));
            for path in through_link.into_iter().chain([paths::resolve(&target.path)]) {
                let store = &self.env.store;
                if writes && path.starts_with(store) || thorough && store.starts_with(&path) {
                    footprint
                        .gaps
                        .push(Gap::at(store.as_path(), "is Backstep's own store, and undo depends on it"));
                    footprint.ask = Some(consent::for_store(store));
                }
                if self.off_limits().iter().any(|barred| path.starts_with(barred)) {
                    continue;
                }
                if self.is_too_wide(&path) && (!thorough || path.parent().is_none()) {
                    footprint.gaps.push(Gap::at(path, "is named by the command, but is too wide to scan"));
                } else if writes || roots.covers(&path) || !self.is_common_ground(&path) {
                    let claim = claims.entry(path).or_default();
                    *claim = (claim.0 || writes, claim.1 || destroys, claim.2 || thorough);
                }
            }
        }
        for (path, (writes, destroys, thorough)) in claims {
            if destroys {
                footprint.doomed.push(path.clone());
            }
            footprint.watch.claims.push(Claim { path: path.into(), writes, shallow: false, thorough });
        }
    }

    /// A folder that programs use but that is nobody's work: the temporary folder, or the system's.
    /// What changes there during a call is mostly other programs' doing.
    pub(crate) fn is_common_ground(&self, path: &Path) -> bool {
        const SHARED: [&str; 4] = ["/tmp", "/var/tmp", "/private/tmp", "/var"];
        const SYSTEM: [&str; 6] = ["/usr/lib", "/usr/bin", "/usr/include", "/usr/share", "/System", "/nix"];
        SHARED.iter().chain(&["/usr"]).any(|shared| path == Path::new(shared))
            || SYSTEM.iter().any(|system| path.starts_with(system))
            || self
                .env
                .var("TMPDIR")
                .is_some_and(|temporary| paths::resolve_fully(temporary.as_ref()) == path)
    }

    /// What to scan for an action. `doomed` is empty once the call has run.
    pub(crate) fn scopes(&self, watch: &Watch, doomed: &[PathBuf]) -> Vec<Scope> {
        let (roots, doomed): (PathSet, PathSet) = (watch.roots.iter().collect(), doomed.iter().collect());
        let scope = |path: &Path, priority| Scope {
            path: path.to_owned(),
            priority,
            thorough: false,
            shallow: false,
        };
        let mut scopes: Vec<_> = watch.roots.iter().map(|root| scope(root, Priority::Project)).collect();
        for claim in &watch.claims {
            let promoted = self.may_be_rebuildable(&claim.path);
            scopes.push(if doomed.covers(&claim.path) && claim.writes {
                Scope { thorough: claim.thorough, ..scope(&claim.path, Priority::Doomed) }
            } else if claim.shallow {
                Scope { shallow: true, ..scope(&claim.path, Priority::Named) }
            } else if claim.writes && !(promoted && claim.path.is_dir()) {
                scope(&claim.path, Priority::Named)
            } else if promoted || !roots.covers(&claim.path) {
                scope(&claim.path, Priority::Mentioned)
            } else {
                continue;
            });
        }
        scopes
    }

    pub(crate) fn may_be_rebuildable(&self, path: &Path) -> bool {
        path.iter().any(|part| self.settings.rebuildable.iter().any(|name| part == name.as_str()))
    }
}

/// As a person would type it.
pub fn command_line(argv: &[std::ffi::OsString]) -> String {
    let quoted = |word: &std::ffi::OsString| {
        let word = word.to_string_lossy();
        let plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@%+".contains(c));
        if plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    argv.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
