//! Lists a pack's files without reading them.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};
use rayon::prelude::*;

use super::{BUILD_MARKER, ENTRY_FILE, LoadOptions, SPEC_FILE};
use crate::diagnostic::{Diagnostic, fault};
use crate::error::require_text;
use crate::files::{self, below, join, shown};
use crate::platform::{Entries, FileType, Identity, OpenFolder};
use crate::{limits, text};

const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
const PLUGIN_PARTS: [&str; 4] = ["agents", "commands", "hooks", ".mcp.json"];

pub struct Found {
    /// From the pack's root, through any links.
    pub path: String,
    pub real: Utf8PathBuf,
    pub identity: Identity,
    /// Whether a `!` line of the pack's ignore files names it.
    pub is_wanted: bool,
}

#[derive(Default)]
pub struct Contents {
    pub files: Vec<Found>,
    /// What cannot be installed. It matters only if the folder is.
    pub faults: Vec<Diagnostic>,
}

pub struct SkillFolder {
    pub path: String,
    pub real: Utf8PathBuf,
    pub contents: Contents,
}

#[derive(Default)]
pub struct Listing {
    /// What no skill in `skills` has taken.
    pub rest: Contents,
    pub skills: Vec<SkillFolder>,
    /// A plugin's agents, commands and hooks.
    pub plugin_parts: Vec<String>,
    /// Files such as `skill.md`, which harnesses do not load.
    pub miscased: Vec<String>,
}

impl Listing {
    fn absorb(&mut self, other: Self) {
        self.rest.files.extend(other.rest.files);
        self.rest.faults.extend(other.rest.faults);
        self.skills.extend(other.skills);
        self.plugin_parts.extend(other.plugin_parts);
        self.miscased.extend(other.miscased);
    }
}

/// Lists each skill of a plain collection.
pub fn skills(root: &Utf8Path, options: &LoadOptions) -> Result<Listing> {
    Walk::run(root, options, true)
}

/// Lists every file of a folder.
pub fn everything(root: &Utf8Path, options: &LoadOptions) -> Result<Contents> {
    Ok(Walk::run(root, options, false)?.rest)
}

struct Walk<'a> {
    root: &'a Utf8Path,
    open_root: OpenFolder,
    /// The device whose folders may be listed from the cache.
    cached_device: Option<u64>,
    options: &'a LoadOptions<'a>,
    splits_skills: bool,
    seen: AtomicUsize,
}

struct Folder<'a> {
    parent: Option<&'a Folder<'a>>,
    path: String,
    real: String,
    ignore: Option<Gitignore>,
    /// Whether its files go into the output.
    is_installed: bool,
}

impl Folder<'_> {
    fn ancestors(&self) -> impl Iterator<Item = &Folder<'_>> {
        std::iter::successors(Some(self), |folder| folder.parent)
    }

    fn ignores(&self, path: &str, is_dir: bool) -> bool {
        self.rule(path, is_dir).is_some_and(|rule| !rule.is_whitelist())
    }

    /// The nearest line of an ignore file that matches a path.
    fn rule(&self, path: &str, is_dir: bool) -> Option<&Glob> {
        self.ancestors()
            .find_map(|folder| folder.ignore.as_ref()?.matched(below(&folder.path, path)?, is_dir).inner().copied())
    }
}

enum Child {
    File(Found),
    Folder { real: String },
    Skipped,
}

