use backstep_intent::mcp::{Guess, Tool, guess};
use serde_json::{Value, json};

fn kind(name: &str, arguments: Value, hints: Value) -> &'static str {
    match guess(&Tool { name, arguments: &arguments, hints: &hints, server: None, is_local: true }) {
        Guess::Firebase => "firebase",
        Guess::Sql(_) => "sql",
        Guess::Read => "read",
        Guess::Irreversible(_) => "irreversible",
        Guess::Files { .. } => "files",
        Guess::Write => "write",
    }
}

#[test]
fn names() {
    for (expected, names) in [
        (
            "read",
            "get_issue issue_read notion-search API-get-user listChannels get_deploy firestore_get_document",
        ),
        (
            "write",
            "create_list mark_as_read get_or_create_user search_replace list_delete forget target_set payload",
        ),
        (
            "irreversible",
            "send_email slack_send_message sendMessage pay_invoice execute_command list_and_deploy",
        ),
        ("firebase", "firestore_update_document messaging_send_message firebase_deploy"),
    ] {
        names.split(' ').for_each(|name| assert_eq!(kind(name, json!({}), Value::Null), expected, "{name}"));
    }
}

#[test]
fn arguments_and_hints() {
    let (read_only, destructive) = (json!({ "readOnlyHint": true }), json!({ "destructiveHint": true }));
    for (expected, name, arguments, hints) in [
        ("read", "execute_sql", json!({ "query": "select count(*) from t; show search_path" }), &destructive),
        ("sql", "get_rows", json!({ "query": "delete from t" }), &read_only),
        ("sql", "read_query", json!({ "query": "drop table t" }), &Value::Null),
        ("sql", "explain", json!({ "sql": "explain analyze delete from t" }), &read_only),
        (
            "sql",
            "query",
            json!({ "query": "with d as (delete from t returning 1) select * from d" }),
            &Value::Null,
        ),
        ("sql", "query", json!({ "query": "select wipe()" }), &Value::Null),
        ("sql", "query", json!({ "query": "select * into copy from t" }), &Value::Null),
        ("sql", "run", json!({ "query": "do $$ begin delete from t; end $$" }), &Value::Null),
        ("sql", "batch", json!({ "sqlStatements": ["select 1", "truncate t"] }), &Value::Null),
        ("read", "query_logs", json!({ "sql": "select odd(x) from logs" }), &read_only),
        ("read", "search_issues", json!({ "query": "delete old issues" }), &Value::Null),
        ("write", "save_search", json!({ "query": "select a font" }), &Value::Null),
        ("write", "graphql", json!({ "query": "mutation { a }" }), &Value::Null),
        ("files", "search_replace_in_file", json!({ "file_name": "a" }), &Value::Null),
        ("write", "list_add_item", json!({}), &json!({ "readOnlyHint": false })),
        ("read", "show_create_table", json!({}), &Value::Null),
        ("read", "echo", json!({}), &read_only),
        ("files", "write_file", json!({ "path": "a" }), &destructive),
        ("files", "edit", json!({ "edits": [{ "filePath": "a" }] }), &Value::Null),
        ("irreversible", "delete_file", json!({ "owner": "o", "repo": "r", "path": "a" }), &destructive),
        ("irreversible", "send_file", json!({ "path": "a" }), &Value::Null),
        ("write", "import", json!({ "source": "https://example.invalid/a" }), &Value::Null),
    ] {
        assert_eq!(kind(name, arguments.clone(), hints.clone()), expected, "{name} {arguments}");
    }
}
