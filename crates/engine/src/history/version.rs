//! One file's text, past or present, as an agent may see it.

use std::path::Path;

use backstep_intent::secrets::{is_secret_file, mask_line, redact};
use backstep_model::Node;

use crate::{Engine, Error, Result};

impl Engine {
    /// The text at `path` at a snapshot, or before an action or run, with its secrets hidden.
    pub fn old_text(&self, id: &str, path: &Path) -> Result<String> {
        let refuse = |why: &str| Err(Error::Refused(format!("{} {why}", path.display())));
        let found = self.versions(&self.moment(id)?, &[path.to_owned()])?;
        let node = match found.into_iter().find(|(at, _)| at == path).map(|(_, node)| node) {
            Some(node @ Node::File(_)) => node,
            Some(Node::Absent) => return refuse(&format!("did not exist at {id}")),
            Some(Node::Link(link)) => return refuse(&format!("was a link to {} at {id}", link.target)),
            Some(Node::Unknown) => return refuse(&format!("was not saved at {id}")),
            _ => return refuse(&format!("was not a file at {id}")),
        };
        match self.text_of(&node)? {
            Ok(text) if is_secret_file(path) => Ok(masked(&text)),
            // History keeps a key after someone has taken it out of the file.
            Ok(text) => Ok(redact(&text).into_owned()),
            Err(why) => {
                refuse(&format!("cannot be shown ({why}); `backstep restore {id} PATH` brings it back"))
            }
        }
    }
}

/// A file of secrets with its keys and without its values.
pub fn masked(text: &str) -> String {
    redact(&text.split_inclusive('\n').map(mask_line).collect::<String>()).into_owned()
}
