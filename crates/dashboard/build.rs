//! Lists the files in `pages/` for `src/pages.rs`, so that a new one needs no line of Rust.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=pages");
    let mut names = Vec::new();
    list(Path::new("pages"), &mut names)?;
    names.sort();
    let entry = |name: &String| {
        format!("({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/pages\", {name:?}))),")
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("pages.rs");
    fs::write(out, format!("&[{}]", String::from_iter(names.iter().map(entry))))
}

fn list(folder: &Path, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            list(&path, names)?;
        } else {
            names.push(path.iter().skip(1).map(|part| format!("/{}", part.display())).collect());
        }
    }
    Ok(())
}
