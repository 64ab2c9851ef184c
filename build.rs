//! Prepares what the program embeds.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // The embedding macro does not notice files that are added to these folders.
    for folder in ["content", "adapters", "templates", "src/board/page"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // The limits on nesting assume the 8 MiB of stack that Linux and macOS give the main thread. Windows gives one.
    let target = env::var("TARGET")?;
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    } else if target.contains("windows") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608");
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("adapters.json"), adapters_as_json()?)?;
    Ok(())
}

/// Each `adapter.toml`, by its harness. Every command reads them all, and JSON parses several times as fast as TOML.
fn adapters_as_json() -> Result<String, Box<dyn Error>> {
    let mut specs = BTreeMap::new();
    for entry in fs::read_dir("adapters")? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            let path = entry.path().join("adapter.toml");
            let text = fs::read_to_string(&path)?;
            let spec: toml::Table = text.parse().map_err(|error| format!("{}: {error}", path.display()))?;
            specs.insert(entry.file_name().to_string_lossy().into_owned(), spec);
        }
    }
    Ok(serde_json::to_string(&specs)?)
}
