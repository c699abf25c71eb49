use serde_json::json;

use crate::scene::{Scene, cancel, notification, response, write};

#[test]
fn errors_questions_and_cancellations_are_told_apart() {
    let mut scene = Scene::new();
    scene.send_write(1, json!({}));
    scene.server.say(json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": 5, "message": "no" } }));
    assert!(scene.observer.hear()["after"].as_str().unwrap().starts_with("Error("));
    scene.send_write(2, json!({}));
    scene.server.say(response(2, json!({ "resultType": "input_required" })));
    assert_eq!(scene.observer.hear()["after"], "InputRequired");
    scene.send_write(3, json!({}));
    scene.client.say(cancel(3));
    assert_eq!(scene.server.hear(), cancel(3));
    assert_eq!(scene.observer.hear()["after"], "Unknown");
}

#[test]
fn a_task_ends_when_its_result_passes() {
    let mut scene = Scene::new();
    let (task, result) = (json!({ "taskId": "t" }), json!({ "content": [] }));
    scene.send_write(1, json!({}));
    scene.server.say(response(1, json!({ "task": task })));
    scene.client.hear();
    scene.pass("tasks/get", task.clone(), json!({ "status": "completed" }));
    scene.pass("tasks/result", task.clone(), result.clone());
    assert_eq!(scene.observer.hear()["after"], result);

    scene.send_write(2, json!({}));
    scene.server.say(response(2, json!({ "resultType": "task", "taskId": "t" })));
    scene.client.hear();
    scene.pass("tasks/get", task, json!({ "status": "working" }));
    let done = json!({ "taskId": "t", "status": "completed", "result": result });
    scene.server.say(notification("notifications/tasks", done));
    assert_eq!(scene.observer.hear()["after"], result);
}

#[test]
fn a_task_that_the_client_leaves_behind_is_unknown() {
    let mut scene = Scene::new();
    scene.send_write(1, json!({}));
    scene.server.say(response(1, json!({ "task": { "taskId": "t" } })));
    scene.client.hang_up();
    assert_eq!(scene.observer.hear()["after"], "Unknown");
}

#[test]
fn when_the_server_goes_a_sent_call_is_unknown_and_a_held_one_is_not_sent() {
    let mut scene = Scene::new();
    scene.send_write(1, json!({}));
    scene.client.say(write(2, json!({ "gate": "gate" })));
    scene.observer.hear();
    scene.server.hang_up();
    assert_eq!(scene.observer.hear()["after"], "Unknown");
    let may_have_run = || scene.client.hear()["error"]["message"].as_str().unwrap().contains("may have run");
    assert_eq!([may_have_run(), may_have_run()], [true, false]);
    scene.open_gate();
    assert_eq!(scene.observer.hear()["after"], "NotSent");
}
