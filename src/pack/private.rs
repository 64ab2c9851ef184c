//! Keeps private files out of a copy. From a folder on this machine, a file that git ignores or that is named like a
//! secret is left out, unless git tracks it or a `!` line of the pack's ignore files names it.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};

use super::Origin;
use crate::error::require_text;
use crate::files::{self, below, join, shown};
use crate::git::{self, Git};
use crate::secrets::names::{is_secret_file, is_secret_folder};
use crate::{limits, text};

const GIT_FILE: &str = ".gitignore";
/// What this file lists is no part of the pack, whatever git thinks of it.
const OWN_FILE: &str = ".ignore";
/// A rule that ignores this name ignores everything in its folder.
const ANY_NAME: &str = "gstack-any-other-name";
/// How many ignored files a note names.
const NAMED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    /// The pack's `.ignore` lists it.
    Unlisted,
    IgnoredByGit,
    LooksSecret,
    DeadLink,
    /// A fetch brings neither of these.
    Submodule,
    InLfs,
}

/// A file or folder of a pack, to be judged.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// From the pack's root.
    pub path: &'a str,
    /// Where it lies on disk.
    pub real: &'a str,
    pub is_folder: bool,
    /// Whether it is a skill or lies in one. The rules of the repository around the pack count only there.
    pub is_installed: bool,
}

/// The rules that hold in one folder of a pack.
pub struct Rules {
    parent: Option<Arc<Rules>>,
    /// From the pack's root.
    folder: String,
    own: Option<Gitignore>,
    origin: Origin,
    repository: Option<Arc<Repository>>,
    /// Whether git ignores the folder, which is entered only for the tracked files in it.
    is_ignored: bool,
}

impl Rules {
    /// Those of the repository around a pack, before any of its own.
    pub fn around(root: &Utf8Path, origin: Origin) -> Result<Self> {
        let mut repository = None;
        if origin == Origin::Folder
            && let Some(top) = git::root_of(root)
        {
            repository = Some(Arc::new(Repository::open(top, root)?));
        }
        Ok(Self { parent: None, folder: String::new(), own: None, origin, repository, is_ignored: false })
    }

    /// Those of a folder below. `has` says whether it holds an entry of some name.
    pub fn enter(self: &Arc<Self>, folder: Entry, has: impl Fn(&str) -> bool) -> Result<Self> {
        let real = Utf8Path::new(folder.real);
        let mut repository = self.repository.clone();
        if self.origin == Origin::Folder && self.parent.is_some() && has(".git") && git::git_folder(real).is_some() {
            repository = Some(Arc::new(Repository::open(real, real)?));
        }
        // What a repository has committed ships, whatever its .gitignore says.
        let names: &[&str] = if self.origin == Origin::Folder { &[GIT_FILE, OWN_FILE] } else { &[OWN_FILE] };
        let present: Vec<_> = names.iter().filter(|name| has(name)).map(|name| real.join(name)).collect();
        let own = if present.is_empty() { None } else { Some(matcher(&read_lines(&present, "")?)?) };
        let is_ignored = self.parent.is_some() && self.by_rules(folder) == Some(Exclusion::IgnoredByGit);
        Ok(Self {
            parent: Some(self.clone()),
            folder: folder.path.into(),
            own,
            origin: self.origin,
            repository,
            is_ignored,
        })
    }

    /// Why an entry is left out, if it is.
    pub fn exclusion(&self, entry: Entry) -> Option<Exclusion> {
        let exclusion = self.by_rules(entry)?;
        let is_tracked = || self.repository.as_ref().is_some_and(|repository| repository.tracks(entry.real));
        (exclusion == Exclusion::Unlisted || !is_tracked()).then_some(exclusion)
    }

