//! A run that tries a pack. It is confined as a worker is, but loads what is installed in its own project.
//!
//! The user's own skills are kept out of it, since they may be another version of the same pack.

use camino::Utf8PathBuf;

pub struct Trial {
    pub writable: Vec<Utf8PathBuf>,
    /// The tools that it gets, as Claude Code names them. An entry such as `Bash(git *)` counts only there.
    pub tools: Vec<String>,
    /// The names of the MCP servers that are installed in the project.
    pub servers: Vec<String>,
    /// Whether hooks are installed there.
    pub has_hooks: bool,
    /// The command that gets the prompt as its arguments, where a prompt cannot name one.
    pub command: Option<String>,
    /// The most turns that the model gets. Only Claude Code can hold a run to that.
    pub max_turns: Option<u32>,
    pub variables: Vec<(String, String)>,
}

impl Trial {
    pub fn allows(&self, tool: &str) -> bool {
        self.tools.iter().any(|allowed| allowed == tool)
    }

    /// A backend's own names for the tools that are allowed. `names` pairs each usual name with one of its own.
    pub(super) fn own_tools<'a>(&self, names: &[(&str, &'a str)]) -> Vec<&'a str> {
        names.iter().filter(|(usual, _)| self.allows(usual)).map(|(_, own)| *own).collect()
    }
}
