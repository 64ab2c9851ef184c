//! A pack in a git repository, by its address.

use anyhow::{Result, ensure};

use crate::error::hinted;
use crate::files::RelPath;

pub(super) const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];
/// The length of the shortest hash that git shows.
const SHORT_HASH: usize = 7;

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

impl Remote {
    /// `None` where `text` is no URL.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some(remote) = Self::split(text)? else { return Ok(None) };
        // Manifests hold only the id, so it has to lead back here.
        let again = Self::split(&remote.id()).ok().flatten();
        ensure!(again.is_some_and(|again| again == remote), "`{}` names no repository", remote.public_url());
        Ok(Some(remote))
    }

    fn split(text: &str) -> Result<Option<Self>> {
        // The `//` before a path is looked for from here on. In `file:///`, the third slash is still the URL's.
        let start = match text.split_once("://") {
            Some((scheme, _)) if SCHEMES.contains(&&*scheme.to_lowercase()) => scheme.len() + ":///".len(),
            Some((scheme, _)) => {
                return Err(hinted(
                    format!("`{scheme}://` is no kind of URL that gstack fetches"),
                    format!("use one of {}", SCHEMES.join(", ")),
                ));
            }
            None if is_host_and_path(text) => 0,
            None => return Ok(None),
        };
        let (address, rev) = split_rev(text);
        let (url, path) = match address.get(start..).and_then(|rest| rest.find("//")) {
            Some(at) => (&address[..start + at], Some(&address[start + at + 2..])),
            None => (address, None),
        };
        // git would take these for an option, and for the name of a program to run. An IPv6 address has `::` too.
        let names_a_helper = url.contains("::") && !url.contains("://[");
        ensure!(!url.starts_with('-') && !names_a_helper, "`{url}` is no git URL");
        if let Some(page) = Self::of_web_page(url)? {
            // In a page's address, `#` starts an anchor.
            return page.with(None, path).map(Some);
        }
        Self { url: url.into(), rev: None, path: None }.with(rev, path).map(Some)
    }

    /// Reads the address that a browser shows for a folder or a file on GitHub or GitLab.
    fn of_web_page(address: &str) -> Result<Option<Self>> {
        let parts: Vec<_> = address.split('?').next().unwrap_or_default().trim_end_matches('/').split('/').collect();
        let (repository, page) = match parts[..] {
            ["https:", "", "github.com" | "www.github.com", _, _, ..] => parts.split_at(5),
            ["https:" | "http:", ..] if let Some(at) = parts.iter().position(|part| *part == "-") => {
                (&parts[..at], &parts[at + 1..])
            }
            _ => return Ok(None),
        };
        let (rev, folder) = match page {
            ["tree", rev, folder @ ..] | ["blob", rev, folder @ .., _] => (rev, folder.join("/")),
            [] if address.contains('?') => return Ok(Some(Self { url: repository.join("/"), rev: None, path: None })),
            _ => return Ok(None),
        };
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        let remote = Self { url: repository.join("/"), rev: None, path: None };
        remote.with(Some(&decoded(rev)), Some(&decoded(&folder))).map(Some)
    }

    /// Whether ssh fetches it, which asks its questions on the terminal whatever git is told.
    pub fn is_over_ssh(&self) -> bool {
        self.url.split_once("://").is_none_or(|(scheme, _)| scheme.eq_ignore_ascii_case("ssh"))
    }

    pub fn with(mut self, rev: Option<&str>, path: Option<&str>) -> Result<Self> {
        if let Some(rev) = rev {
            let is_name = !rev.is_empty()
                && !rev.starts_with(['-', '+'])
                && !rev.contains(|c: char| c.is_whitespace() || ":*?[\\^~".contains(c));
            ensure!(is_name, "`{rev}` is no branch, tag or commit; a `#` in a URL's path is written %23");
            self.rev = Some(rev.into());
        }
        let path = path.unwrap_or_default().trim_start_matches("./").trim_matches('/');
        if !path.is_empty() && path != "." {
            self.path = Some(path.to_owned().try_into()?);
        }
        Ok(self)
    }

    /// The URL without a password or token, as it may be stored and shown.
    pub fn public_url(&self) -> String {
        let Some((scheme, rest)) = self.url.split_once("://") else { return self.url.clone() };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (credentials, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let host = host.to_lowercase();
        // ssh needs the user's name. Over HTTP, a token may stand in its place.
        let user = credentials.split(':').next().unwrap_or_default();
        if scheme == "ssh" && !user.is_empty() {
            format!("{scheme}://{user}@{host}{path}")
        } else {
            format!("{}://{host}{path}", scheme.to_lowercase())
        }
    }

    /// The same for every spelling of one pack's address, and for all its revisions.
    pub fn id(&self) -> String {
        let url = self.public_url();
        let mut url = url.as_str();
        while let Some(shorter) = url.strip_suffix('/').or(url.strip_suffix(".git")) {
            url = shorter;
        }
        self.path.as_ref().map_or_else(|| url.into(), |path| format!("{url}//{path}"))
    }

    /// The revision as git takes it.
    pub fn rev_or_head(&self) -> &str {
        self.rev.as_deref().unwrap_or("HEAD")
    }

    /// Whether the revision is the hash of this commit, or enough of it, and so can never move.
    pub fn is_fixed_at(&self, commit: &str) -> bool {
        let rev = self.rev_or_head();
        rev.len() >= SHORT_HASH && commit.starts_with(&rev.to_ascii_lowercase())
    }

    /// The name of its folder, or else of its repository.
    pub fn short_name(&self) -> String {
        let id = self.id();
        id.rsplit(['/', ':']).next().filter(|name| !["", ".", ".."].contains(name)).unwrap_or("pack").into()
    }
}

/// Splits a source at its `#REV`.
pub fn split_rev(text: &str) -> (&str, Option<&str>) {
    match text.split_once('#') {
        Some((address, rev)) => (address, Some(rev)),
        None => (text, None),
    }
}

/// Whether the text has the form `[user@]host:path`. One letter before the colon is a drive of Windows.
fn is_host_and_path(text: &str) -> bool {
    let before_a_slash = text.split('/').next().unwrap_or_default();
    let Some((host, _)) = before_a_slash.split_once(':') else { return false };
    host.contains('@') || (host.len() > 1 && !text.ends_with(':'))
}

pub fn is_object_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
