//! What git records of a pack's files that a disk on Windows does not show: execute bits, links and line endings.
//!
//! With it a pack loads there as it does on Linux, and a team's manifest is the same from both. On other systems the
//! disk shows it all, and the record is empty.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::ENTRY_FILE;
use crate::files::{self, below, shown, split};
use crate::git::{self, Git};
use crate::platform::{self, Entries, FileType, HAS_MODES_AND_LINKS};
use crate::{limits, text};

/// Where a fetched pack keeps its record. No pack's files include this folder.
const FILE: &str = ".g-stack/recorded.json";
const EXECUTABLE: &str = "100755";
const LINK: &str = "120000";
/// The longest target of a link, and the most links in a row, as on Linux.
const TARGET_BYTES: u64 = 4096;
const LINKS_IN_A_ROW: usize = 40;

/// Each path is from the pack's root.
#[derive(Default, Serialize, Deserialize)]
pub struct Recorded {
    executable: BTreeSet<String>,
    /// The files that git stores with LF, and that have CRLF on disk.
    converted: BTreeSet<String>,
    /// What the disk lacks or shows as a plain file, by folder and name.
    unshown: BTreeMap<String, BTreeMap<String, Unshown>>,
    /// While a fetch makes the record: each path so far, by the spelling that all its letter cases share.
    #[serde(skip)]
    spellings: HashMap<String, String>,
}

#[derive(Serialize, Deserialize)]
enum Unshown {
    Link(String),
    /// A file or a folder that Windows cannot hold, and why.
    Refused(String),
}

/// Reading the record.
impl Recorded {
    pub fn of(root: &Utf8Path) -> Result<Self> {
        if HAS_MODES_AND_LINKS {
            return Ok(Self::default());
        }
        match files::read_optional(&root.join(FILE), limits::STORED_BYTES)? {
            Some(bytes) => Ok(serde_json::from_slice(&bytes)?),
            None => {
                Self::of_checkout(root).with_context(|| format!("cannot ask git about the files of {}", shown(root)))
            }
        }
    }

    fn of_checkout(root: &Utf8Path) -> Result<Self> {
        let mut recorded = Self::default();
        if !git::root_of(root).and_then(git::git_folder).is_some_and(|folder| folder.join("index").exists()) {
            return Ok(recorded);
        }
        // Each entry reads like `100644 HASH 0<tab>i/lf w/crlf attr/text<tab>PATH`.
        for entry in Git::new(root, &["ls-files", "--stage", "--eol", "-z"]).text()?.split('\0') {
            let [staged, endings, path] = entry.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
            let endings: Vec<_> = endings.split_whitespace().collect();
            // A file with `eol=crlf` has CRLF on Linux too.
            if endings.starts_with(&["i/lf", "w/crlf"]) && !endings.iter().any(|word| word.ends_with("eol=crlf")) {
                recorded.converted.insert(path.into());
            }
            if staged.starts_with(EXECUTABLE) {
                recorded.add_executable(path);
            }
            // Without the right to make a link, git writes a file that holds its target.
            if staged.starts_with(LINK)
                && root.join(path).symlink_metadata().is_ok_and(|about| about.is_file())
                && let Ok(target) = files::read_bounded(&root.join(path), TARGET_BYTES)
            {
                recorded.add_link(path, &target);
            }
        }
        recorded.add_untracked(root)?;
        Ok(recorded)
    }

