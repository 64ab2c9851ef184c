//! A project's kept folder: what a person would miss, such as backups, the decision log and tasks.
//!
//! It lies in the user's state folder, where `git clean` does not reach and no repository can put anything. The project
//! holds only the folder's random name, so it can be moved.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Places, Site};
use crate::files::{self, Digest};
use crate::{git, limits};

/// The folder in the user's state that holds every project's kept folder.
const PROJECTS: &str = "projects";
/// The file in a kept folder that says where its project last was.
const LAST_PLACE: &str = "project";

impl Places {
    /// The project's kept folder, if it has one. This creates nothing.
    pub fn kept_folder(&self) -> Result<Option<Utf8PathBuf>> {
        for name in names_in(&self.project) {
            let folder = self.user.state(PROJECTS)?.join(&name);
            let Some(last_place) = last_place(&folder) else { continue };
            // A copy of a project carries the name too, but the folder stays with the original.
            let is_copy =
                last_place != self.project.base && names_in(&self.user.project_at(&last_place)).contains(&name);
            if !is_copy {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// The project's kept folder, which is created if it is missing.
    pub fn make_kept_folder(&self) -> Result<Utf8PathBuf> {
        let _one_at_a_time = self.user.lock("projects.lock")?;
        let folder = match self.kept_folder()? {
            Some(folder) => folder,
            None => new_folder(&self.user.make_state(PROJECTS)?, &self.project.base)?,
        };
        if last_place(&folder).as_ref() != Some(&self.project.base) {
            files::publish(&folder.join(LAST_PLACE), self.project.base.as_str().as_bytes())?;
        }
        let name = folder.file_name().unwrap_or_default();
        let file = match name_file_in_git(&self.project) {
            Some(file) => file,
            None => self.project.make_state("")?.join(NAME_FILE),
        };
        if read_name(&file).as_deref() != Some(name) {
            files::publish(&file, name.as_bytes())?;
        }
        Ok(folder)
    }

    /// The kept folders of other repositories that were at the project's path, as before a fresh clone.
    pub fn earlier_kept_folders(&self) -> Result<Vec<Utf8PathBuf>> {
        let own = self.kept_folder()?;
        let mut folders = Vec::from_iter(files::entries(&self.user.state(PROJECTS)?));
        folders
            .retain(|folder| Some(folder) != own.as_ref() && last_place(folder).as_ref() == Some(&self.project.base));
        Ok(folders)
    }
}

/// Where the project of a kept folder was when gstack last wrote for it.
pub fn last_place(kept_folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let bytes = files::read_bounded(&kept_folder.join(LAST_PLACE), limits::CONFIG_BYTES).ok()?;
    Some(String::from_utf8(bytes).ok()?.into())
}

fn new_folder(projects: &Utf8Path, root: &Utf8Path) -> Result<Utf8PathBuf> {
    let title: String = root.file_name().unwrap_or_default().chars().filter(is_name_character).take(40).collect();
    let folder = tempfile::Builder::new().prefix(&format!("{title}-")).rand_bytes(12).tempdir_in(projects)?;
    Ok(folder.keep().try_into()?)
}

/// The file in the project's state folder that names the kept folder, where there is no repository to hold it.
const NAME_FILE: &str = "kept";

/// The names of kept folders that a project carries. One that was no repository at first may carry two.
fn names_in(project: &Site) -> Vec<String> {
    let files = [name_file_in_git(project), project.state(NAME_FILE).ok()];
    files.iter().flatten().filter_map(|file| read_name(file)).collect()
}

/// One repository may hold several projects, so the file is named for the project's place in it.
pub fn name_file_in_git(project: &Site) -> Option<Utf8PathBuf> {
    let top = git::root_of(&project.base)?;
    let inside = project.base.strip_prefix(top).ok()?;
    Some(git::git_folder(top)?.join(format!("g-stack-{}", Digest::of(inside.as_str().as_bytes()).short())))
}

fn read_name(file: &Utf8Path) -> Option<String> {
    let name = String::from_utf8(files::read_bounded(file, 1 << 10).ok()?).ok()?;
    (!name.is_empty() && name.chars().all(|c| is_name_character(&c))).then_some(name)
}

fn is_name_character(c: &char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
}
