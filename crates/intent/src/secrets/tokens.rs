//! Secrets that can be told by their shape alone.

/// A prefix, and the least number of characters that follow it.
const SHAPES: &[(&str, usize)] = &[
    ("sk-", 20),
    ("sk_live_", 10),
    ("sk_test_", 10),
    ("rk_live_", 10),
    ("rk_test_", 10),
    ("whsec_", 16),
    ("ghp_", 20),
    ("gho_", 20),
    ("ghu_", 20),
    ("ghs_", 20),
    ("ghr_", 20),
    ("github_pat_", 20),
    ("glpat-", 16),
    ("xoxb-", 10),
    ("xoxp-", 10),
    ("xoxa-", 10),
    ("xoxs-", 10),
    ("xapp-", 10),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    ("ya29.", 20),
    ("GOCSPX-", 20),
    ("npm_", 30),
    ("pypi-", 40),
    ("hf_", 30),
    ("sbp_", 30),
    ("sb_secret_", 16),
    ("SG.", 40),
    ("dop_v1_", 40),
    ("shpat_", 30),
    ("lin_api_", 30),
    ("ntn_", 30),
    ("gsk_", 30),
    ("xai-", 30),
    ("dckr_pat_", 20),
    ("hvs.", 20),
    ("AGE-SECRET-KEY-", 40),
];

/// The length of the token that `word` starts with, if it does.
pub fn token_length(word: &str) -> Option<usize> {
    let run = |text: &str, dots: bool| {
        let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-' || dots && c == '.';
        text[..text.find(|c| !is_part(c)).unwrap_or(text.len())].trim_end_matches('.').len()
    };
    if word.starts_with("eyJ") {
        let length = run(word, true);
        return (length >= 30 && word[..length].matches('.').count() >= 2).then_some(length);
    }
    let (prefix, least) = SHAPES.iter().find(|(prefix, _)| word.starts_with(prefix))?;
    let body = &word[prefix.len()..];
    let body = &body[..run(body, prefix.ends_with('.'))];
    // Names such as `sk-learn-pipeline-example` have neither digits nor capitals.
    let is_random = body.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
        || !body.contains(['-', '_']);
    (body.len() >= *least && is_random).then_some(prefix.len() + body.len())
}
