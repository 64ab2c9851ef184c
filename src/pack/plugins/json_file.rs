//! Reads the JSON files of a plugin: manifests, MCP servers and hooks.

use anyhow::Result;
use serde_json::Value;

use crate::diagnostic::{Diagnostic, fault};
use crate::files::shown;
use crate::pack::load_file;
use crate::pack::walk::{self, Found, Tree};
use crate::{limits, text};

/// Whether a key is a remark or names a schema, as `$schema`, `//` and `_comment` do.
pub fn is_a_remark(key: &str) -> bool {
    key.starts_with(['$', '/', '_'])
}

/// The JSON object in the pack's file at `path`, or its fault. `None` where the pack has no such file.
pub fn read(tree: &Tree, path: &str) -> Result<Option<Result<Value, Diagnostic>>> {
    let mut contents = tree.below(path)?;
    if let Some(unusable) = contents.unusable.pop() {
        return Ok(Some(Err(unusable.fault)));
    }
    Ok(contents.files.into_iter().find(|file| file.path == path).map(|file| parse(tree, file)))
}

/// The JSON object in a file. A fault quotes none of the file, which may hold a secret.
pub fn parse(tree: &Tree, file: Found) -> Result<Value, Diagnostic> {
    let path = tree.root.join(&file.path);
    let invalid =
        |what: String| Diagnostic::of_file(fault::INVALID_CONFIG, shown(&path), format!("{} {what}", shown(&path)));
    if file.identity.size > limits::CONFIG_BYTES {
        return Err(invalid(format!("is larger than the limit of {}", limits::size(limits::CONFIG_BYTES))));
    }
    let real = file.real.clone();
    let blob = load_file(file, &tree.cache)?;
    let bytes = blob.bytes().map_err(|error| walk::unusable(&path, &std::io::Error::other(error)))?;
    let Ok(json) = text::decode(&bytes).map(text::without_bom) else {
        return Err(invalid("is not UTF-8 text".into()).help("save it with the encoding UTF-8"));
    };
    match serde_json::from_str(json) {
        Ok(mut object @ Value::Object(_)) => {
            tree.copies.remove_from(&real, &mut object);
            Ok(object)
        }
        Ok(_) => Err(invalid("is not a JSON object".into())),
        Err(_) if json.trim().is_empty() => Ok(Value::Object(Default::default())),
        Err(error) => {
            let fault = invalid(format!("is not valid JSON: {}", limits::naming_depth(&error)));
            Err(match json.lines().nth(error.line().saturating_sub(1)).and_then(text::lookalike) {
                Some(what) => fault.help(format!("that line has {what}")),
                None => fault,
            })
        }
    }
}
