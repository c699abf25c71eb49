//! TLS, passwords, sockets and roles.

use backstep_postgres::{Call, ConnectFailure, Error, Limits, Watcher};

use crate::harness::{address, each};

#[test]
fn each_sslmode_checks_what_it_does_in_psql() {
    each("", |database| {
        let (folder, port) = (database.cluster.folder.display(), database.cluster.port);
        for (settings, connects) in [
            ("host=127.0.0.1 sslmode=disable".into(), false),
            ("host=127.0.0.1 sslmode=allow".into(), true),
            ("host=127.0.0.1".into(), true),
            ("host=127.0.0.1 sslmode=require channel_binding=require".into(), true),
            (format!("host=127.0.0.1 sslmode=require sslrootcert={folder}/stranger.crt"), false),
            (format!("host=127.0.0.1 sslmode=verify-ca sslrootcert={folder}/root.crt"), true),
            (format!("host=127.0.0.1 sslmode=verify-full sslrootcert={folder}/root.crt"), false),
            (
                format!(
                    "host=localhost hostaddr=127.0.0.1 sslmode=verify-full sslrootcert={folder}/root.crt"
                ),
                true,
            ),
            ("host=localhost hostaddr=127.0.0.1 sslmode=verify-full".into(), false),
            (format!("host={folder} sslmode=require"), true),
        ] {
            let address = address(&format!(
                "{settings} port={port} user=secure password='pass word' dbname={}",
                database.name
            ));
            let result = Watcher::new(address, std::env::temp_dir()).check();
            assert_eq!(result.is_ok(), connects, "{settings}: {result:?}");
        }
    });
}

#[test]
fn a_login_can_be_renewed_and_can_act_as_another_role() {
    each("CREATE TABLE t (n int); INSERT INTO t VALUES (1)", |database| {
        let root = std::fs::read(database.cluster.folder.join("root.crt")).unwrap();
        let login = |password: &str| {
            let place = format!("127.0.0.1:{}/{}", database.cluster.port, database.name);
            address(&format!("postgres://secure:{password}@{place}?sslmode=verify-ca"))
                .with_root_certificates(&root)
                .with_role("owner")
        };
        database.watcher.renew(login("hunter2"));
        let error = database.watcher.check().unwrap_err();
        assert!(
            matches!(error, Error::Connect { failure: ConnectFailure::Login, .. })
                && !format!("{error:?}").contains("hunter2")
        );
        assert_eq!(database.watch(Call::default(), Limits::default(), |_| {}).gaps.len(), 1);
        database.watcher.renew(login("pass%20word"));
        assert_eq!(database.shell("DROP TABLE t").changes[0].rows()["public.t"].deleted, 1);
    });
}

#[test]
fn a_root_that_the_server_presents_is_trusted_by_its_fingerprint() {
    each("", |database| {
        let root = std::fs::read(database.cluster.folder.join("root.der")).unwrap();
        let digest = ring::digest::digest(&ring::digest::SHA256, &root);
        let own = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
        for (host, fingerprint, connects) in [
            ("localhost", own.clone(), true),
            ("localhost", "0".repeat(64), false),
            ("127.0.0.1", own, false),
        ] {
            let (port, name) = (database.cluster.port, &database.name);
            let address = address(&format!(
                "host={host} hostaddr=127.0.0.1 port={port} user=secure password='pass word' dbname={name} sslmode=verify-full"
            ));
            let result = backstep_postgres::ping(&address.with_root_fingerprints(&[&fingerprint]));
            assert_eq!(result.is_ok(), connects, "{host}: {result:?}");
        }
    });
}