    /// Adds the new files that git will store with LF, so that adding them to git changes nothing that is installed.
    fn add_untracked(&mut self, root: &Utf8Path) -> Result<()> {
        // git exits 1 where the key is not set.
        let setting = Git::new(root, &["config", "--type=bool-or-str", "core.autocrlf"]).text().unwrap_or_default();
        let converts_by_default = ["true", "input"].contains(&setting.trim());
        // Each entry reads like `i/ w/crlf attr/text=auto eol=lf<tab>PATH`.
        for entry in Git::new(root, &["ls-files", "--others", "--exclude-standard", "--eol", "-z"]).text()?.split('\0')
        {
            let Some((endings, path)) = entry.split_once('\t') else { continue };
            let is_converted = match endings.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "w/crlf", "attr/"] => converts_by_default,
                [_, "w/crlf", "attr/text" | "attr/text=auto"] | [_, "w/crlf", _, "eol=lf"] => true,
                _ => false,
            };
            if is_converted {
                self.converted.insert(path.into());
            }
        }
        Ok(())
    }

    pub fn is_executable(&self, path: &str) -> bool {
        self.executable.contains(path)
    }

    pub fn is_converted(&self, path: &str) -> bool {
        self.converted.contains(path)
    }

    /// Adds to a folder's entries those that the disk does not show, each as a link.
    pub fn complete(&self, folder: &str, entries: &mut Entries) {
        let Some(unshown) = self.unshown.get(folder) else { return };
        entries.retain(|(name, _)| !name.to_str().is_some_and(|name| unshown.contains_key(name)));
        entries.extend(unshown.keys().map(|name| (name.into(), FileType::Symlink)));
    }

    /// The target of the link at `path`, whether that is on disk or only recorded.
    pub fn target_of(&self, root: &Utf8Path, path: &Utf8Path) -> Option<String> {
        match self.unshown_at(root, path) {
            Some(Unshown::Link(target)) => Some(target.clone()),
            _ => path.read_link_utf8().ok().map(String::from),
        }
    }

    pub fn why_refused(&self, root: &Utf8Path, path: &Utf8Path) -> Option<&str> {
        if let Some(Unshown::Refused(reason)) = self.unshown_at(root, path) { Some(reason) } else { None }
    }

    /// What `path` leads to, through links on disk and recorded ones.
    pub fn follow(&self, root: &Utf8Path, path: &Utf8Path) -> io::Result<Utf8PathBuf> {
        let mut path = path.to_owned();
        for _ in 0..LINKS_IN_A_ROW {
            let on_the_way = path.ancestors().find_map(|above| Some((above, self.unshown_at(root, above)?)));
            let Some((link, unshown)) = on_the_way else { return path.canonicalize_utf8() };
            // Merely looking at a target such as `//server/share` would sign in to that server.
            let target = match unshown {
                Unshown::Link(target) if !target.starts_with('/') && !target.contains(['\\', ':']) => target,
                _ => break,
            };
            let (folder, _) = split(link.as_str());
            let rest = below(link.as_str(), path.as_str()).unwrap_or_default();
            path = std::path::absolute(files::join(&files::join(folder, target), rest))?
                .try_into()
                .map_err(io::Error::other)?;
        }
        Err(io::ErrorKind::NotFound.into())
    }

    fn unshown_at(&self, root: &Utf8Path, path: &Utf8Path) -> Option<&Unshown> {
        let (folder, name) = split(below(root.as_str(), path.as_str())?);
        self.unshown.get(folder)?.get(name)
    }
}

/// Making the record of a fetched pack.
impl Recorded {
    /// Whether this system can hold the file at `path`. One that it cannot stops only the skill that it belongs to.
    pub fn admit(&mut self, path: &str) -> Result<bool> {
        if !platform::IS_WINDOWS {
            return Ok(true);
        }
        for end in path.match_indices('/').map(|(at, _)| at).chain([path.len()]) {
            let (start, (folder, name)) = (&path[..end], split(&path[..end]));
            let first = self.spellings.entry(text::fold_path(start)).or_insert_with(|| start.into());
            let reason = match platform::why_windows_refuses(name) {
                Some(reason) => reason.into(),
                None if first != start => format!("it differs from `{first}` only in letter case"),
                None => continue,
            };
            if split(path).1 == ENTRY_FILE {
                bail!("Windows cannot hold `{start}`: {reason}");
            }
            self.unshown.entry(folder.into()).or_default().insert(name.into(), Unshown::Refused(reason));
            return Ok(false);
        }
        Ok(true)
    }

    /// Makes a link at `path` in the pack, or records one where this system may not allow that.
    pub fn make_link(&mut self, root: &Utf8Path, path: &str, target: &[u8]) -> io::Result<()> {
        if HAS_MODES_AND_LINKS {
            return platform::symlink(target, root.join(path).as_str());
        }
        self.add_link(path, target);
        Ok(())
    }

    fn add_link(&mut self, path: &str, target: &[u8]) {
        let ((folder, name), link) = (split(path), Unshown::Link(String::from_utf8_lossy(target).into()));
        self.unshown.entry(folder.into()).or_default().insert(name.into(), link);
    }

    pub fn add_executable(&mut self, path: &str) {
        self.executable.insert(path.into());
    }

    pub fn save(&self, root: &Utf8Path) -> Result<()> {
        if HAS_MODES_AND_LINKS { Ok(()) } else { files::publish(&root.join(FILE), &serde_json::to_vec(self)?) }
    }
}
