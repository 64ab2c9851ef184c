//! The commands by which a harness's settings start a hook. A team commits them, so each has to work on every system.
//!
//! On Windows nearly every harness gives the command to PowerShell or cmd, which know no `sh`. There it starts only `node`,
//! and the bridge finds Git Bash.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::bridge::MODULE;
use super::launch::Launcher;
use super::shell::quote;
use crate::adapter::runnable::{Hooks, OnWindows, START_FOLDER};
use crate::config::Scope;
use crate::render::paths::split_drive;

/// The events at which a hook can stop a tool.
const GUARDS: [&str; 2] = ["PreToolUse", "PermissionRequest"];

/// What a hook's command starts, where `sh` runs that command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The hook's script, since the harness speaks to hooks as plugins expect.
    Script,
    /// The bridge, which translates for the script.
    Bridge,
    /// The bridge where `node` is on PATH, and the script elsewhere.
    BridgeOrScript,
}

/// The commands for one hook.
pub struct Command<'a> {
    pub launcher: &'a Launcher<'a>,
    pub spec: &'a Hooks,
    pub event: &'a str,
    /// The file name of the hook's script.
    pub script: &'a str,
    /// What the bridge is started with.
    pub arguments: &'a str,
}

impl Command<'_> {
    /// The keys of a handler that starts the hook, and gives it `seconds` to run.
    pub fn handler(&self, route: Route, seconds: Option<f64>) -> Map<String, Value> {
        let mut keys = Map::new();
        keys.insert("type".into(), "command".into());
        keys.insert(self.spec.name("command").into(), self.usual(route).into());
        if let OnWindows::PowershellKey(key) = &self.spec.on_windows {
            keys.insert(key.clone(), self.for_powershell().into());
        }
        if let Some(key) = &self.spec.fail_closed_key
            && self.is_a_guard()
        {
            keys.insert(key.clone(), true.into());
        }
        if let Some(seconds) = seconds {
            let timeout = if self.spec.counts_milliseconds { seconds * 1000.0 } else { seconds };
            // A JavaScript timer that is set for more than an `i32` holds goes off at once.
            keys.insert(self.spec.name("timeout").into(), (timeout.ceil() as i32).into());
        }
        keys
    }

    fn is_a_guard(&self) -> bool {
        GUARDS.contains(&self.event)
    }

    /// The exit code for a hook that cannot start. A guard's stops the tool. Any other hook's only reports the failure,
    /// since a stop hook would otherwise never let go.
    fn failure(&self) -> u8 {
        if self.is_a_guard() { 2 } else { 1 }
    }

    fn usual(&self, route: Route) -> String {
        let (node, failure) = (self.node_in_any_shell(), self.failure());
        match (&self.spec.on_windows, route) {
            (OnWindows::Sh | OnWindows::PowershellKey(_), _) | (_, Route::Script | Route::BridgeOrScript) => {
                format!("sh -c {}", quote(&self.for_sh(route)))
            }
            _ if self.spec.fail_closed_key.is_some() => node,
            (OnWindows::Cmd, _) => format!("{node} || exit {failure}"),
            // PowerShell has no `|| exit`. After a success `$true - $?` is 0 in both shells: `1 - 1` there, and `- 0` in `sh`.
            (OnWindows::Powershell, _) => format!("{node}; exit $(({failure}*!!($true-$?)))"),
        }
    }

    fn for_sh(&self, route: Route) -> String {
        let (arguments, failure) = (self.arguments, self.failure());
        let locate = |name| self.launcher.locate(name, self.spec.project_variable.as_deref());
        let bridge = format!("node {} {arguments} || exit {failure}", locate(MODULE));
        let script = format!(
            "set -- {}; [ -f \"$1\" ] || {{ echo \"$1 is missing\" >&2; exit {failure}; }}; exec sh \"$1\"",
            locate(self.script)
        );
        match route {
            Route::Script => script,
            Route::Bridge => bridge,
            Route::BridgeOrScript => format!("if command -v node >/dev/null; then {bridge}; else {script}; fi"),
        }
    }

    /// In a project, it looks upwards as [`Launcher::locate`] does.
    fn for_powershell(&self) -> String {
        let on_failure = format!("if (-not $?) {{ exit {} }}", self.failure());
        let scene = self.launcher.scene;
        if scene.adapter.package.is_some() || scene.setting.scope == Scope::User {
            return format!("{}; {on_failure}", self.node_in_any_shell());
        }
        let in_folder = |path: &str| format!("($folder + '/{}')", path.replace('\'', "''"));
        let lacks = |path: &str| format!("-not (Test-Path -LiteralPath {})", in_folder(path));
        let start_folder = format!("{}/{START_FOLDER}", self.launcher.root);
        format!(
            "$folder = $PWD.ProviderPath; while ($folder -and {} -and {}) {{ $folder = Split-Path $folder }}; \
             node {} {}; {on_failure}",
            lacks(&start_folder),
            lacks(".git"),
            in_folder(&self.launcher.path_from_root(MODULE)),
            self.arguments
        )
    }

    /// The words that start the bridge. In a project, they work only at its root.
    fn node_in_any_shell(&self) -> String {
        let module = match &self.launcher.scene.adapter.package {
            Some(package) => format!("\"{}/{}\"", package.folder_on_windows, self.launcher.path(MODULE)),
            None => without_quotes(&self.launcher.path_from_root(MODULE)),
        };
        format!("node {module} {}", self.arguments)
    }
}

/// The arguments that have `node` run the module at `path`. No kind of quote means the same in `sh`, PowerShell and cmd, so a
/// path that would need quotes is given as a URL. `-e 0` is then an empty program, and `hook` stands where its path would.
fn without_quotes(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_');
    if path.chars().all(|c| c.is_alphanumeric() || "/:.-_~".contains(c)) {
        return path.into();
    }
    let start = if path.starts_with('/') {
        "file:"
    } else if split_drive(path).is_some() {
        "file:/"
    } else {
        "./"
    };
    format!("--import {start}{} -e 0 hook", utf8_percent_encode(path, ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_would_need_quotes_becomes_a_url() {
        let cases = [
            (".own/g-stack/hooks.mjs", ".own/g-stack/hooks.mjs"),
            ("C:/Users/Zoë/RUNNER~1/hooks.mjs", "C:/Users/Zoë/RUNNER~1/hooks.mjs"),
            ("C:/Users/A B/hooks.mjs", "--import file:/C:/Users/A%20B/hooks.mjs -e 0 hook"),
            ("//server/a&b/hooks.mjs", "--import file://server/a%26b/hooks.mjs -e 0 hook"),
            ("/home/it's $x/hooks.mjs", "--import file:/home/it%27s%20%24x/hooks.mjs -e 0 hook"),
            ("my agent/hooks.mjs", "--import ./my%20agent/hooks.mjs -e 0 hook"),
        ];
        for (path, wanted) in cases {
            assert_eq!(without_quotes(path), wanted);
        }
    }
}
