//! Lists the files under `policies/std`, so that the compiler embeds a new pack without a change to its code.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let packs = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../policies/std");
    println!("cargo::rerun-if-changed={}", packs.display());
    let mut files = Vec::new();
    collect(&packs, "", &mut files)?;
    files.sort();
    let mut table = String::new();
    for (name, path) in files {
        writeln!(table, "({name:?}, include_str!({path:?})),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("packs.rs"), format!("&[{table}]"))?)
}

fn collect(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, path) = (format!("{prefix}{}", entry.file_name().display()), entry.path());
        if path.is_dir() {
            collect(&path, &format!("{name}/"), files)?;
        } else if path.extension().is_some_and(|extension| extension == "aura" || extension == "json") {
            files.push((name, path));
        }
    }
    Ok(())
}
