//! A pack in a git repository: its address, and fetching it without running anything of it.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use crate::error::hinted;
use crate::files::{self, RelPath};
use crate::git::Git;
use crate::{limits, platform};

const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// Written `URL[//PATH][#REV]`.
#[derive(Clone, Debug)]
pub struct Remote {
    pub url: String,
    /// A branch, tag or commit. `None` is the default branch.
    pub rev: Option<String>,
    pub path: Option<RelPath>,
}

/// Two revisions of a pack are one pack.
impl PartialEq for Remote {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

pub struct Fetched {
    pub commit: String,
    /// git's hash of the pack's folder.
    pub tree: String,
}

impl Remote {
    /// `None` where `text` is no URL.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let is_like_scp = text
            .split('/')
            .next()
            .is_some_and(|first| first.split_once(':').is_some_and(|(host, _)| host.contains('@')));
        let start = match text.split_once("://") {
            Some((scheme, _)) if SCHEMES.contains(&&*scheme.to_lowercase()) => scheme.len() + 4,
            Some((scheme, _)) => {
                return Err(hinted(
                    format!("`{scheme}://` is no kind of URL that gstack fetches"),
                    format!("use one of {}", SCHEMES.join(", ")),
                ));
            }
            None if is_like_scp => 0,
            None => return Ok(None),
        };
        let (address, rev) = text.split_once('#').map_or((text, None), |(address, rev)| (address, Some(rev)));
        let split = address.get(start..).and_then(|rest| rest.find("//")).map(|at| start + at);
        let (url, path) = split.map_or((address, None), |at| (&address[..at], Some(&address[at + 2..])));
        ensure!(!url.starts_with('-') && !url.contains("::") || url.contains("://["), "`{url}` is no git URL");
        Self { url: url.into(), rev: None, path: None }.with(rev, path).map(Some)
    }

    pub fn with(mut self, rev: Option<&str>, path: Option<&str>) -> Result<Self> {
        if let Some(rev) = rev {
            let is_name = !rev.is_empty()
                && !rev.starts_with(['-', '+'])
                && !rev.contains(|c: char| c.is_whitespace() || ":*?[\\^~".contains(c));
            ensure!(is_name, "`{rev}` is no branch, tag or commit; a `#` in a URL's path is written %23");
            self.rev = Some(rev.into());
        }
        if let Some(path) =
            path.map(|path| path.trim_start_matches("./").trim_matches('/')).filter(|path| !["", "."].contains(path))
        {
            self.path = Some(path.to_owned().try_into()?);
        }
        Ok(self)
    }

    /// The URL without a password or token, as it may be stored and shown.
    pub fn public_url(&self) -> String {
        let Some((scheme, rest)) = self.url.split_once("://") else { return self.url.clone() };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let user =
            user.split(':').next().filter(|user| scheme == "ssh" && !user.is_empty()).map(|user| format!("{user}@"));
        format!("{}://{}{}{path}", scheme.to_lowercase(), user.unwrap_or_default(), host.to_lowercase())
    }

    pub fn id(&self) -> String {
        let url = self.public_url();
        let url = url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        self.path.as_ref().map_or_else(|| url.into(), |path| format!("{url}//{path}"))
    }

    /// Where in `cache` a tree of this pack lies. A skill at the pack's root may take its name from the folder.
    pub fn folder_in(&self, cache: &Utf8Path, tree: &str) -> Utf8PathBuf {
        let id = self.id();
        cache
            .join(tree)
            .join(id.rsplit(['/', ':']).next().filter(|name| !["", ".", ".."].contains(name)).unwrap_or("pack"))
    }

