//! Loads a pack: a plain collection of skills, or a router pack.

mod fetch;
pub mod header;
pub mod markdown;
mod plain;
mod private;
pub mod remote;
mod router;
mod select;
mod source;
mod spec;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
pub use header::Header;
pub use plain::{Collection, Skill};
pub use router::{Part, RouterPack};
pub use select::Selection;
pub use source::{BUILT_IN, PackSource};
pub use spec::{PackSpec, RuleSetting, SPEC_FILE};

use crate::config::read_toml;
use crate::diagnostic::Diagnostic;
use crate::error::hinted;
use crate::files::{self, Blob, Boundary, FileCache, HeaderFacts};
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
    /// A skill has to pass each of these.
    pub selections: &'a [&'a Selection],
    /// Another name for a router.
    pub name: Option<&'a str>,
    /// The folder whose files join the built-in pack.
    pub additions: Option<&'a Utf8Path>,
    /// Whether a folder, links resolved, is a skill that gstack installed.
    pub is_copy: &'a (dyn Fn(&str) -> bool + Sync),
    /// Whether it is a copy of what a repository has committed.
    pub is_fetched: bool,
}

impl<'a> LoadOptions<'a> {
    /// The whole pack, as it is.
    pub fn new(cache: &'a FileCache) -> Self {
        Self { cache, selections: &[], name: None, additions: None, is_copy: &|_| false, is_fetched: false }
    }
}

/// The cause of the error for a folder that holds no skill.
#[derive(Debug, thiserror::Error)]
#[error("{0} is no pack")]
pub struct NoSkill(String);

impl Pack {
    /// The user's `only` and `skip` patterns that match no skill.
    pub fn unmatched(&self) -> &[String] {
        if let Content::Plain(collection) = &self.content { &collection.unmatched } else { &[] }
    }

    /// `folder` has its links resolved. `None` is the built-in pack.
    pub fn load(folder: Option<&Utf8Path>, options: &LoadOptions) -> Result<Self> {
        let Some(root) = folder else { return router::load_built_in(options) };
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
        // The walk finds a miscased one, which spares listing a large folder twice.
        let path = Some(root.join(SPEC_FILE)).filter(|path| path.symlink_metadata().is_ok());
        let spec = path.map(|path| read_toml(&path, &Boundary::Project(root.into()))).transpose()?;
        let spec: PackSpec = spec.flatten().unwrap_or_default();
        if spec.router.is_some() { router::load_folder(root, spec, options) } else { plain::load(root, spec, options) }
    }
}

/// The folder with a `pack.toml` that is meant when a command runs in `folder`.
pub fn spec_folder(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    [folder.into(), folder.join("content")].into_iter().find(|folder| folder.join(SPEC_FILE).is_file())
}

/// Changes whenever a file of the pack in `folder` is saved, added or removed.
pub fn identities(folder: &Utf8Path) -> Option<BTreeMap<String, Identity>> {
    let contents = walk::everything(&folder.canonicalize_utf8().ok()?, &LoadOptions::new(&FileCache::empty())).ok()?;
    Some(contents.files.into_iter().map(|found| (found.path, found.identity)).collect())
}

/// Whether the Agent Skills standard allows `name` for a skill.
pub fn is_valid_name(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    name.len() <= 64 && name.split('-').all(is_word)
}

/// Hashes a file, or recalls its hash. For an entry file it also gives the facts of its header, if that is readable.
fn load_file(
    found: walk::Found,
    cache: &FileCache,
    is_entry: bool,
) -> Result<(Arc<Blob>, Option<HeaderFacts>), Diagnostic> {
    let read_header: fn(&[u8]) -> _ = |bytes| Some(Header::parse("", bytes).ok()?.facts());
    let (facts, bytes) = match cache.get(&found.identity).filter(|facts| !is_entry || facts.header.is_some()) {
        Some(facts) => (facts.clone(), None),
        None => cache
            .read(&found.real, &found.identity, is_entry.then_some(read_header))
            .map_err(|error| walk::unusable(&found.real, &error))?,
    };
    let at_origin = files::Content::AtOrigin(Some(found.identity).filter(|identity| cache.can_trust(identity)));
    let content = bytes.map_or(at_origin, |bytes| files::Content::InMemory(bytes.into()));
    let blob = Blob::on_disk(found.real, facts.hashes, found.identity.is_executable(), content);
    Ok((Arc::new(blob), facts.header.map(|header| *header)))
}