    fn by_rules(&self, entry: Entry) -> Option<Exclusion> {
        let name = files::split(entry.path).1;
        let own_rule = self.own_rule(entry);
        let is_in_own_file = |rule: &Glob| rule.from().is_some_and(|file| file.ends_with(OWN_FILE));
        match own_rule {
            Some(rule) if rule.is_whitelist() && rule.original().ends_with(name) => return None,
            Some(rule) if !rule.is_whitelist() && is_in_own_file(rule) => return Some(Exclusion::Unlisted),
            _ if self.origin == Origin::Fetched => return None,
            _ => {}
        }
        let looks_secret = if entry.is_folder { is_secret_folder(name) } else { is_secret_file(name) };
        if entry.is_installed && looks_secret {
            return Some(Exclusion::LooksSecret);
        }
        let is_ignored = match (own_rule, &self.repository) {
            (Some(rule), _) if !is_in_own_file(rule) => !rule.is_whitelist(),
            (_, Some(repository)) => entry.is_installed && repository.ignores(entry),
            _ => false,
        };
        (is_ignored || self.is_ignored).then_some(Exclusion::IgnoredByGit)
    }

    /// The nearest line of the pack's own ignore files that matches.
    fn own_rule(&self, entry: Entry) -> Option<&Glob> {
        let mut upwards = std::iter::successors(Some(self), |rules| rules.parent.as_deref());
        upwards.find_map(|rules| {
            rules.own.as_ref()?.matched(below(&rules.folder, entry.path)?, entry.is_folder).inner().copied()
        })
    }
}

struct Repository {
    /// The part of it that the pack is.
    pack: Utf8PathBuf,
    /// Its ignore files outside the pack, nearest first, each with the folder that its paths start at.
    rules: Vec<(Utf8PathBuf, Gitignore)>,
    tracked: OnceLock<BTreeSet<String>>,
}

impl Repository {
    fn open(top: &Utf8Path, pack: &Utf8Path) -> Result<Self> {
        let above = pack.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
        let mut files: Vec<_> = above.map(|folder| (folder, folder.join(GIT_FILE))).collect();
        files.extend(git::common_folder(top).map(|git| (top, git.join("info/exclude"))));
        let personal = ignore::gitignore::gitconfig_excludes_path().and_then(|path| Utf8PathBuf::try_from(path).ok());
        files.extend(personal.and_then(|path| files::resolve(&path).ok()).map(|path| (top, path)));

        let mut rules = Vec::new();
        for (folder, file) in files {
            let inside = below(folder.as_str(), pack.as_str()).unwrap_or_default();
            let any_file = join(inside, ANY_NAME);
            let mut lines = read_lines(&[file], inside)?;
            while !lines.is_empty() {
                let matcher = matcher(&lines)?;
                // A rule that takes the whole pack, such as `*` among dotfiles, says nothing of any one file.
                let ignore::Match::Ignore(rule) = matcher.matched(&any_file, true) else {
                    rules.push((folder.into(), matcher));
                    break;
                };
                let before = lines.len();
                lines.retain(|(_, line)| line.trim_end() != rule.original().trim_end());
                anyhow::ensure!(lines.len() < before, "cannot apply the ignore rule `{}`", rule.original());
            }
        }
        Ok(Self { pack: pack.into(), rules, tracked: OnceLock::new() })
    }

    fn ignores(&self, entry: Entry) -> bool {
        let mut matches = self.rules.iter().filter_map(|(folder, rules)| {
            rules.matched(below(folder.as_str(), entry.real)?, entry.is_folder).inner().copied()
        });
        entry.real != self.pack && matches.next().is_some_and(|rule| !rule.is_whitelist())
    }

    /// Whether git tracks the file, or one in the folder. Where git cannot be asked, it tracks nothing.
    fn tracks(&self, real: &str) -> bool {
        let tracked = self.tracked.get_or_init(|| {
            let listed = Git::new(&self.pack, &["ls-files", "-z"]).bytes().unwrap_or_default();
            String::from_utf8_lossy(&listed).split_terminator('\0').map(String::from).collect()
        });
        let Some(path) = below(self.pack.as_str(), real) else { return false };
        let inside = format!("{path}/");
        tracked.contains(path) || tracked.range(inside.clone()..).next().is_some_and(|file| file.starts_with(&inside))
    }
}

