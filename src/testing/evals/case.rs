//! A case, whichever format it was written in: a prompt, the project that it starts in, and its graders.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::graders::Grader;
use super::workspace;
use crate::files::{self, Digest};
use crate::render::Runs;
use crate::{limits, text};

/// Every case gets these, since no skill can be followed without them.
pub const READING_TOOLS: [&str; 4] = ["Read", "Grep", "Glob", "Skill"];
/// What a case gets whose format has no list of tools.
pub const WORKING_TOOLS: [&str; 4] = ["Write", "Edit", "Bash", "Agent"];

/// A case as it was found.
pub struct Found {
    pub name: String,
    /// The file or folder that it is written in.
    pub path: Utf8PathBuf,
    /// The plugin that it tests, in a pack of several.
    pub plugin: Option<String>,
    /// The error says why it cannot be run.
    pub case: Result<Case, String>,
}

pub struct Case {
    pub prompt: String,
    pub tags: Vec<String>,
    pub runs: u32,
    /// As Claude Code names it.
    pub model: Option<String>,
    pub max_turns: Option<u32>,
    pub timeout: Duration,
    /// As Claude Code names them.
    pub tools: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// The files to put into the project, by their paths there.
    pub files: BTreeMap<String, Utf8PathBuf>,
    /// A bash script that fills the project first.
    pub scaffold: Option<Utf8PathBuf>,
    pub graders: Vec<Grader>,
    /// Whether it only asks if a prompt sets a skill off.
    pub is_trigger: bool,
}

impl Case {
    /// One run, with no tools but for reading.
    pub fn new(prompt: String, graders: Vec<Grader>) -> Self {
        Self {
            prompt,
            tags: Vec::new(),
            runs: 1,
            model: None,
            max_turns: None,
            timeout: Duration::from_mins(5),
            tools: READING_TOOLS.map(String::from).into(),
            variables: Vec::new(),
            files: BTreeMap::new(),
            scaffold: None,
            graders,
            is_trigger: false,
        }
    }

    /// Adds the file at `path` in `folder`, or all that lie below it.
    pub fn add_files(&mut self, folder: &Utf8Path, path: &str) -> Result<()> {
        self.files.extend(workspace::files_at(folder, path)?);
        Ok(())
    }

    /// What needs the user's consent: its script, and files that a harness could take for settings, which name programs.
    pub fn code(&self, name: &str) -> Result<Option<Runs>> {
        let (mut shown, mut contents) = (Vec::new(), Vec::new());
        if let Some(script) = &self.scaffold {
            shown.push(format!("bash {}", files::shown(script)));
            contents.push(files::read_bounded(script, limits::FILE_BYTES)?);
        }
        for (path, source) in &self.files {
            if path.starts_with('.') || text::fold_path(path).starts_with("opencode.json") {
                shown.push(format!("whatever a harness finds to run in {path}"));
                contents.push(files::read_bounded(source, limits::FILE_BYTES)?);
            }
        }
        let digest = Digest::of_parts(contents.iter().map(Vec::as_slice));
        Ok(if shown.is_empty() { None } else { Some(Runs { plugin: format!("the case {name}"), shown, digest }) })
    }
}
