//! The rules for hosted services, against stand-ins that answer in those services' shapes.

use std::cell::RefCell;

use backstep_remote::{Call, Failure, Reply, Rules, Server, Started};
use serde_json::{Value, json};

/// Answers every read with the thing as it now is.
struct Reads(RefCell<Value>);

fn text(value: &Value) -> Value {
    json!({ "content": [{ "type": "text", "text": value.to_string() }] })
}

impl Server for Reads {
    fn call(&self, _: &Call) -> Result<Value, Failure> {
        Ok(text(&self.0.borrow()))
    }
}

/// The opposite calls as `[tool, arguments]`, and the gaps.
fn opposite(
    server: &str,
    (tool, args): (&str, Value),
    [before, result, after]: [Value; 3],
) -> (Value, Vec<String>) {
    let (rules, call, reads) = (Rules::load(&[]), Call { tool: tool.into(), args }, Reads(before.into()));
    assert_eq!(rules.problems, [] as [String; 0]);
    let started = Started::new(call.clone(), rules.find(server, &call, &|_| None), &reads).unwrap();
    reads.0.replace(after);
    let captured = started.finish(&Reply::Result(text(&result)), &reads);
    let reversal = captured.record.unwrap().reversal(&reads, false).unwrap();
    assert_eq!(reversal.conflict, None);
    (reversal.calls.into_iter().map(|call| json!([call.tool, call.args])).collect(), captured.gaps)
}

fn in_repository(mut fields: Value) -> Value {
    (fields["owner"], fields["repo"]) = ("o".into(), "r".into());
    fields
}

#[test]
fn github() {
    let made = |kind: &str| {
        [json!({}), json!({ "id": "99", "url": format!("https://example.invalid/o/r/{kind}/7") }), json!({})]
    };
    let changed = |before, after| [before, json!({}), after];
    for (tool, args, reads, (undo, undo_args), gaps) in [
        (
            "issue_write",
            json!({ "method": "create" }),
            made("issues"),
            (
                "issue_write",
                json!({ "method": "update", "issue_number": 7, "state": "closed", "state_reason": "not_planned" }),
            ),
            0,
        ),
        (
            "issue_write",
            json!({ "method": "update", "issue_number": 7, "state": "closed", "labels": ["x"] }),
            changed(
                json!({ "title": "t", "state": "open" }),
                json!({ "title": "t", "state": "closed", "labels": ["x"] }),
            ),
            ("issue_write", json!({ "method": "update", "issue_number": 7, "state": "open", "labels": [] })),
            0,
        ),
        (
            "create_pull_request",
            json!({}),
            made("pull"),
            ("update_pull_request", json!({ "pullNumber": 7, "state": "closed" })),
            0,
        ),
        (
            "update_pull_request",
            json!({ "pullNumber": 7, "base": "b", "body": "new" }),
            changed(json!({ "base": { "ref": "main" } }), json!({ "base": { "ref": "b" }, "body": "new" })),
            ("update_pull_request", json!({ "pullNumber": 7, "base": "main", "body": "" })),
            1,
        ),
        (
            "label_write",
            json!({ "method": "delete", "name": "bug" }),
            changed(json!({ "name": "bug", "color": "f00" }), json!({})),
            ("label_write", json!({ "method": "create", "name": "bug", "color": "f00", "description": "" })),
            1,
        ),
        (
            "sub_issue_write",
            json!({ "method": "add", "issue_number": 7, "sub_issue_id": 8 }),
            made("issues"),
            ("sub_issue_write", json!({ "method": "remove", "issue_number": 7, "sub_issue_id": 8 })),
            0,
        ),
    ] {
        let (calls, found) = opposite("GitHub", (tool, in_repository(args)), reads);
        assert_eq!((calls, found.len()), (json!([[undo, in_repository(undo_args)]]), gaps), "{tool}");
    }
}

#[test]
fn linear() {
    let undo = |call, reads| opposite("claude_ai_Linear", call, reads).0;
    let made = || [json!({}), json!({ "id": "L-1" }), json!({})];
    assert_eq!(
        undo(("save_issue", json!({ "title": "t" })), made()),
        json!([["save_issue", { "id": "L-1", "state": "Canceled" }]])
    );
    assert_eq!(
        undo(("save_comment", json!({ "body": "b" })), made()),
        json!([["delete_comment", { "id": "L-1" }]])
    );
    let reads = [json!({ "status": "Todo" }), json!({}), json!({ "status": "Done", "assignee": "dev" })];
    assert_eq!(
        undo(("save_issue", json!({ "id": "L-1", "state": "Done", "assignee": "dev" })), reads),
        json!([["save_issue", { "id": "L-1", "state": "Todo", "assignee": null }]]),
    );
}

/// The default database's address cannot be pointed at loopback, so the real server is not used for it.
#[test]
fn a_default_realtime_database_belongs_to_the_active_project() {
    struct Firebase(RefCell<(&'static str, &'static str)>);
    impl Server for Firebase {
        fn call(&self, call: &Call) -> Result<Value, Failure> {
            let (project, data) = *self.0.borrow();
            let environment = format!("# Environment\n\nActive Project ID: {project} (alias: default)\n");
            let text = if call.tool == "firebase_get_environment" { &environment } else { data };
            Ok(json!({ "content": [{ "type": "text", "text": text }] }))
        }
    }
    let call = Call { tool: "realtimedatabase_set_data".into(), args: json!({ "path": "/a", "data": "2" }) };
    let rules = Rules::load(&[]).find("any", &call, &|_| None);
    let server = Firebase(("<NONE>", "1").into());
    assert!(Started::new(call.clone(), rules.clone(), &server).unwrap_err().contains("its project"));

    server.0.replace(("one", "1"));
    let started = Started::new(call, rules, &server).unwrap();
    server.0.replace(("one", "2"));
    let record = started.finish(&Reply::Result(json!({})), &server).record.unwrap();
    let reversal = record.reversal(&server, false).unwrap();
    assert_eq!((&reversal.calls[0].args, reversal.conflict), (&json!({ "path": "/a", "data": "1" }), None));
    server.0.replace(("two", "2"));
    assert!(record.reversal(&server, false).unwrap().is_barred);
}