/// The patterns in some ignore files that may match below `folder`, each with its file. Like git, it follows no link and
/// takes any bytes in a comment.
fn read_lines(paths: &[Utf8PathBuf], folder: &str) -> Result<Vec<(Utf8PathBuf, String)>> {
    let mut lines = Vec::new();
    for path in paths.iter().filter(|path| !path.is_symlink()) {
        // Above a pack, gstack itself may have added a line for each installed skill.
        let limit = if folder.is_empty() { limits::CONFIG_BYTES } else { limits::SHARED_BYTES };
        let bytes = files::read_optional(path, limit)?.unwrap_or_default();
        let mut size = 0;
        for line in bytes.split(|byte| matches!(byte, b'\n' | b'\r')) {
            if line.is_empty() || line.starts_with(b"#") || leads_elsewhere(line, folder) {
                continue;
            }
            size += line.len() as u64;
            anyhow::ensure!(size <= limits::CONFIG_BYTES, "{} has more than the limit of 1 MiB of rules", shown(path));
            let mut line = text::without_bom(require_text(shown(path), line)?).to_owned();
            if !path.ends_with(OWN_FILE) {
                // The library reads braces as alternatives, and git does not.
                line = line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
            }
            lines.push((path.clone(), line));
        }
    }
    Ok(lines)
}

/// Whether a pattern starts at its file's folder, and leaves the way to `folder` before any wildcard.
fn leads_elsewhere(pattern: &[u8], folder: &str) -> bool {
    let Some(path) = pattern.strip_prefix(b"/") else { return false };
    let literal = path.iter().take_while(|byte| !b"*?[\\".contains(byte) && !byte.is_ascii_whitespace());
    literal.zip(folder.as_bytes()).any(|(one, other)| one != other)
}

fn matcher(lines: &[(Utf8PathBuf, String)]) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for (file, line) in lines {
        // As in git, a line that is no pattern matches nothing.
        builder.add_line(Some(file.into()), line).ok();
    }
    Ok(builder.build()?)
}

/// What to tell the user of the files that were left out.
pub fn notes(root: &Utf8Path, mut left_out: Vec<(Utf8PathBuf, Exclusion)>) -> Vec<String> {
    left_out.sort_by(|a, b| a.0.cmp(&b.0));
    left_out.dedup();
    let in_pack = |path: &Utf8Path| below(root.as_str(), path.as_str()).unwrap_or(path.as_str()).to_owned();
    let with = |wanted| left_out.iter().filter(move |(_, why)| *why == wanted).map(|(path, _)| shown(path));
    let mut notes: Vec<_> =
        with(Exclusion::LooksSecret).map(|path| format!("{path} is left out: it looks like a secret")).collect();
    match &Vec::from_iter(with(Exclusion::IgnoredByGit))[..] {
        [] => {}
        [one] => notes.push(format!("{one} is left out: git ignores it")),
        many => notes.push(format!("{} are left out: git ignores them", text::some_of(many, NAMED))),
    }
    if let Some(last) = notes.last_mut() {
        *last += ". To ship such a file, add it to git, or name it after a `!` in the pack's .gitignore";
    }
    let in_pack_with =
        |why| Vec::from_iter(left_out.iter().filter(|(_, reason)| *reason == why).map(|(path, _)| in_pack(path)));
    match &in_pack_with(Exclusion::DeadLink)[..] {
        [] => {}
        [one] => notes.push(format!("{one} is left out: it is a link that leads nowhere")),
        many => notes.push(format!("{} are left out: they are links that lead nowhere", text::some_of(many, NAMED))),
    }
    for (why, what) in [(Exclusion::Submodule, "submodules"), (Exclusion::InLfs, "files in Git LFS")] {
        let paths = in_pack_with(why);
        if !paths.is_empty() {
            let paths = text::some_of(&paths, NAMED);
            notes.push(format!(
                "{what} are left out: {paths}. To get them, clone the repository and install from that folder"
            ));
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_rule_that_cannot_match_in_the_folder_leads_elsewhere() {
        for (pattern, expected) in [
            ("/.claude/skills/a/", true),
            ("/kit/other/*.log", true),
            ("/kit/a/notes", false),
            ("/kit", false),
            ("/kit ", false),
            ("/k*/a/notes", false),
            ("/**/notes", false),
            ("/\\kit/a/notes", false),
            ("/[jk]it/a/notes", false),
            ("notes", false),
            ("!/other", false),
        ] {
            assert_eq!(super::leads_elsewhere(pattern.as_bytes(), "kit/a"), expected, "{pattern}");
        }
    }
}
