//! The deeds that are asked about with no rule at all. They are looked for in every call, so this has to be quick.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use backstep_intent::shell::Access;
use backstep_os::fs::MetadataExt;

use super::consent;
use super::deeds::{Deed, Risk, Subject};
use super::file::Policy;
use super::proposal::{Named, Proposal, line};
use super::rule::{Operation, Resource};
use crate::{Environment, paths};

/// Where drives are mounted.
const MOUNTS: [&str; 4] = ["/mnt", "/media", "/run/media", "/Volumes"];
/// Naming every entry of a folder with fewer is no sign of meaning to empty it.
const FEW: usize = 3;

pub fn deeds(env: &Environment, policy: &Policy, proposal: &Proposal, named: &[Named]) -> Vec<Deed> {
    let reading = &proposal.reading;
    let mut deeds = wipes(env, proposal, named);
    for device in &reading.devices {
        let sentence =
            format!("The agent wants to write over the drive {}. That cannot be undone.", device.display());
        deeds.push(Deed::on_file(Operation::Write, device).risking(Risk::Ruin(sentence)));
    }
    for hazard in reading.hazards.iter().filter(|hazard| hazard.is_ruin) {
        let deed = Deed::new(Resource::Command, Operation::Run, Subject::Program(line(&hazard.program)));
        deeds.push(deed.risking(Risk::Ruin(format!("{}.", hazard.sentence))));
    }
    if proposal.is_command {
        let risk = consent::forbidden(&reading.programs)
            .map(Risk::Forbidden)
            .or_else(|| consent::needed_by(&proposal.summary, &reading.programs).map(Risk::Reserved));
        deeds.extend(
            risk.map(|risk| Deed::new(Resource::Command, Operation::Run, Subject::Unknown).risking(risk)),
        );
    }
    deeds.extend(on_backstep(env, policy, named));
    deeds
}

fn wipes(env: &Environment, proposal: &Proposal, named: &[Named]) -> Vec<Deed> {
    let what = |folder: &Path| match () {
        () if folder == env.home => Some("the home folder".to_owned()),
        () if env.home.starts_with(folder) => {
            Some(format!("{}, with the home folder in it", folder.display()))
        }
        () => is_drive(folder).then(|| format!("the drive at {}", folder.display())),
    };
    let ruin = |folder: &Path, deed: &str| {
        let sentence = format!("The agent wants to {deed}. That is too much to save, and cannot be undone.");
        Deed::on_file(Operation::Delete, folder).risking(Risk::Ruin(sentence))
    };
    let mut by_folder: HashMap<&Path, HashSet<&Path>> = HashMap::new();
    let mut deeds = Vec::new();
    for Named { path, .. } in named.iter().filter(|one| one.is_deleted) {
        deeds.extend(what(path).map(|what| ruin(path, &format!("wipe {what}"))));
        by_folder.entry(path.parent().unwrap_or(path)).or_default().insert(path);
    }
    for (folder, deleted) in by_folder {
        let Some(what) = what(folder) else { continue };
        let is_swept = proposal.reading.swept.iter().any(|swept| paths::resolve_fully(swept) == folder);
        let entries = folder.read_dir().into_iter().flatten().flatten();
        // `*/` passes over files, and `*` over what is hidden.
        let mut wanted = entries.filter(|entry| {
            !entry.file_name().as_encoded_bytes().starts_with(b".")
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
        });
        let folders = || deleted.iter().filter(|path| path.is_dir()).count();
        if (is_swept || folders() >= FEW) && wanted.all(|entry| deleted.contains(entry.path().as_path())) {
            deeds.push(ruin(folder, &format!("wipe {what}")));
        }
    }
    for folder in proposal.reading.purged.iter().map(|folder| paths::resolve_fully(folder)) {
        if !env.temporary_folders().map(paths::resolve_fully).any(|temporary| temporary == folder) {
            deeds.push(ruin(&folder, &format!("delete files throughout {}", folder.display())));
        }
    }
    deeds
}

fn is_drive(folder: &Path) -> bool {
    if cfg!(windows) {
        return folder.parent().is_none();
    }
    let device = |path: &Path| {
        backstep_os::fs::lstat(path).ok().filter(|found| found.is_dir()).map(|found| found.dev())
    };
    let is_where_drives_are = MOUNTS
        .iter()
        .any(|mounts| folder.strip_prefix(mounts).is_ok_and(|inside| inside.iter().count() <= 2));
    is_where_drives_are && device(folder).is_some_and(|own| folder.parent().and_then(device) != Some(own))
}

/// Changing the store or a policy file would take away the protection itself.
fn on_backstep(env: &Environment, policy: &Policy, named: &[Named]) -> Option<Deed> {
    let written = || named.iter().filter(|one| one.access != Access::Mention);
    let reserved =
        |path: &Path, sentence| Deed::on_file(Operation::Write, path).risking(Risk::Reserved(sentence));
    let threatens_store = |one: &Named| {
        one.path.starts_with(&env.store)
            || one.access == Access::Destroy && !one.spares_ignored && env.store.starts_with(&one.path)
    };
    if written().any(threatens_store) {
        return Some(reserved(&env.store, consent::for_store(&env.store)));
    }
    policy.files().find_map(|file| {
        let real = paths::resolve_fully(&file.path);
        let is_its_folder =
            |one: &Named| one.access == Access::Destroy && file.path.parent() == Some(&one.path);
        let is_hit = written().any(|one| one.path == file.path || one.path == real || is_its_folder(one));
        is_hit.then(|| reserved(&file.path, consent::for_policy(&file.path)))
    })
}
