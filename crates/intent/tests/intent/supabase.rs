use backstep_intent::supabase::{Aim, Config, Given, Place, commands, place_of_server};

const REF: &str = "abcdefghijklmnopqrst";

fn words(line: &str) -> Vec<String> {
    line.replace("REF", REF).split_whitespace().map(Into::into).collect()
}

#[test]
fn each_command_has_its_own_database() {
    let project = || Aim::Project(Some(REF.into()));
    for (line, aims, is_beyond_undo) in [
        ("supabase db reset", vec![Aim::Local], false),
        ("supabase --workdir db db reset --linked", vec![Aim::Linked], false),
        ("supabase db reset --remote --yes", vec![Aim::Linked], false),
        ("npx -y supabase@latest db push -p local", vec![Aim::Linked, Aim::Local], false),
        ("./node_modules/.bin/supabase db push --local", vec![Aim::Local], false),
        ("supabase migration up --project-ref=REF", vec![project()], false),
        ("supabase db push --remote=REF", vec![project()], false),
        ("supabase link --project-ref REF && supabase db push --remote", vec![project()], false),
        ("supabase db push --remote=staging", vec![Aim::Project(None)], false),
        ("supabase db push --dry-run", vec![], false),
        ("supabase db query --remote select(1)", vec![], false),
        ("supabase db query --remote -f a.sql", vec![Aim::Linked], false),
        ("mise exec node@22 -- npx supabase db reset --linked", vec![Aim::Linked], false),
        ("pnpm --filter supabase --silent exec supabase db reset", vec![Aim::Local], false),
        ("supabase stop --no-backup", vec![Aim::Local], false),
        ("supabase stop", vec![], false),
        ("supabase postgres-config update --config a=1", vec![], true),
        ("supabase db diff", vec![], false),
        ("supabase functions deploy hello", vec![], true),
        ("supabase storage cp a.png ss:///avatars", vec![], true),
        ("supabase storage cp ss:///avatars/a.png .", vec![], false),
    ] {
        let programs: Vec<_> = line.split("&&").map(words).collect();
        let last = commands(line, &programs).pop().unwrap();
        assert_eq!((last.aims, last.beyond_undo.is_some()), (aims, is_beyond_undo), "{line}");
    }
    for line in [
        "supabase db push --remote=postgres://h/d",
        "supabase db push --db-url postgres://h/d",
        "git add supabase db reset",
        "git checkout -- supabase",
    ] {
        assert_eq!(commands(line, &[words(line)]), [], "{line}");
    }
}

#[test]
fn a_server_says_where_it_goes() {
    let hosted = || Some(Place::Hosted(REF.into()));
    for (line, place) in [
        ("npx @supabase/mcp-server-supabase --project-ref=REF", hosted()),
        ("npx mcp-remote https://example.invalid/mcp?read_only=false&project_ref=REF", hosted()),
        ("http://localhost:54321/mcp", Some(Place::Local(54321))),
        ("https://example.invalid/mcp", None),
        ("node server.js --api-url http://127.0.0.1:8000", None),
    ] {
        assert_eq!(place_of_server(&words(line)), place, "{line}");
    }
}

#[test]
fn what_is_pasted_is_told_apart() {
    let project = || Ok(Given::Ref(REF.into()));
    for (text, expected) in [
        (format!("https://{REF}.supabase.co/"), project()),
        (format!("https://supabase.com/dashboard/project/{REF}/sql/new"), project()),
        (format!("https://mcp.supabase.com/mcp?project_ref={REF}"), project()),
        ("export SUPABASE_ACCESS_TOKEN='sbp_1'".into(), Ok(Given::Token("sbp_1"))),
        ("A=postgres://u:sbp_1@h/d".into(), Ok(Given::ConnectionString("A=postgres://u:sbp_1@h/d"))),
        ("host=h".into(), Ok(Given::ConnectionString("host=h"))),
        ("KEY=sb_secret_1".into(), Err("API keys")),
        ("eyJhbGciOiJIUzI1NiJ9.e30.c2ln".into(), Err("API keys")),
        ("hunter2".into(), Err("neither")),
    ] {
        match (Given::read(&text), expected) {
            (Err(why), Err(part)) => assert!(why.contains(part), "{text}"),
            (read, expected) => assert!(read == expected, "{text}"),
        }
    }
}

#[test]
fn settings_as_people_save_them() {
    let var = |name: &str| (name == "PORT").then(|| "6000".to_owned());
    for (file, text, port) in [
        ("config.toml", "", Some(54322)),
        ("config.toml", "\u{feff}[db] # mine\r\nport = 6_000\r\n[db.pooler]\r\nport = 1\r\n", Some(6000)),
        ("config.toml", "db.port = 'env(PORT)'", Some(6000)),
        ("config.jsonc", "// mine\r\n{ \"db\": { \"port\": 6000, }, }", Some(6000)),
        ("config.toml", "db.port = 'env(UNSET)'", None),
        ("config.json", r#"{"db": {"port": 70000}}"#, None),
        ("config.json", "{", None),
    ] {
        assert_eq!(Config::parse(file, text, &var).ok().map(|config| config.db_port), port, "{text}");
    }
}
