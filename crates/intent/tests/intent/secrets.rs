use std::path::Path;

use backstep_intent::secrets::{is_secret_file, mask_line, redact};

/// Secrets are marked `«so»`; everything else must come through untouched.
const TEXTS: &[&str] = &[
    "API_KEY=«abc» npm start && rm -rf dist",
    "export DB_PASSWORD='«two words»'; ls",
    r#"echo "STRIPE_KEY=«x1»" >> .env; echo "TOKEN=" && echo "done""#,
    "tool --password «hunter2» --token=«abc» --verbose",
    "psql postgres://me:«p@ss/w0rd»@db.example.com:5432/app -c 'select 1'",
    "git clone https://«ghp_0123456789abcdefghijABCD»:«x»@github.com/a/b",
    r#"curl -H "Authorization: Bearer «abc»" -H 'X-Api-Key: «def»' -u me:«pw» https://a.b/?token=«t»&page=2"#,
    "curl -H 'Cookie: «a=1; b=2»' x",
    "npx supabase@2 db push -p «hunter2» --linked && mkdir -p supabase/x; docker run supabase/postgres -p 1:1",
    "supabase secrets set --env-file=.env MAIL=«abc» FROM='«a b»'; firebase functions:config:set a.b=«c»; x=1",
    "mysql -uroot -p«hunter2» app; mkdir -pv x",
    r#"{"password": "«a\"b»", "user": "me", "apiKey":"«c»"}"#,
    r#"curl -d "{\"secret\":\"«abc»\"}" x"#,
    r#"{"password":{"stringValue":"«a»"},"name":{"stringValue":"b"},"token":{"mapValue":{"fields":{}}}}"#,
    "\"api_key\": {\n  \"defaultValue\": {\n    \"value\": \"«abc»\"",
    "db:\n  password: «hunter»\n  host: here",
    "alter user me password '«abc»'; select 1",
    "use «sk-ant-api03-0123456789abcdefghij» and «AKIAIOSFODNN7EXAMPLE».",
    "«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl» ok",
    "-----BEGIN RSA PRIVATE KEY-----\n«MIIB\nabc=»\n-----END RSA PRIVATE KEY-----\nls",
    "git show 3f786850e387550fdab836ed7e6dc881de23001b -- src/token.rs src/secret/key.ts",
    "TOKEN=$GITHUB_TOKEN PWD=/tmp TOKEN_FILE=a max_tokens=5 key=value tool --password-stdin --no-password db",
    "fix the token: it expires too soon, and the password reset é",
    "let token = next(); if token == other {}",
    "curl http://localhost:4873/@scope/pkg git@github.com:a/b sk-learn-pipeline-example-one",
];

#[test]
fn only_the_secret_is_replaced() {
    for marked in TEXTS {
        let parts = marked.split(['«', '»']).enumerate();
        let expected: String =
            parts.map(|(index, part)| if index % 2 == 1 { "[redacted]" } else { part }).collect();
        assert_eq!(redact(&marked.replace(['«', '»'], "")), expected);
        assert_eq!(redact(&expected), expected, "redacting twice");
    }
}

#[test]
fn secret_files_are_told_by_name() {
    for path in
        [".env", "a/.env.local", "prod.env", "tls.key", ".ssh/work", ".aws/credentials", "secrets.yaml.bak"]
    {
        assert!(is_secret_file(Path::new(path)), "{path}");
    }
    for path in [".env.example", ".ssh/id_rsa.pub", "src/secrets.rs", "environment.ts", "config.json"] {
        assert!(!is_secret_file(Path::new(path)), "{path}");
    }
}

#[test]
fn masked_lines_keep_only_their_key() {
    for (line, masked) in [
        ("export KEY=a=b\r\n", "export KEY=[redacted]\r\n"),
        (r#"  "key": "a","#, r#"  "key": [redacted]"#),
        ("DB_NAME=", "DB_NAME="),
        ("database:", "database:"),
        ("}", "}"),
        ("c2VjcmV0cw==", "[redacted]"),
        ("hunter2:x", "[redacted]"),
        ("# old password hunter2", "[redacted]"),
    ] {
        assert_eq!(mask_line(line), masked);
    }
}
