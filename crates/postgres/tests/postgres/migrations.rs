//! Undoes and redoes every migration of a real project, on seeded tables.

use std::path::{Path, PathBuf};

use backstep_postgres::{Call, Limits};

use crate::harness::{CLUSTERS, Database, warnings};

/// `BACKSTEP_TEST_MIGRATIONS` names a folder of `.sql` files, which run in the order of their names.
/// A file `setup` in it is run first by a superuser, and must then make a role `postgres` to run them as.
#[test]
#[ignore = "needs a folder of migrations in BACKSTEP_TEST_MIGRATIONS"]
fn a_folder_of_migrations() {
    let folder =
        PathBuf::from(std::env::var_os("BACKSTEP_TEST_MIGRATIONS").expect("BACKSTEP_TEST_MIGRATIONS"));
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "sql")).collect();
    files.sort();
    let setup = std::fs::read_to_string(folder.join("setup")).ok();
    let seed = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/postgres/seed.sql"))
        .unwrap();
    let mut faults = 0;
    for cluster in CLUSTERS.iter() {
        let database = Database::new(cluster, if setup.is_some() { "postgres" } else { "owner" });
        database.try_psql("admin", setup.as_deref().unwrap_or_default()).unwrap();
        for file in &files {
            let (name, script) =
                (file.file_name().unwrap().display(), std::fs::read_to_string(file).unwrap());
            database.try_psql("admin", &seed).unwrap();
            database.settle(0);
            // Made-up rows may break a migration. What it did until then is undone all the same.
            let (before, mut failure) = (database.dump(), None);
            database.settle(0);
            let script = format!("\\set ON_ERROR_STOP off\n{script}\n;\n\\echo :LAST_ERROR_MESSAGE");
            let captured = database.watch(Call::default(), Limits::default(), |_| {
                failure = Some(database.psql(&format!("\\o /dev/null\n{script}")))
                    .filter(|error| !error.is_empty());
            });
            let verdict = match database.round_trip(&before, &captured) {
                Ok(_) if captured.changes.is_empty() => "no change".into(),
                Ok(true) => "identical".into(),
                Ok(false) => "identical but for order".into(),
                Err(fault) => {
                    faults += 1;
                    database.psql(&script.repeat(usize::from(fault.starts_with("redo refused"))));
                    format!("FAULT {fault}")
                }
            };
            let rows: u64 = captured
                .changes
                .iter()
                .flat_map(|it| it.rows().into_values())
                .map(|it| it.added + it.changed + it.deleted)
                .sum();
            println!(
                "{name}: {verdict}; rows {rows}; gaps {:?}; its own error {failure:?}",
                warnings(&captured)
            );
        }
    }
    assert_eq!(faults, 0);
}
