//! `rm -rf "$BUILD/"*` where nothing has set `BUILD`, which wipes the drive.

use super::Hazard;
use super::analysis::Analysis;
use super::state::State;
use super::text;

impl Analysis<'_> {
    /// For a delete whose place cannot be worked out.
    pub fn note_unset_folder(&mut self, state: &State) {
        // What was not understood may have set the variable.
        if self.footprint.is_opaque {
            return;
        }
        let words = Vec::from_iter(self.command.split_whitespace().map(String::from));
        let sentence = words.iter().find_map(|word| self.wipes_if_unset(word, state));
        if let Some(sentence) =
            sentence.filter(|_| self.footprint.hazards.iter().all(|old| old.program != words))
        {
            self.footprint.hazards.push(Hazard { program: words, sentence, is_ruin: true });
        }
    }

    fn wipes_if_unset(&self, word: &str, state: &State) -> Option<String> {
        let word = word.replace(['"', '{', '}'], "");
        let path = word.trim_end_matches('*');
        let (name, what) = match path.strip_prefix("$HOME/").or(path.strip_prefix("~/")) {
            Some(inside) => (inside.trim_end_matches('/'), "the home folder"),
            None => (path.strip_suffix('/')?, "the whole drive"),
        };
        let name = name.strip_prefix('$').filter(|name| text::is_identifier(name.as_bytes()))?;
        let is_unset = name != "OLDPWD" && self.variable(name, state).is_none();
        is_unset.then(|| {
            format!("${name} seems not to be set, and then {word} is {what}, whose loss cannot be undone")
        })
    }
}