impl Walk<'_> {
    fn run(root: &Utf8Path, options: &LoadOptions, splits_skills: bool) -> Result<Listing> {
        let open_root =
            OpenFolder::open(None, root.as_str()).with_context(|| format!("cannot list {}", shown(root)))?;
        let cached_device = open_root.device_with_exact_folder_times();
        Walk { root, open_root, cached_device, options, splits_skills, seen: AtomicUsize::new(0) }.list(
            None,
            String::new(),
            root.to_string(),
        )
    }

    /// The way to a resolved path in the pack from its open root.
    fn inside<'p>(&self, real: &'p str) -> &'p str {
        below(self.root.as_str(), real).map_or(real, |rest| if rest.is_empty() { "." } else { rest })
    }

    fn list(&self, parent: Option<&Folder>, path: String, real: String) -> Result<Listing> {
        let mut listing = Listing::default();
        let entries = self.read_folder(parent, &real)?;
        let is_installed = parent.map_or(!self.splits_skills, |parent| parent.is_installed);
        let mut folder = Folder { parent, path, real, ignore: None, is_installed };
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if folder.parent.is_some() && has(BUILD_MARKER) {
            return Ok(listing);
        }
        if folder.parent.is_none() && entries.iter().any(|(name, _)| name.eq_ignore_ascii_case(SPEC_FILE)) {
            files::is_present_as_named(&self.root.join(SPEC_FILE))?;
        }
        if IGNORE_FILES.into_iter().any(has) {
            folder.ignore = Some(self.read_ignore_files(&folder)?);
        }
        let is_skill = self.splits_skills && has(ENTRY_FILE) && !folder.ignores(&join(&folder.path, ENTRY_FILE), false);
        folder.is_installed |= is_skill;
        let is_plugin = !folder.is_installed && (folder.parent.is_none() || has(".claude-plugin"));

        let mut subfolders = Vec::new();
        for (name, kind) in entries {
            let path = join(&folder.path, &name.to_string_lossy());
            if is_plugin && PLUGIN_PARTS.iter().any(|part| name == *part) {
                listing.plugin_parts.push(path.clone());
            }
            if !folder.is_installed && is_misnamed_entry(&path) && !folder.ignores(&path, false) {
                listing.miscased.push(path.clone());
            }
            match self.child(&folder, name.to_str(), &path, kind) {
                Ok(Child::File(found)) => listing.rest.files.push(found),
                Ok(Child::Folder { real }) => subfolders.push((path, real)),
                Ok(Child::Skipped) => {}
                Err(error) => listing.rest.faults.push(unusable(&self.root.join(&path), &error)),
            }
        }

        let descend = |(path, real)| self.list(Some(&folder), path, real);
        let inners: Vec<_> = if subfolders.len() > 2 {
            subfolders.into_par_iter().map(descend).collect()
        } else {
            subfolders.into_iter().map(descend).collect()
        };
        for inner in inners {
            listing.absorb(inner?);
        }
        if is_skill {
            let contents = std::mem::take(&mut listing.rest);
            listing.skills.push(SkillFolder { path: folder.path, real: folder.real.into(), contents });
        }
        Ok(listing)
    }

    fn read_folder(&self, parent: Option<&Folder>, real: &str) -> Result<Entries> {
        if parent.is_some_and(|parent| parent.ancestors().count() > limits::FOLDER_DEPTH) {
            bail!("{} is deeper than the limit of {} folders", shown(real.into()), limits::FOLDER_DEPTH);
        }
        let list = || OpenFolder::open(Some(&self.open_root), self.inside(real))?.list(limits::PACK_FILES + 1);
        let entries = match self.open_root.identity(self.inside(real)) {
            Ok(identity) if Some(identity.device) == self.cached_device => self.options.cache.listing(&identity, list),
            _ => list(),
        };
        let entries = entries.with_context(|| format!("cannot list {}", shown(real.into())))?;
        if self.seen.fetch_add(entries.len(), Relaxed) + entries.len() > limits::PACK_FILES {
            bail!("{} holds more than the limit of {} files", shown(self.root), limits::PACK_FILES);
        }
        Ok(entries)
    }

    fn read_ignore_files(&self, folder: &Folder) -> Result<Gitignore> {
        let mut builder = GitignoreBuilder::new(".");
        for path in IGNORE_FILES.map(|name| Utf8PathBuf::from(join(&folder.real, name))) {
            // Like git: a linked ignore file is not followed, and a line that is no pattern matches nothing.
            if !path.is_symlink() {
                let bytes = files::read_optional(&path, limits::CONFIG_BYTES)?.unwrap_or_default();
                let separator = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
                for line in bytes.split(|byte| *byte == separator).filter(|line| !line.starts_with(b"#")) {
                    // git takes any bytes. Those that are not UTF-8 are most likely Latin-1.
                    let line = String::from_utf8(line.into())
                        .unwrap_or_else(|_| line.iter().copied().map(char::from).collect());
                    let line = text::without_bom(require_text(shown(&path), line.as_bytes())?);
                    let line = line.trim_end_matches('\r');
                    // The library reads braces as alternatives, and git does not.
                    let literal =
                        || line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
                    builder.add_line(None, &if path.ends_with(".gitignore") { literal() } else { line.into() }).ok();
                }
            }
        }
        Ok(builder.build()?)
    }

    fn child(&self, folder: &Folder, name: Option<&str>, path: &str, kind: FileType) -> io::Result<Child> {
        let rule = folder.rule(path, kind.is_dir());
        let is_unwanted = matches!(name, Some(".git" | ".g-stack" | BUILD_MARKER))
            || name.is_some_and(files::is_temporary)
            || rule.is_some_and(|rule| !rule.is_whitelist());
        let Some(name) = name.filter(|_| !is_unwanted) else {
            return if is_unwanted || !folder.is_installed {
                Ok(Child::Skipped)
            } else {
                Err(io::Error::other("its name is not UTF-8"))
            };
        };
        let real = join(&folder.real, name);
        let is_wanted = rule.is_some_and(|rule| rule.original().ends_with(name));
        if kind.is_symlink() {
            self.follow(folder, path, real.as_str().into(), is_wanted)
        } else if kind.is_dir() {
            Ok(self.folder(real))
        } else if folder.is_installed {
            let identity = self.open_root.identity(self.inside(&real))?;
            file(path, real.into(), identity, is_wanted)
        } else {
            Ok(Child::Skipped)
        }
    }

    fn folder(&self, real: String) -> Child {
        if (self.options.is_copy)(&real) { Child::Skipped } else { Child::Folder { real } }
    }

    fn follow(&self, folder: &Folder, path: &str, link: &Utf8Path, is_wanted: bool) -> io::Result<Child> {
        let refuse = |reason: String| Err(io::Error::other(reason));
        let (real, identity) = match link.canonicalize_utf8().and_then(|real| Ok((Identity::of(real.as_str())?, real)))
        {
            Ok((identity, real)) => (real, identity),
            Err(_) if !folder.is_installed => return Ok(Child::Skipped),
            Err(error) => return refuse(format!("it is a link that leads nowhere: {error}")),
        };
        let is_inside =
            below(self.root.as_str(), real.as_str()).is_some_and(|rest| !rest.split('/').any(|part| part == ".git"));
        let is_loop = || folder.ancestors().any(|above| below(real.as_str(), &above.real).is_some());
        let is_skill = || real.join(ENTRY_FILE).exists();
        if !is_inside && (folder.is_installed || is_skill()) {
            refuse(format!("it is a link that leaves the pack, to {real}"))
        } else if is_inside && identity.kind().is_dir() && !is_loop() {
            Ok(self.folder(real.into()))
        } else if !folder.is_installed || (identity.kind().is_dir() && is_skill()) {
            Ok(Child::Skipped)
        } else if identity.kind().is_dir() {
            refuse("it is a link to a folder that holds it".into())
        } else {
            file(path, real, identity, is_wanted)
        }
    }
}

/// Notepad adds `.txt` to the name that it is given.
fn is_misnamed_entry(path: &str) -> bool {
    files::split(path).1.trim_end_matches(".txt").eq_ignore_ascii_case(ENTRY_FILE)
}

fn file(path: &str, real: Utf8PathBuf, identity: Identity, is_wanted: bool) -> io::Result<Child> {
    if !identity.kind().is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(Child::File(Found { path: path.into(), real, identity, is_wanted }))
}

pub fn unusable(path: &Utf8Path, error: &io::Error) -> Diagnostic {
    Diagnostic::of_file(fault::UNUSABLE_FILE, shown(path), format!("cannot install {}: {error}", shown(path)))
        .help("replace it with a file inside the pack, or list it in the pack's .gitignore")
}

/// The path in the pack of the file that a fault is about.
pub fn path_of<'a>(fault: &'a Diagnostic, root: &str) -> &'a str {
    below(root, &fault.source.name).unwrap_or(&fault.source.name)
}
