//! A rules file with anything in any place is read without a panic, and a bad rule spoils no other.

use backstep_remote::Rules;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// The JSON pointers of `value` and all inside it.
fn places(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| places(item, format!("{at}/{index}"), found))
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, item)| places(item, format!("{at}/{key}"), found))
        }
        _ => {}
    }
    found.push(at);
}

proptest! {
    #![proptest_config(ProptestConfig {
        // Each case also reads all the built-in rules.
        cases: ProptestConfig::default().cases / 10,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn fuzz_rules(changes in prop::collection::vec(any::<(Index, Index)>(), 1..4), cut in any::<Index>()) {
        let example: Value = serde_json::from_str(include_str!("../../../examples/rules.json")).unwrap();
        let (mut rules, mut all) = (example["rules"].clone(), Vec::new());
        places(&rules, String::new(), &mut all);
        all.pop();
        let odd = [json!(null), json!(-1e300), json!(""), json!("{{"), json!("{{é[}}"), json!([]), json!({}), json!([[true]])];
        let parts: Vec<_> = all.iter().filter_map(|place| rules.pointer(place).cloned()).collect();
        let values = [&parts[..], &odd, &odd, &odd, &odd].concat();
        for (place, value) in changes {
            if let Some(place) = rules.pointer_mut(place.get::<String>(&all)) {
                *place = value.get(&values).clone();
            }
        }
        rules.as_array_mut().unwrap().push(json!({ "tool": "sound", "inverse": { "tool": "opposite" } }));
        let (text, file) = (json!({ "rules": rules }).to_string(), tempfile::NamedTempFile::new().unwrap());
        let load = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            Rules::load(&[file.path().into()])
        };
        prop_assert!(load(text.as_bytes()).mention("sound"));
        prop_assert!(!load(&text.as_bytes()[..1 + cut.index(text.len() - 1)]).problems.is_empty());
    }
}
