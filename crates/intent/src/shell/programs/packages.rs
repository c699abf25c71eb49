//! Scripts in `package.json`, as npm, pnpm, yarn and bun run them.

use std::path::Path;

use bstr::ByteSlice;

use super::Call;
use super::scripts::new_shell;
use crate::shell::analysis::Analysis;
use crate::shell::options::lists;
use crate::shell::state::State;

use crate::shell::text::{self, ANY, Text};

const INSTALLS: &str = "install i ci add remove rm uninstall un update up upgrade prune dedupe";

impl Analysis<'_> {
    pub(super) fn packages(&mut self, call: &Call) {
        let arguments = call.arguments();
        let state = self.option_roles(call, &arguments);
        self.open(&state);
        self.print_line(&[ANY]);
        let mut operands = &arguments.operands[..];
        let verb = operands.first().map_or(
            if call.name == "yarn" && call.words.is_empty() { "install".into() } else { "".into() },
            |verb| verb.to_str_lossy(),
        );
        let Some((folder, scripts)) = self.manifest(&state) else {
            return self.without_script(call, operands, &state);
        };
        let root = self.within(&text::from_os(folder), &state);
        let mut names: Vec<String> = Vec::new();
        if lists(INSTALLS, &verb) {
            self.unknown(call.words, &state);
            if arguments.has("-g --global") {
                return;
            }
            names.extend(["install", "prepare"].map(String::from));
            operands = &[];
        } else {
            if lists("run run-script", &verb) {
                operands = &operands[1..];
            }
            let name = operands.first().map_or("".into(), |name| name.to_str_lossy());
            let name = if name == "t" { "test".into() } else { name };
            if scripts.get(&*name).is_none() {
                return self.without_script(call, operands, &state);
            }
            names.push(name.into());
            operands = &operands[1..];
        }
        for name in names {
            for stage in ["pre", "", "post"] {
                let Some(script) = scripts[format!("{stage}{name}")].as_str() else { continue };
                let passed = if stage.is_empty() { operands } else { &[] };
                let source = if passed.is_empty() { script.into() } else { format!("{script} \"$@\"") };
                let inner = new_shell(&[&[b"sh".to_vec()], passed].concat(), &root);
                self.unless_running([source.as_bytes(), &root.cwd].concat(), |this| {
                    this.shell(source.as_bytes(), inner)
                });
            }
        }
    }

    /// All but npm fall back to a program, and bun to a file, of that name.
    fn without_script(&mut self, call: &Call, operands: &[Text], state: &State) {
        self.unknown(call.words, state);
        let Some(first) = operands.first().filter(|_| call.name != "npm") else { return };
        if call.name == "bun" && first.contains(&b'.') {
            if let Some(code) = self.contents(first, state) {
                self.code(&code, "bun", operands, state);
            }
        } else if lists("rimraf del del-cli prettier eslint node tsx firebase", &first.to_str_lossy()) {
            self.program(operands, state);
        }
    }

    /// The nearest package's folder and scripts.
    fn manifest(&self, state: &State) -> Option<(std::path::PathBuf, serde_json::Value)> {
        let cwd = self.locate(b".", state)?;
        let read = |folder: &Path| self.contents(&text::from_os(folder.join("package.json")), state);
        let (folder, manifest) = cwd.ancestors().find_map(|folder| Some((folder, read(folder)?)))?;
        let scripts = serde_json::from_slice::<serde_json::Value>(&manifest).ok()?.get("scripts")?.clone();
        Some((folder.to_owned(), scripts))
    }
}
