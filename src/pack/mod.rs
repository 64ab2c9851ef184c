//! Loads a pack: a plain collection of skills, or a router pack.

mod about;
mod copies;
mod definition;
mod extract;
mod fetch;
pub mod header;
mod hunks;
mod item;
pub mod markdown;
mod names;
mod offers;
mod patches;
mod plain;
mod plugins;
mod private;
mod recorded;
mod releases;
pub mod remote;
mod router;
mod select;
mod skills;
mod source;
mod spec;
mod transfer;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use about::{About, LICENSE_FILES};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
pub use copies::{CopiedEntry, Copies};
pub use definition::{Definition, Definitions, SkillFiles, Substance, ignored_by_git, read_skill_files};
pub use fetch::NoSuchRevision;
pub use header::Header;
pub use item::{Body, Hook, Item, Kind, Plugin};
pub use names::{Alias, file_safe};
pub use offers::{Need, Offer};
pub use patches::{Misfit, PatchConflict, Patched, Patches};
pub use plain::Collection;
pub use plugins::split_globs;
pub use recorded::Recorded;
pub use releases::Newer;
pub use router::{Part, RouterPack, built_in_text, load_built_in};
pub use select::{Globs, Selection};
pub use skills::Skill;
pub use source::{BUILT_IN, PackSource, folder_name, shown_id};
pub use spec::{PackSpec, RuleSetting, SPEC_FILE};
pub use transfer::{Transfer, for_each_remote};

use crate::diagnostic::Diagnostic;
use crate::error::hinted;
use crate::files::{self, Blob, FileCache, HeaderFacts, HeaderReader, Stamp};
use crate::platform::Identity;

pub const ENTRY_FILE: &str = "SKILL.md";
/// The folder in which `gstack build` keeps the manifest of its output.
pub const BUILD_MARKER: &str = ".g-stack-build";

pub struct Pack {
    pub content: Content,
    /// What stops a right install. The content is what could be read despite them.
    pub faults: Vec<Diagnostic>,
    /// What the user should hear about, such as parts that are left out.
    pub notes: Vec<String>,
    pub rules: BTreeMap<String, RuleSetting>,
    /// The only harnesses that it is for. Empty means all.
    pub harnesses: Vec<String>,
}

pub enum Content {
    Plain(Collection),
    Router(RouterPack),
}

pub struct LoadOptions<'a> {
    pub cache: &'a FileCache,
    /// A skill or item has to pass each of these.
    pub selections: &'a [&'a Selection],
    /// Another name for a router.
    pub name: Option<&'a str>,
    /// The folder whose files join the built-in pack.
    pub additions: Option<&'a Utf8Path>,
    /// New names for the items of a plain collection, by their old ones.
    pub rename: Option<&'a BTreeMap<String, String>>,
    pub copies: Arc<Copies>,
    pub origin: Origin,
}

/// Where a pack's files come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A folder on this machine, which may hold private files too.
    Folder,
    /// A copy of what a repository has committed.
    Fetched,
}

impl Origin {
    pub fn of(source: &PackSource) -> Self {
        if let PackSource::Git(_) = source { Self::Fetched } else { Self::Folder }
    }
}

impl<'a> LoadOptions<'a> {
    /// The whole pack, as it is.
    pub fn new(cache: &'a FileCache) -> Self {
        Self {
            cache,
            selections: &[],
            name: None,
            additions: None,
            rename: None,
            copies: Arc::default(),
            origin: Origin::Folder,
        }
    }
}

/// The cause of the error for a folder that holds no skill.
#[derive(Debug, thiserror::Error)]
#[error("{folder} is no pack")]
pub struct NoSkill {
    folder: String,
    /// Whether it has a file that was meant for a skill's, such as `skill.md`.
    pub has_misnamed: bool,
}

impl Pack {
    /// The user's `only` and `skip` patterns that match no skill. `None` for a router pack, which has none to choose from.
    pub fn unmatched(&self) -> Option<&[String]> {
        if let Content::Plain(collection) = &self.content { Some(&collection.unmatched) } else { None }
    }

