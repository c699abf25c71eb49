//! From a call to what must be watched and saved for it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use backstep_files::{Priority, Scope};
use backstep_intent::secrets::redact;
use backstep_intent::shell::{self, Access, Target};
use backstep_model::push::PushWatch;
use backstep_model::{Claim, Gap, Watch};
use backstep_postgres::Caller;

use super::disk_world::DiskWorld;
use super::{Call, Work, read_call};
use crate::databases::DatabaseWatch;
use crate::keeper::Watched;
use crate::paths::{self, PathSet};
use crate::policy::{Proposal, consent};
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
    pub proposal: Proposal,
    /// What is wrong with the user's own list of commands.
    pub problems: Vec<String>,
}

impl Engine {
    /// All but `proposal` is left empty for a call that is proven harmless.
    pub(super) fn footprint(&self, call: &Call, cwd: &Path, project: &Path, start: Instant) -> Footprint {
        let mut footprint = Footprint::default();
        // The rest of the hook's time is for saving.
        let world = DiskWorld { env: &self.env, until: start + self.settings.times()[0] / 3 };
        let (summary, reading) =
            read_call(&self.env, call, (cwd, project), world.until, &mut footprint.problems);
        footprint.proposal = Proposal::new(call, &summary, reading.clone());
        if footprint.proposal.is_read {
            return footprint;
        }
        footprint.summary = summary;
        let mut timeout = USUAL_TIMEOUT;
        match &call.work {
            Work::Shell { timeout: given, .. } => timeout = given.unwrap_or(timeout),
            Work::Program(_) | Work::Opaque { .. } => {
                footprint.watch.pid = (call.key == super::own::KEY).then(std::process::id);
            }
            Work::Tool(work) => {
                footprint.basis = Some(work.basis.clone());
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
            }
            Work::Paths(_) => footprint.watch.exact = true,
        }
        let lasts = i64::try_from(timeout.saturating_add(LATENESS).as_millis()).unwrap_or(i64::MAX);
        footprint.watch.until = Some(now().saturating_add(lasts));
        footprint.watch.lane = call.lane.clone();
        (footprint.watch.closed, footprint.watch.detaches) = (reading.closed, reading.detaches);
        footprint.only_unlinks = reading.only_unlinks;
        footprint.watch.discards = reading.discards && !reading.keeps_changes;
        let question =
            footprint.proposal.is_command.then(|| consent::needed_by(&footprint.summary, &reading.programs));
        footprint.watch.pushes = PushWatch {
            is_opaque: reading.is_opaque || matches!(call.work, Work::Opaque { .. }),
            prunes: reading.prunes,
            was_asked: question.flatten().is_some_and(|ask| ask.contains(consent::CHANGE_REMOTE)),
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
        footprint.proposal.databases = watched.iter().map(|one| one.connection.clone()).collect();
        footprint.proposal.database_gaps.clone_from(&gaps);
        footprint.databases = watched;
        footprint.gaps.extend(gaps);
        let mut on_disk = footprint.gaps.len();
        if !footprint.watch.exact {
            self.add_roots(&mut footprint, project, cwd, &reading.workdirs);
        }
        // A command that writes only what it names loses nothing by a project that is not scanned.
        if reading.closed {
            on_disk = footprint.gaps.len();
        }
        self.add_claims(&mut footprint, reading.targets);
        let unknown =
            |word: &String| Gap::new(format!("could not tell which paths `{}` writes", redact(word)));
        footprint.gaps.extend(reading.unresolved.iter().take(5).map(unknown));
        footprint.proposal.file_gaps = footprint.gaps[on_disk..].to_vec();
        footprint.gaps.extend(reading.hazards.into_iter().map(|hazard| Gap::new(hazard.sentence)));
        let written_over = |device: PathBuf| Gap::at(device, "is a drive, and is not saved");
        footprint.gaps.extend(reading.devices.into_iter().map(written_over));
        footprint
    }

    /// How the policy would be shown the call.
    pub(crate) fn proposal(&self, call: &Call, cwd: &Path, project: &Path) -> Proposal {
        self.footprint(call, cwd, project, Instant::now()).proposal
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
                }
                if self.is_never_saved(&path) {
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
        const SYSTEM: [&str; 6] = ["/usr/lib", "/usr/bin", "/usr/include", "/usr/share", "/System", "/nix"];
        ["/var", "/usr"].iter().chain(&shell::TEMPORARY_FOLDERS).any(|shared| path == Path::new(shared))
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
            let promoted = self.settings.is_rebuildable(&claim.path);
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
