use serde_json::json;

use crate::scene::{Scene, cancel, read, request, response, write};

#[test]
fn calls_keep_their_order_behind_a_held_one_while_the_rest_flows() {
    let mut scene = Scene::new();
    for call in [write(1, json!({ "gate": "gate" })), read(2), write(3, json!({}))] {
        scene.client.say(call);
    }
    scene.assert_nothing_else_is_under_way();
    scene.open_gate();
    assert_eq!([(); 3].map(|()| scene.server.hear()["id"].clone()), [1, 2, 3]);
}

#[test]
fn a_read_does_not_wait_long_behind_a_held_call_and_a_write_does() {
    let mut scene = Scene::new();
    for call in [write(1, json!({ "gate": "gate" })), write(2, json!({})), read(3), read(4)] {
        scene.client.say(call);
    }
    assert_eq!([(); 2].map(|()| scene.server.hear()["id"].clone()), [3, 4]);
    scene.open_gate();
    assert_eq!([(); 2].map(|()| scene.server.hear()["id"].clone()), [1, 2]);
}

#[test]
fn a_response_waits_for_after_while_others_pass() {
    let mut scene = Scene::new();
    scene.send_write(1, json!({ "gateAfter": "gate" }));
    scene.server.say(response(1, json!({ "ok": true })));
    assert_eq!(scene.observer.hear()["after"], json!({ "ok": true }));
    scene.pass("tools/call", json!({ "name": "read" }), json!({}));
    scene.open_gate();
    assert_eq!(scene.client.hear()["id"], 1);
}

#[test]
fn a_call_cancelled_while_held_is_never_sent_and_holds_up_nothing() {
    let mut scene = Scene::new();
    for message in [write(1, json!({ "gate": "gate" })), read(2), cancel(1)] {
        scene.client.say(message);
    }
    assert_eq!(scene.server.hear()["id"], 2);
    scene.open_gate();
    scene.observer.hear();
    assert_eq!(scene.observer.hear()["after"], "NotSent");
    scene.assert_nothing_else_is_under_way();
}

#[test]
fn other_arguments_change_no_other_byte() {
    let mut scene = Scene::new();
    let call = |arguments| {
        let meta = r#""_meta":{"observe":{"arguments":{"b":2}}}"#;
        let params =
            format!(r#"{{"name":"write", "arguments":{arguments},"n":12345678901234567890123,{meta}}}"#);
        format!(r#"{{"id":1,"method":"tools/call","params":{params},"jsonrpc":"2.0"}}"#)
    };
    scene.client.say(call(r#"{"a":1}"#));
    assert_eq!(scene.server.hear_line(), call(r#"{"b":2}"#));
}

#[test]
fn a_batch_with_a_held_call_is_answered_as_a_batch() {
    let mut scene = Scene::new();
    scene.client.say(json!([write(1, json!({ "gate": "gate" })), request(2, "ping", json!({}))]));
    scene.server.answer("ping", json!({}));
    scene.open_gate();
    scene.server.answer("tools/call", json!({}));
    assert_eq!(scene.client.hear(), json!([response(2, json!({})), response(1, json!({}))]));
}

#[test]
fn a_server_may_batch_its_answers_in_its_own_way() {
    let mut scene = Scene::new();
    scene.client.say(read(1));
    scene.client.say(json!([write(2, json!({})), read(3)]));
    assert_eq!([(); 3].map(|()| scene.server.hear()["id"].clone()), [1, 2, 3]);
    scene.server.say(json!([response(1, json!({})), response(3, json!({}))]));
    assert_eq!(scene.client.hear(), json!([response(1, json!({}))]));
    scene.server.say(json!([response(2, json!({}))]));
    assert_eq!(scene.client.hear(), json!([response(3, json!({})), response(2, json!({}))]));
}

#[test]
fn a_panic_at_any_step_lets_the_call_run() {
    let mut scene = Scene::new();
    for step in ["wants", "before", "after"] {
        scene.client.say(write(1, json!({ "panic": step })));
        scene.server.answer("tools/call", json!({ "step": step }));
        assert_eq!(scene.client.hear()["result"]["step"], step);
    }
}

#[test]
fn a_held_call_completes_after_the_client_closes_its_end() {
    let mut scene = Scene::new();
    scene.client.say(write(1, json!({ "gate": "gate" })));
    scene.client.hang_up();
    scene.observer.hear();
    scene.open_gate();
    assert_eq!(scene.server.hear()["id"], 1);
    scene.server.say(request(0, "roots/list", json!({})));
    assert_eq!(scene.server.hear()["error"]["message"], "The client has disconnected");
    scene.server.say(response(1, json!({ "ok": true })));
    assert_eq!(scene.observer.hear()["after"], json!({ "ok": true }));
    assert_eq!([(); 2].map(|()| scene.client.hear()["id"].clone()), [0, 1]);
}