    /// `folder` has its links resolved. `None` is the built-in pack.
    pub fn load(folder: Option<&Utf8Path>, options: &LoadOptions) -> Result<Self> {
        let Some(root) = folder else { return load_built_in(options, &Patched::default()) };
        if !root.is_dir() {
            return Err(hinted(
                format!("the pack {} is not a folder", files::shown(root)),
                if root.as_str().contains('\\') {
                    "write the path with `/`, not with a backslash"
                } else {
                    "a pack is a folder that holds skills, a git URL, or `g`"
                },
            ));
        }
        let spec = PackSpec::read(root)?;
        if spec.router.is_some() { router::load_folder(root, spec, options) } else { plain::load(root, spec, options) }
    }
}

/// The folder with a `pack.toml` that is meant when a command runs in `folder`.
pub fn spec_folder(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    [folder.into(), folder.join("content")].into_iter().find(|folder| folder.join(SPEC_FILE).is_file())
}

/// Whether `folder` is a plugin or a marketplace.
pub fn has_manifest(folder: &Utf8Path) -> bool {
    plugins::MANIFEST_FOLDERS.iter().any(|name| folder.join(name).is_dir())
}

/// Changes whenever a file of the pack in `folder` is saved, added or removed.
pub fn identities(folder: &Utf8Path) -> Option<BTreeMap<String, Identity>> {
    let contents = walk::everything(&folder.canonicalize_utf8().ok()?, &LoadOptions::new(&FileCache::empty())).ok()?;
    Some(contents.files.into_iter().map(|found| (found.path, found.identity)).collect())
}

/// Whether a file among commands, subagents or rules describes their folder, and is none of them.
pub fn is_about_its_folder(name: &str) -> bool {
    ["README.md", "AGENTS.md", "CLAUDE.md"].iter().any(|about| about.eq_ignore_ascii_case(name))
}

/// Whether the Agent Skills standard allows `name` for a skill.
pub fn is_valid_name(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    name.len() <= 64 && name.split('-').all(is_word)
}

/// Hashes a file, or recalls its hash.
fn load_file(found: walk::Found, cache: &FileCache) -> Result<Arc<Blob>, Diagnostic> {
    Ok(load(found, cache, None)?.0)
}

/// The same for a skill's entry file, with the facts of its header if that is readable.
fn load_entry_file(found: walk::Found, cache: &FileCache) -> Result<(Arc<Blob>, Option<HeaderFacts>), Diagnostic> {
    load(found, cache, Some(|bytes| Some(Header::parse("", bytes).ok()?.facts())))
}

fn load(
    found: walk::Found,
    cache: &FileCache,
    read_header: Option<HeaderReader>,
) -> Result<(Arc<Blob>, Option<HeaderFacts>), Diagnostic> {
    if found.is_converted {
        return load_as_committed(found, read_header);
    }
    let (facts, bytes) = match cache.get(&found.identity) {
        Some(facts) if read_header.is_none() || facts.header.is_some() => (facts, None),
        _ => cache
            .read(&found.real, &found.identity, read_header)
            .map_err(|error| walk::unusable(&found.real, &error))?,
    };
    let content = match bytes {
        Some(bytes) => files::Content::InMemory(bytes.into()),
        None if cache.can_trust(&found.identity) => files::Content::Stamped(Stamp::of(&found.identity)),
        None => files::Content::AtOrigin,
    };
    let blob = Blob::on_disk(found.real, found.identity.size, &facts, found.mode, content);
    Ok((Arc::new(blob), facts.header))
}

/// Loads a file that git has checked out with CRLF as git has it, with LF.
fn load_as_committed(
    found: walk::Found,
    read_header: Option<HeaderReader>,
) -> Result<(Arc<Blob>, Option<HeaderFacts>), Diagnostic> {
    let read = files::read_bounded(&found.real, crate::limits::FILE_BYTES);
    let mut bytes = read.map_err(|error| walk::unusable(&found.real, &error))?;
    // git says of it that each carriage return is part of a line ending.
    bytes.retain(|byte| *byte != b'\r');
    let header = read_header.and_then(|read| read(&bytes));
    let mut blob = Blob::in_memory(bytes);
    (blob.mode, blob.origin) = (found.mode, Some(found.real));
    Ok((Arc::new(blob), header))
}
