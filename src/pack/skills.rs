//! Reads the skills of a plain collection.

use std::sync::Arc;

use camino::Utf8Path;

use super::walk::{Contents, Found, SkillFolder, threads_for};
use super::{ENTRY_FILE, Header, is_valid_name, load_entry_file, load_file};
use crate::diagnostic::{Diagnostic, fault};
use crate::files::{self, Blob, FileCache, HeaderFacts, below, shown};

#[derive(Clone)]
pub struct Skill {
    /// The name that it installs under.
    pub name: String,
    /// The name that its plugin knows it by, before any prefix or `rename`.
    pub own_name: String,
    /// An index into the pack's plugins.
    pub plugin: Option<usize>,
    /// Its folder in the pack.
    pub folder: String,
    /// `None` where the header is unreadable.
    pub header: Option<HeaderFacts>,
    /// Sorted by path from the skill's folder.
    pub files: Vec<(String, Arc<Blob>)>,
    /// The same skill as its repository has built it for single harnesses.
    pub builds: Vec<Skill>,
}

impl Skill {
    /// The build for a harness that loads these folders of a project, best first.
    pub fn build_for(&self, loaded_folders: &[&str]) -> &Self {
        let build_in = |folder: &&str| {
            std::iter::once(self).chain(&self.builds).find(|build| harness_folder(&build.folder) == Some(*folder))
        };
        if self.builds.is_empty() { self } else { loaded_folders.iter().find_map(build_in).unwrap_or(self) }
    }

    pub fn entry(&self) -> Option<&Arc<Blob>> {
        self.files.iter().find(|(file, _)| file == ENTRY_FILE).map(|(_, blob)| blob)
    }

    pub(super) fn has_the_files_of(&self, other: &Self) -> bool {
        let mut pairs = self.files.iter().zip(&other.files);
        self.files.len() == other.files.len() && pairs.all(|(a, b)| a.0 == b.0 && a.1.hashes.lf == b.1.hashes.lf)
    }
}

/// Where a skill's folder lies in a harness's folder of skills, that folder, such as `.cursor/skills`.
pub fn harness_folder(skill_folder: &str) -> Option<&str> {
    let parent = files::split(skill_folder).0;
    let harness = files::split(parent.strip_suffix("/skills")?).1;
    if harness.starts_with('.') { Some(&parent[parent.len() - harness.len() - "/skills".len()..]) } else { None }
}

/// A skill on its way into a collection.
pub struct Candidate {
    pub skill: Skill,
    /// The plugins that load it, innermost first.
    pub plugins: Vec<usize>,
    /// What has not been read of it yet.
    pub folder: SkillFolder,
    pub faults: Vec<Diagnostic>,
}

impl Candidate {
    /// Reads the entry file alone.
    pub fn new(root: &Utf8Path, mut folder: SkillFolder, cache: &FileCache) -> Self {
        let Contents { files, unusable, .. } = &mut folder.contents;
        let mut faults: Vec<_> = unusable.drain(..).map(|unusable| unusable.fault).collect();
        let mut skill = Skill {
            name: String::new(),
            own_name: String::new(),
            plugin: None,
            folder: folder.path.clone(),
            header: None,
            files: Vec::with_capacity(files.len()),
            builds: Vec::new(),
        };
        let entry = files.iter().position(|file| below(&folder.path, &file.path) == Some(ENTRY_FILE));
        match entry.map(|at| load_entry_file(files.swap_remove(at), cache)) {
            Some(Ok((blob, header))) => {
                skill.files.push((ENTRY_FILE.into(), blob));
                if header.is_none() {
                    faults.extend(read_header(root, &skill).err());
                }
                skill.header = header;
            }
            Some(Err(fault)) => faults.push(fault),
            None => {}
        }
        let claimed =
            skill.header.as_ref().and_then(|header| header.name.as_deref()).filter(|name| is_valid_name(name));
        skill.name = claimed.or(folder.real.file_name()).unwrap_or("skill").into();
        skill.own_name = skill.name.clone();
        Self { skill, plugins: Vec::new(), folder, faults }
    }

    pub fn read_rest(&mut self, cache: &FileCache) {
        let files = std::mem::take(&mut self.folder.contents.files);
        let read = |found: Found| {
            let path = below(&self.skill.folder, &found.path).unwrap_or(&found.path).to_owned();
            Ok((path, load_file(found, cache)?))
        };
        for file in threads_for(&files).map(files, read) {
            match file {
                Ok(file) => self.skill.files.push(file),
                Err(fault) => self.faults.push(fault),
            }
        }
        self.skill.files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    }

    /// Whether the way to it leads through a link.
    pub fn is_linked(&self, root: &Utf8Path) -> bool {
        self.folder.real.below(root) != Some(&self.folder.path)
    }
}

/// Whether a file such as `skill.md` lies where a skill would, or has a header that names its folder. Others are about skills.
pub fn is_meant_for_an_entry(root: &Utf8Path, path: &str) -> bool {
    let (above, folder) = files::split(files::split(path).0);
    let bytes = files::read_bounded(&root.join(path), crate::limits::PAGE_BYTES).unwrap_or_default();
    let name = Header::parse(path, &bytes).unwrap_or_default().facts().name;
    files::split(above).1 == "skills" || name.is_some_and(|name| folder.is_empty() || name == folder)
}

pub fn read_header(root: &Utf8Path, skill: &Skill) -> Result<Header, Diagnostic> {
    let Some(entry) = skill.entry() else { return Ok(Header::default()) };
    header_of(&root.join(&skill.folder).join(ENTRY_FILE), entry)
}

/// The header of the Markdown file at `path`.
pub fn header_of(path: &Utf8Path, blob: &Blob) -> Result<Header, Diagnostic> {
    let bytes =
        blob.bytes().map_err(|error| Diagnostic::of_file(fault::UNUSABLE_FILE, shown(path), format!("{error:#}")))?;
    Header::parse(shown(path), &bytes)
}
