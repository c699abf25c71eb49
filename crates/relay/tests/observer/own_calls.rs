use serde_json::json;
use tempfile::TempDir;

use crate::scene::{End, Scene, notification, relay, request, response, write};

#[test]
fn an_own_call_follows_its_task_unseen_by_the_client() {
    let mut scene = Scene::new();
    scene.client.say(write(1, json!({ "call": "slow" })));
    let own = scene.server.answer("tools/call", json!({ "task": { "taskId": "t" } }));
    assert_eq!(own["params"], json!({ "name": "slow", "arguments": {}, "task": {} }));
    scene
        .server
        .say(notification("notifications/tasks/status", json!({ "taskId": "t", "status": "working" })));
    scene.server.answer("tasks/get", json!({ "status": "working", "pollInterval": 1 }));
    scene.server.answer("tasks/get", json!({ "status": "completed" }));
    scene.server.answer("tasks/result", json!({ "old": 1 }));
    scene.observer.hear();
    assert_eq!(scene.observer.hear()["own"], json!({ "old": 1 }));
    scene.server.answer("tools/call", json!({}));
    assert_eq!(scene.client.hear()["id"], 1);
}

#[test]
fn own_calls_follow_a_stateless_client_that_never_shook_hands() {
    const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    let mut scene = Scene::before_handshake();
    let mut call = write(1, json!({ "call": "read" }));
    call["params"]["_meta"][VERSION] = json!("2026-07-28");
    scene.client.say(call);
    scene.server.answer("tools/list", json!({ "tools": [] }));
    let own = scene.server.answer("tools/call", json!({ "resultType": "input_required" }));
    assert_eq!(own["params"]["_meta"][VERSION], "2026-07-28");
    scene.observer.hear();
    assert!(scene.observer.hear()["own"].as_str().unwrap().starts_with("Refused("));
}

#[test]
fn before_knows_the_client_its_roots_and_the_tool_as_it_is_now() {
    let mut scene = Scene::new();
    scene.server.say(request(0, "roots/list", json!({})));
    scene
        .client
        .answer("roots/list", json!({ "roots": [{ "uri": "file:///a%20b" }, { "uri": "https://a/b" }] }));
    scene.server.hear();
    scene.server.say(notification("notifications/tools/list_changed", json!({})));
    scene.client.hear();
    scene.client.say(write(1, json!({})));
    let tool = json!({ "name": "write", "annotations": { "destructiveHint": true } });
    scene.server.answer("tools/list", json!({ "tools": [{ "name": "read" }], "nextCursor": "2" }));
    assert_eq!(scene.server.answer("tools/list", json!({ "tools": [tool] }))["params"]["cursor"], "2");
    let expected = json!({ "before": "write", "tool": tool, "client": ["editor", "3"], "roots": ["/a b"] });
    assert_eq!(scene.observer.hear(), expected);
    scene.server.answer("tools/call", json!({}));
    assert_eq!(scene.client.hear(), response(1, json!({})));
}

#[test]
fn without_a_client_an_own_call_gets_a_connection_of_its_own() {
    // Answers each request with the number of lines that this process has read.
    let server = r#"n=0; while read -r line; do n=$((n + 1)); case $line in *'"id"'*)
        echo "${line%%,\"method\"*},\"result\":{\"line\":$n}}";; esac; done"#;
    let folder = TempDir::new().unwrap();
    let mut relay = relay(folder.path(), server).env("RELAY_CALL_AT_START", "undo").spawn().unwrap();
    assert_eq!(End::new(None, relay.stderr.take().unwrap()).hear()["own"], json!({ "line": 4 }));
    let mut client = End::new(Some(Box::new(relay.stdin.take().unwrap())), relay.stdout.take().unwrap());
    client.say(request(1, "initialize", json!({})));
    assert_eq!(client.hear(), response(1, json!({ "line": 1 })));
    client.hang_up();
    assert!(relay.wait().unwrap().success());
}
