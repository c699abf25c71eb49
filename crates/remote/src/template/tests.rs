use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn rendered(template: Value) -> Result<Option<Value>, String> {
    let args = json!({ "id": 9007199254740993u64, "odd key": true, "text": "{{args.id}}", "none": null, "huge": 1e30,
        "tags": ["a", "b"], "set": { "x": 1 } });
    let result = json!({ "url": "https://host/issues/42", "id": null, "json": "{\"n\":1}",
        "rows": [{ "name": "a", "in": [1] }, { "name": "c", "in": [2, 3] }], "fields": { "x": 5, "y": 6 } });
    names(&template)?;
    render(&template, &Scope::default().with("args", &args).with("result", &result))
}

#[test]
fn placeholders() {
    for (template, expected) in [
        (json!("{{args.id}}"), json!(9007199254740993u64)),
        (json!("#{{ args.id }} {{args.tags}}"), json!("#9007199254740993 [\"a\",\"b\"]")),
        (json!("{{args.text}}"), json!("{{args.id}}")),
        (json!("{{args['odd key']}}"), json!(true)),
        (json!("{{args.none}}"), json!(null)),
        (json!(["{{args.tags.0}}", "{{args.tags[-1]}}"]), json!(["a", "b"])),
        (json!("{{result.url | match: '(\\d{1,9})$' | number}}"), json!(42)),
        (json!("{{result.json | parse}}"), json!({ "n": 1 })),
        (json!("{{args.set | string}}"), json!("{\"x\":1}")),
        (json!("{{result.rows[*].name | only: args.tags}}"), json!(["a"])),
        (json!("{{result.fields | without: args.set}}"), json!({ "y": 6 })),
        (json!("{{result.rows[*].in | flatten | take: args.tags}}"), json!([1, 2])),
        (json!({ "a": "{{args.gone | optional}}", "b": "{{args.gone | default: []}}" }), json!({ "b": [] })),
        (json!({ "{{args.tags[0]}}": { "$when": { "args.id": 1 }, "$give": 1 }, "b": 2 }), json!({ "b": 2 })),
        (
            json!({ "$each": "{{result.rows}}", "$when": { "item.name": { "not": "a" } }, "$give": "{{item.in}}" }),
            json!([[2, 3]]),
        ),
        (
            json!({ "$each": "{{args.set}}", "$as": "f", "$key": "{{f.key}}", "$give": "{{result.fields[f.key]}}" }),
            json!({ "x": 5 }),
        ),
    ] {
        assert_eq!(rendered(template.clone()), Ok(Some(expected)), "{template}");
    }
}

#[test]
fn mistakes_and_missing_values_are_named() {
    for (template, expected) in [
        (json!("{{result.number}}"), "no value for {{result.number}}"),
        (json!("{{result.id}}"), "no value for {{result.id}}"),
        (json!("{{args.huge}}"), "too long"),
        (json!("{{args.id"), "`}}` is missing"),
        (json!("{{}}"), "expected a name"),
        (json!("{{args.id | upper}}"), "no filter `upper`"),
        (json!("{{args.id | match: '('}}"), "no regular expression"),
        (json!(format!("{{{{{}}}}}", "args[".repeat(5000))), "nested"),
        (json!({ "$each": "{{args.id}}", "$give": 1 }), "not a list"),
        (json!({ "$each": "{{args.tags}}" }), "$give"),
        (json!({ "$when": { "args.id": { "is": 1 } }, "$give": 1 }), "no test `is`"),
    ] {
        let message = rendered(template).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

const PIECES: &str = "{{~}}~args~result~.id~.tags~.rows~.url~.huge~.json~.~[~]~*~-1~0~99999999999999999999~'~\"~ ~ | ~:~,~(~)~\\~é~\
    match: ~parse~number~string~default: ~'(a*)*'~==~!~??";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn fuzz_a_placeholder_gives_a_value_or_a_reason(
        pieces in prop::collection::vec(prop::sample::select(PIECES.split('~').collect::<Vec<_>>()), 0..10),
        start in prop::sample::select(&["", "args.tags", "result.rows", "result.url | "][..]),
    ) {
        if let Err(reason) = rendered(json!(format!("{{{{{start}{}}}}}", pieces.concat()))) {
            prop_assert!(!reason.is_empty());
        }
    }
}
