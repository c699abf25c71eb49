//! `backstep man`: one page for every command, made from their `--help`.

use clap_mangen::Man;

use super::completions::public_commands;
use crate::{Exit, output};

const CLOSING: &str = r#".SH "EXIT STATUS"
.TP
0
Done.
.TP
1
Failed, or there was nothing to undo.
.TP
2
Wrong usage, or no terminal to ask at.
.TP
3
A conflict; nothing was changed.
.TP
4
Done in part; what was left is listed.
.SH FILES
.TP
\fI~/.backstep\fR
History and settings. \fBBACKSTEP_HOME\fR names another folder.
"#;

pub fn run() -> anyhow::Result<Exit> {
    output::raw(&page()?).map(|()| Exit::Done)
}

pub fn page() -> anyhow::Result<String> {
    let (mut all, mut page) = (public_commands(), Vec::new());
    all.build();
    let top = Man::new(all.clone());
    for section in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        section(&top, &mut page)?;
    }
    let mut page = String::from_utf8(page)? + ".SH COMMANDS\n";
    for command in all.get_subcommands() {
        add_command(command, &mut page)?;
    }
    Ok(page + CLOSING)
}

fn add_command(command: &clap::Command, page: &mut String) -> anyhow::Result<()> {
    let is_everywhere = |arg: &clap::Arg| arg.is_global_set() || arg.get_id() == "help";
    let own =
        Man::new(command.clone().mut_args(|arg| if is_everywhere(&arg) { arg.hide(true) } else { arg }));
    *page += &format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or(command.get_name()));
    for section in
        [Man::render_description_section, Man::render_synopsis_section, Man::render_options_section]
    {
        let mut text = Vec::new();
        section(&own, &mut text)?;
        for line in String::from_utf8(text)?.lines() {
            *page += if line.starts_with(".SH") { ".PP" } else { line };
            page.push('\n');
        }
    }
    command
        .get_subcommands()
        .filter(|inner| inner.get_name() != "help")
        .try_for_each(|inner| add_command(inner, page))
}
