use super::*;

fn parse_with(text: &str, vars: &[(&str, &str)], home: Option<&Path>) -> Result<Address> {
    Address::parse(
        text,
        &vars.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(),
        home,
    )
}

fn parse(text: &str) -> Address {
    parse_with(text, &[("USER", "me")], None).unwrap()
}

#[test]
fn every_form_gives_its_identity_and_password() {
    for (text, shown, password) in [
        (
            "postgres://u:p%40ss@DB.example.com:6543/app?schema=x&pgbouncer=true",
            "u@db.example.com:6543/app",
            Some("p@ss"),
        ),
        ("postgresql://u:a@b?c@[::1]/app", "u@[::1]:5432/app", Some("a@b?c")),
        ("postgresql+asyncpg://h", "me@h:5432/me", None),
        ("postgresql:///app?host=/run/pg&port=1&password=x", "me@/run/pg:1/app", Some("x")),
        ("postgres://%2Frun%2Fpg/app", "me@/run/pg:5432/app", None),
        ("postgres://a:1,b:2/app", "me@a:1/app", None),
        (r"host = h dbname='my app' password='it\'s ://' user=u", "u@h:5432/my app", Some("it's ://")),
    ] {
        let address = parse(text);
        assert_eq!(
            (format!("{address:?}").as_str(), address.endpoints[0].password.as_deref()),
            (shown, password)
        );
    }
}

#[test]
fn the_text_wins_over_the_service_and_that_over_the_environment() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join(".pg_service.conf"), "[a]\nport=1\n[b]\nport=2\nuser=s\n").unwrap();
    let vars = [("PGHOST", "h"), ("PGPORT", "9"), ("PGSERVICE", "b"), ("PGSSLMODE", "verify-ca")];
    let address = parse_with("user=u dbname=d", &vars, Some(home.path())).unwrap();
    assert_eq!((format!("{address:?}").as_str(), address.tls.mode), ("u@h:2/d", SslMode::VerifyCa));
}

#[cfg(unix)]
#[test]
fn the_password_file_is_used_only_while_private() {
    use std::os::unix::fs::PermissionsExt;
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join(".pgpass");
    std::fs::write(&file, "h:1:*:u:wrong\nlocalhost:*:d:u:a\\:b\n").unwrap();
    for (mode, expected) in [(0o600, Some("a:b")), (0o644, None)] {
        std::fs::set_permissions(&file, std::fs::Permissions::from_mode(mode)).unwrap();
        let address = parse_with("host=/run/pg user=u dbname=d", &[], Some(home.path())).unwrap();
        assert_eq!(address.endpoints[0].password.as_deref(), expected);
    }
}

#[test]
fn errors_never_hold_the_password() {
    for text in [
        "postgres://u:hunter2/x@h/d",
        "postgres://u:hunter2",
        "mysql://u:hunter2@h/d",
        "u:hunter2@h/d",
        "Host=h;Password=hunter2",
        "user=u password=a hunter2",
        "user=u password='hunter2",
        "user=u sslmode=hunter2",
        "postgres://u@h/d?hunter2",
    ] {
        let error = parse_with(text, &[("USER", "me")], None).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
}

#[test]
fn sameness_sees_through_loopback_names_but_not_through_tenants() {
    let same = |a: &str, b: &str| parse(a).is_same_database(&parse(b));
    assert!(same("postgres://a@localhost/d", "host=127.0.0.1 dbname=d user=b"));
    assert!(same("postgres://[::1]/d", "host=/tmp dbname=d"));
    assert!(!same("postgres://localhost/d", "postgres://localhost:5433/d"));
    assert!(!same(
        "postgres://postgres.one@pool.example.com/d",
        "postgres://postgres.two@pool.example.com/d"
    ));
    assert!(!parse("host=localhost hostaddr=192.0.2.1").is_local());
}
