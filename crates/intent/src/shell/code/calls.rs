//! What library calls do to the paths that they are given.

use bstr::ByteSlice;

use crate::shell::options::lists;
use crate::shell::targets::Role::{self, Delete, Ignore, Mkdir, Move, Overwrite, Replace, Write};
use crate::shell::text::Text;

pub const RUNS_COMMAND: &str = "system popen Popen run call check_call check_output exec execSync execFile \
    execFileSync spawn spawnSync";

/// Owners whose methods take paths, where the method's name alone would be too common to tell.
const FILE_MODULES: &str = "os shutil fs fse fsp promises File FileUtils Dir Deno Bun IO";

/// The role of each argument, the last one repeating; `None` for a call that is not known.
pub fn roles(owner: &str, function: &str, arguments: &[Option<Text>]) -> Option<&'static [Role]> {
    let function = function.trim_end_matches("Sync");
    let on_files = owner.is_empty() || lists(FILE_MODULES, owner);
    Some(match function {
        "rmtree" | "remove_tree" | "unlink" | "rmdir" | "removedirs" | "rm" | "rm_r" | "rm_f" | "rm_rf"
        | "rimraf" | "emptyDir" | "remove_entry" => &[Delete],
        "remove" | "delete" if on_files => &[Delete],
        "rename" | "renames" | "mv" => &[Move, Replace, Ignore],
        "move" | "replace" if on_files => &[Move, Replace, Ignore],
        "copyfile" | "copyFile" | "copy2" | "copytree" | "cp" | "cp_r" => &[Ignore, Overwrite, Ignore],
        "copy" if on_files => &[Ignore, Overwrite, Ignore],
        "symlink" => &[Ignore, Replace, Ignore],
        "writeFile" | "writeTextFile" | "createWriteStream" | "outputFile" | "writeJson" | "truncate"
        | "write_text" | "write_bytes" | "file_put_contents" | "to_csv" | "to_json" | "to_parquet"
        | "savefig" => &[Overwrite, Ignore],
        "write" if on_files && !owner.is_empty() && owner != "os" => &[Overwrite, Ignore],
        "appendFile" | "touch" | "chmod" | "chown" | "utime" | "utimes" => &[Write, Ignore],
        "mkdir" | "makedirs" | "mkdir_p" | "make_path" | "ensureDir" => &[Mkdir, Ignore],
        "readFile" | "read_text" | "read_bytes" | "read_csv" | "readdir" | "listdir" | "exists"
        | "isfile" | "isdir" | "require" | "print" | "log" | "puts" | "startswith" | "startsWith"
        | "split" => &[Ignore],
        "open" => match arguments.get(1).and_then(Option::as_deref) {
            Some(mode) if mode.contains(&b'w') => &[Overwrite, Ignore],
            Some(mode) if mode.find_byteset("ax+").is_some() => &[Write, Ignore],
            None if arguments.len() > 1 => return None,
            _ => &[Ignore],
        },
        _ => return None,
    })
}
