use backstep_intent::database::{as_pasted, connection_strings};

#[test]
fn env_files_as_people_write_them() {
    const URL: &str = "postgres://app:pa$sword@localhost/shop";
    for (text, expected) in [
        (format!("DATABASE_URL={URL}"), Some(URL)),
        (format!("\u{feff}# mine\r\n\r\nexport DATABASE_URL = \"{URL}\" # dev\r\nA=1\r\n"), Some(URL)),
        (format!("KEY=\"two\nDATABASE_URL=postgres://inside/key\"\ndatabase_url='{URL}'"), Some(URL)),
        (format!("DATABASE_URL=postgres://old/one\nDATABASE_URL={URL} # now"), Some(URL)),
        ("U=app\nDATABASE_URL=postgres://$U:pa$sword@${HOST:-localhost}/shop".into(), Some(URL)),
        (
            r#"sword=x
            URL="postgres://app:pa\$sword@localhost/shop""#
                .into(),
            Some(URL),
        ),
        ("URL=postgresql+psycopg://u:a#b@h/d".into(), Some("postgresql://u:a#b@h/d")),
        (
            "DB_CONNECTION=pgsql\nDB_DATABASE=shop\nDB_PASSWORD=it's".into(),
            Some(r"dbname='shop' password='it\'s'"),
        ),
        ("DB_CONNECTION=PgSQL\nDB_DATABASE=shop".into(), Some("dbname='shop'")),
        ("URL=postgis://h/d".into(), Some("postgres://h/d")),
        ("URL=postgres://${user}@h/${DB}\nuser=u\nDB=d".into(), Some("postgres://u@h/d")),
        ("user=u\nport=6543\ndbname=d".into(), Some("dbname='d' port='6543' user='u'")),
        ("NAME=app\nPORT=5432".into(), None),
        ("DB_CONNECTION=mysql\nDB_DATABASE=shop".into(), None),
        (format!("# DATABASE_URL={URL}\nREDIS_URL=redis://localhost\nnonsense\n=\nA=\""), None),
    ] {
        let found = connection_strings(&text);
        assert_eq!(
            found.iter().map(|(_, url)| url.as_str()).collect::<Vec<_>>(),
            Vec::from_iter(expected),
            "{text}"
        );
    }
}

#[test]
fn connection_strings_as_people_paste_them() {
    const URL: &str = "postgres://u:p@h/d?sslmode=require";
    for form in ["%", " '%'\r\n", "psql \"%\"", "export DB=%", "# Prisma\nDATABASE_URL=\"%\"\n"] {
        assert_eq!(as_pasted(&form.replace('%', URL)), URL, "{form}");
    }
    assert_eq!(as_pasted("host=h password='a://b'"), "host=h password='a://b'");
}
