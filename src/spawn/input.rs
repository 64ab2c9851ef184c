//! A subagent's prompt, and the places that its brief and attachments may be read from.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::private;
use super::role::Role;
use crate::adapter::Adapters;
use crate::config::{Places, Scope};
use crate::error::hinted;
use crate::install::{Ledger, Store};
use crate::stored::OnMarkers;
use crate::{files, limits, text};

#[derive(Clone)]
pub struct Attachment {
    pub name: String,
    pub text: String,
}

/// Reads the files that spawn is handed. Users pre-approve spawn, so it must not be a way to send any file to a model.
pub struct Inputs<'a>(pub &'a Places);

impl Inputs<'_> {
    /// A brief from a file, or from stdin for `-`.
    pub fn text(&self, path: &Utf8Path, limit: u64) -> Result<String> {
        files::read_text(&self.allowed(path)?, limit)
    }

    /// Logs hold stray bytes, so an attachment need not be valid UTF-8.
    pub fn attachment(&self, path: &Utf8Path) -> Result<Attachment> {
        let bytes = files::read_input(&self.allowed(path)?, limits::BRIEF_BYTES)?;
        if bytes.contains(&0) {
            return Err(hinted(format!("{path} is not text"), "attach text saved as UTF-8"));
        }
        Ok(Attachment { name: path.to_string(), text: String::from_utf8_lossy(&bytes).into() })
    }

    /// The file that `path` leads to, if it may be sent to a model.
    pub fn allowed(&self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        if path == files::STDIN {
            return Ok(path.into());
        }
        let real = path.canonicalize_utf8().with_context(|| format!("cannot read {path}"))?;
        let pipe = "if it is meant for the model, pipe it in with `--brief -` or `--attach -`";
        let folder = match self.open_folder_of(&real)? {
            Some(folder) => folder,
            None if self.is_installed(path, &real)? => return Ok(real),
            None => {
                return Err(hinted(
                    format!("{path} lies outside the project, the temporary folder and your g-stack settings"),
                    pipe,
                ));
            }
        };
        if private::is_private(&real, &folder) {
            return Err(hinted(
                format!("{path} is private: it is gstack's own state, or is named like a secret and is not in git"),
                pipe,
            ));
        }
        Ok(real)
    }

    /// The folder that holds `file`, among those that files may come from.
    fn open_folder_of(&self, file: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
        let Places { user, project, .. } = self.0;
        if let Some(state) = private::user_state(user)
            && file.starts_with(&state)
        {
            // Of all that is in the user's state folder, only a task's workspace is open.
            return Ok(crate::git::root_of(file).filter(|root| root.starts_with(&state)).map(Utf8Path::to_owned));
        }
        // On macOS the temporary folder is not /tmp, but models write to both.
        let mut folders = vec![project.base.clone(), std::env::temp_dir().try_into()?, "/tmp".into()];
        folders.extend(user.config.parent().map(Utf8Path::to_owned));
        for folder in folders.iter().filter_map(|folder| files::resolve(folder).ok()) {
            // The home folder is never opened up by lying in, or being, one of these.
            let opens_home = file.starts_with(&user.base) && user.base.starts_with(&folder);
            if file.starts_with(&folder) && !opens_home {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// Whether `path` lies in a skill folder that gstack installed for the user.
    fn is_installed(&self, path: &Utf8Path, real: &Utf8Path) -> Result<bool> {
        let holds = |folder: &Utf8Path| files::resolve(folder).is_ok_and(|folder| real.starts_with(folder));
        let adapters = Adapters::load(&self.0.user)?;
        let store = Store::of_scope(self.0, Scope::User, &adapters)?;
        let path = files::current_dir()?.join(path);
        for install in Ledger::read(&store, OnMarkers::JoinSides)?.installs() {
            for folder in install.skills.keys() {
                // Comparing names first spares resolving the folder of every skill.
                let is_named = path.iter().any(|part| part == files::split(folder).1);
                if is_named && holds(&store.root(install).join(folder)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// The role, then the brief, both unchanged, then the attachments.
pub fn prompt<'a>(role: &Role, brief: &str, attachments: impl IntoIterator<Item = &'a Attachment>) -> Result<String> {
    if text::without_bom(brief).trim().is_empty() {
        return Err(hinted("the brief is empty", "say what the subagent should find out"));
    }
    let mut prompt = format!("{}\n\n# Brief\n\n{brief}", role.text);
    for Attachment { name, text } in attachments {
        prompt += &format!("\n\n# Attachment {}\n\n{}", text::quoted(name), text::fenced(text));
    }
    limits::require("the brief with its role and attachments", prompt.len(), limits::BRIEF_BYTES)?;
    Ok(prompt)
}