    /// Fetches `rev`, and leaves the pack's files in `cache`.
    pub fn fetch(&self, rev: &str, cache: &Utf8Path) -> Result<Fetched> {
        fs_err::create_dir_all(cache)?;
        let scratch = tempfile::Builder::new().prefix("fetch-").tempdir_in(cache)?;
        let scratch = <&Utf8Path>::try_from(scratch.path())?;
        let git = |arguments: &[&str]| {
            Git::new(scratch, arguments).env("GIT_ALLOW_PROTOCOL", &SCHEMES.join(":")).env("GIT_DIR", "repository")
        };
        let format =
            if is_object_id(rev) && rev.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        git(&["init", "--quiet", "--bare", "--template=", format]).bytes()?;
        let fetch = |arguments: &[&str]| {
            git(&[&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"], arguments].concat()).bytes()
        };
        // A server need not hand out a commit by its hash, and never does by a short one.
        let name = match fetch(&["--depth=1", "--", &self.url, rev]) {
            Ok(_) => "FETCH_HEAD",
            Err(_) => {
                fetch(&["--", &self.url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]).map(|_| rev)?
            }
        };
        let resolve = |name: String| git(&["rev-parse", "--quiet", "--verify", &name]).text();
        let commit = resolve(format!("{name}^{{commit}}"))
            .ok()
            .with_context(|| format!("it has no branch, tag or commit `{rev}`"))?;
        let path = self.path.as_deref().unwrap_or_default();
        let tree = resolve(format!("{commit}:{path}")).and_then(|object| resolve(format!("{object}^{{tree}}")));
        let tree = tree.ok().with_context(|| format!("it has no folder `{path}` at {commit}"))?;

        let folder = self.folder_in(cache, &tree);
        if !folder.exists() {
            extract(&git, &tree, &scratch.join("files"))?;
            fs_err::create_dir_all(cache.join(&tree))?;
            // Another run may have got there first, with the same files.
            fs_err::rename(scratch.join("files"), &folder)
                .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
        }
        Ok(Fetched { commit, tree })
    }
}

pub fn is_object_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Writes the blobs themselves. A checkout would apply the repository's filters and line-ending rules.
fn extract(git: &dyn Fn(&[&str]) -> Git, tree: &str, folder: &Utf8Path) -> Result<()> {
    let listing = git(&["ls-tree", "-r", "-z", tree]).text()?;
    let mut entries = Vec::new();
    for (about, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
        if let [mode, "blob", id] = about.split(' ').collect::<Vec<_>>()[..] {
            entries.push((mode, id, folder.join(&*RelPath::try_from(path.to_owned())?)));
        }
    }
    ensure!(entries.len() <= limits::PACK_FILES, "it holds more than the limit of {} files", limits::PACK_FILES);
    // Every folder is made before any link, so nothing is written through one.
    fs_err::create_dir_all(folder)?;
    entries.iter().try_for_each(|(.., path)| fs_err::create_dir_all(files::split(path.as_str()).0))?;

    let mut child = git(&["cat-file", "--batch"])
        .input(entries.iter().flat_map(|(_, id, _)| [id, "\n"]).collect::<String>())
        .start()?;
    let mut blobs = BufReader::new(child.stdout.take().context("git gave no output")?);
    for (mode, _, path) in entries {
        let mut about = String::new();
        blobs.read_line(&mut about)?;
        let Some(size) = about.trim().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok()) else {
            bail!("git could not read {path}")
        };
        // A file past the limit is cut just past it: that stops an install only if the file belongs to a skill.
        let mut bytes = Vec::new();
        blobs.by_ref().take(size.min(limits::FILE_BYTES + 1)).read_to_end(&mut bytes)?;
        std::io::copy(&mut blobs.by_ref().take(size + 1 - bytes.len() as u64), &mut std::io::sink())?;
        match mode {
            "120000" => platform::symlink(&String::from_utf8_lossy(&bytes), path.as_str()),
            _ => files::write_staged(path.as_str(), &bytes, mode == "100755").map(drop),
        }
        .with_context(|| format!("cannot write {path}"))?;
    }
    ensure!(child.wait()?.success(), "git could not read the pack's files");
    Ok(())
}
