//! Whether a harness is signed in, by the signs that its adapter lists.

use std::process::Command;
use std::time::Duration;

use camino::Utf8PathBuf;

use super::read;
use crate::adapter::Adapter;
use crate::adapter::setup::SignIn;
use crate::config::{Places, Scope};
use crate::spawn::process::{self, End, Watcher};

/// How long a harness gets to say whether it is signed in.
const PATIENCE: Duration = Duration::from_secs(20);

/// The harness itself is asked last, since that is slow.
pub fn is_shown(adapter: &Adapter, signs: &SignIn, places: &Places) -> bool {
    let is_a_sign = |name: &str| signs.variables.iter().any(|pattern| matches(pattern, name));
    let holds_a_sign =
        |(file, sign): (&String, &String)| read(&locate(file, adapter, places)).is_some_and(|text| text.contains(sign));
    places.environment.names().any(is_a_sign) || signs.files.iter().any(holds_a_sign) || says_so(adapter, signs, places)
}

/// A pattern is a variable's name, or `*` and the end of one.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_prefix('*') {
        Some(end) => name.ends_with(end),
        None => name == pattern,
    }
}

/// An adapter names a file from `~`, or else from the harness's own folder.
fn locate(file: &str, adapter: &Adapter, places: &Places) -> Utf8PathBuf {
    if let Some(rest) = file.strip_prefix("~/.local/share/")
        && let Ok(Some(moved)) = places.environment.folder("XDG_DATA_HOME")
    {
        return moved.join(rest);
    }
    match file.strip_prefix("~/") {
        Some(rest) => places.user.base.join(rest),
        None => adapter.root(places, Scope::User).unwrap_or_default().join(file),
    }
}

fn says_so(adapter: &Adapter, signs: &SignIn, places: &Places) -> bool {
    if signs.command.is_empty() {
        return false;
    }
    let Some(program) = adapter.programs.first().and_then(|name| places.environment.find_program(name)) else {
        return false;
    };
    // It runs in the home folder, so that no repository's settings take part.
    let mut command = Command::new(program);
    command.args(&signs.command).current_dir(&places.user.base);
    process::run(&command, b"", PATIENCE, &mut Unwatched).is_ok_and(|end| end == End::Exited(0))
}

/// Takes no notice of a program's output.
struct Unwatched;

impl Watcher for Unwatched {
    fn stdout(&mut self, _: &[u8]) {}

    fn stderr(&mut self, _: &[u8]) {}

    fn should_stop(&mut self) -> bool {
        false
    }
}
