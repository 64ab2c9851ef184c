//! The path types on Windows, which have the names and the methods of camino's.
//!
//! Paths go into manifests, pages and globs, and are compared as text. camino would join them with `\`, and resolve
//! them to `\\?\C:\…`. Here every owned path is written as in `C:/Users/me` or `//server/share`, which Windows takes too.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::path::{Path, PathBuf, StripPrefixError};
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

/// The methods that return no path come from [`Path`].
#[derive(Serialize)]
#[repr(transparent)]
pub struct Utf8Path(str);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Utf8PathBuf(String);

impl From<String> for Utf8PathBuf {
    fn from(text: String) -> Self {
        let mut text = text.replace('\\', "/");
        if let Some(rest) = text.strip_prefix("//?/UNC/") {
            text = format!("//{rest}");
        } else if text.starts_with("//?/") && text.get(4..6).is_some_and(super::is_drive) {
            text.drain(..4);
        }
        if text.get(..2).is_some_and(super::is_drive) && text[2..].starts_with('/') {
            text[..1].make_ascii_uppercase();
        }
        Self(text)
    }
}

fn text_of(part: &(impl AsRef<OsStr> + ?Sized)) -> &str {
    part.as_ref().to_str().expect("it is made of UTF-8")
}

impl Utf8Path {
    pub fn new(text: &(impl AsRef<str> + ?Sized)) -> &Self {
        // SAFETY: `Utf8Path` is a transparent wrapper around `str`.
        unsafe { &*(std::ptr::from_ref(text.as_ref()) as *const Self) }
    }

    pub fn from_path(path: &Path) -> Option<&Self> {
        path.to_str().map(Self::new)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_std_path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub fn to_path_buf(&self) -> Utf8PathBuf {
        self.into()
    }

    pub fn parent(&self) -> Option<&Self> {
        self.as_std_path().parent().map(text_of).map(Self::new)
    }

    pub fn ancestors(&self) -> impl Iterator<Item = &Self> + Clone {
        self.as_std_path().ancestors().map(text_of).map(Self::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.as_std_path().iter().map(text_of)
    }

    pub fn components(&self) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        self.iter().map(Self::new)
    }

    pub fn file_name(&self) -> Option<&str> {
        self.as_std_path().file_name().map(text_of)
    }

    pub fn file_stem(&self) -> Option<&str> {
        self.as_std_path().file_stem().map(text_of)
    }

    pub fn extension(&self) -> Option<&str> {
        self.as_std_path().extension().map(text_of)
    }

    pub fn strip_prefix(&self, base: impl AsRef<Path>) -> Result<&Self, StripPrefixError> {
        self.as_std_path().strip_prefix(base).map(text_of).map(Self::new)
    }

    pub fn join(&self, path: impl AsRef<Self>) -> Utf8PathBuf {
        text_of(&self.as_std_path().join(path.as_ref())).into()
    }

    pub fn with_file_name(&self, name: impl AsRef<str>) -> Utf8PathBuf {
        text_of(&self.as_std_path().with_file_name(name.as_ref())).into()
    }

    pub fn with_extension(&self, extension: impl AsRef<str>) -> Utf8PathBuf {
        text_of(&self.as_std_path().with_extension(extension.as_ref())).into()
    }

    pub fn with_added_extension(&self, extension: impl AsRef<str>) -> Utf8PathBuf {
        text_of(&self.as_std_path().with_added_extension(extension.as_ref())).into()
    }

    pub fn canonicalize_utf8(&self) -> io::Result<Utf8PathBuf> {
        self.canonicalize()?.try_into()
    }

    pub fn read_link_utf8(&self) -> io::Result<Utf8PathBuf> {
        self.read_link()?.try_into()
    }

    pub fn read_dir_utf8(&self) -> io::Result<impl Iterator<Item = io::Result<Utf8DirEntry>> + use<>> {
        let with_path = |entry: fs::DirEntry| Ok(Utf8DirEntry { path: entry.path().try_into()?, entry });
        Ok(self.read_dir()?.map(move |entry| entry.and_then(with_path)))
    }
}

impl Utf8PathBuf {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn from_path_buf(path: PathBuf) -> Result<Self, PathBuf> {
        path.into_os_string().into_string().map(Self::from).map_err(PathBuf::from)
    }

    pub fn as_path(&self) -> &Utf8Path {
        self
    }

    pub fn push(&mut self, path: impl AsRef<Utf8Path>) {
        *self = self.join(path);
    }

    pub fn pop(&mut self) -> bool {
        let Some(length) = self.parent().map(|parent| parent.as_str().len()) else { return false };
        self.0.truncate(length);
        true
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

pub struct Utf8DirEntry {
    entry: fs::DirEntry,
    path: Utf8PathBuf,
}

impl Utf8DirEntry {
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    pub fn into_path(self) -> Utf8PathBuf {
        self.path
    }

    pub fn file_name(&self) -> &str {
        self.path.file_name().unwrap_or_default()
    }

    pub fn file_type(&self) -> io::Result<fs::FileType> {
        self.entry.file_type()
    }

    pub fn metadata(&self) -> io::Result<fs::Metadata> {
        self.entry.metadata()
    }
}

impl Deref for Utf8Path {
    type Target = Path;

    fn deref(&self) -> &Path {
        self.as_std_path()
    }
}

impl Deref for Utf8PathBuf {
    type Target = Utf8Path;

    fn deref(&self) -> &Utf8Path {
        Utf8Path::new(&self.0)
    }
}

impl Borrow<Utf8Path> for Utf8PathBuf {
    fn borrow(&self) -> &Utf8Path {
        self
    }
}

impl ToOwned for Utf8Path {
    type Owned = Utf8PathBuf;

    fn to_owned(&self) -> Utf8PathBuf {
        self.into()
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Utf8PathBuf {
    fn from(text: &T) -> Self {
        String::from(text.as_ref()).into()
    }
}

impl<'a> From<&'a str> for &'a Utf8Path {
    fn from(text: &'a str) -> Self {
        Utf8Path::new(text)
    }
}

impl<'a> From<&'a Utf8Path> for Cow<'a, Utf8Path> {
    fn from(path: &'a Utf8Path) -> Self {
        Self::Borrowed(path)
    }
}

impl From<Utf8PathBuf> for Cow<'_, Utf8Path> {
    fn from(path: Utf8PathBuf) -> Self {
        Self::Owned(path)
    }
}

impl From<Utf8PathBuf> for String {
    fn from(path: Utf8PathBuf) -> Self {
        path.0
    }
}

impl From<Utf8PathBuf> for PathBuf {
    fn from(path: Utf8PathBuf) -> Self {
        path.0.into()
    }
}

impl<'a> TryFrom<&'a Path> for &'a Utf8Path {
    type Error = io::Error;

    fn try_from(path: &'a Path) -> io::Result<Self> {
        let not_unicode = || io::Error::new(io::ErrorKind::InvalidData, format!("{} is not Unicode", path.display()));
        Utf8Path::from_path(path).ok_or_else(not_unicode)
    }
}

impl TryFrom<PathBuf> for Utf8PathBuf {
    type Error = io::Error;

    fn try_from(path: PathBuf) -> io::Result<Self> {
        <&Utf8Path>::try_from(path.as_path()).map(Self::from)
    }
}

impl<P: AsRef<Utf8Path>> FromIterator<P> for Utf8PathBuf {
    fn from_iter<I: IntoIterator<Item = P>>(parts: I) -> Self {
        parts.into_iter().fold(Self::new(), |path, part| path.join(part))
    }
}

impl AsRef<Utf8Path> for str {
    fn as_ref(&self) -> &Utf8Path {
        Utf8Path::new(self)
    }
}

impl AsRef<Utf8Path> for String {
    fn as_ref(&self) -> &Utf8Path {
        Utf8Path::new(self)
    }
}

/// What the two types have in common. Like [`Path`], they are compared name by name.
macro_rules! as_path {
    ($type:ty, compared with $($other:ty),*) => {
        impl AsRef<Utf8Path> for $type {
            fn as_ref(&self) -> &Utf8Path {
                self
            }
        }

        impl AsRef<Path> for $type {
            fn as_ref(&self) -> &Path {
                self.as_std_path()
            }
        }

        impl AsRef<OsStr> for $type {
            fn as_ref(&self) -> &OsStr {
                self.as_os_str()
            }
        }

        impl AsRef<str> for $type {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.0, f)
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }

        impl Eq for $type {}

        impl Ord for $type {
            fn cmp(&self, other: &Self) -> Ordering {
                self.as_std_path().cmp(other.as_std_path())
            }
        }

        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl Hash for $type {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.as_std_path().hash(state);
            }
        }

        $(impl PartialEq<$other> for $type {
            fn eq(&self, other: &$other) -> bool {
                self.as_std_path() == Path::new(other)
            }
        })*
    };
}

as_path!(Utf8Path, compared with Utf8Path, Utf8PathBuf, str, String);
as_path!(Utf8PathBuf, compared with Utf8PathBuf, Utf8Path, &Utf8Path, str, &str, String);

macro_rules! compared_back {
    ($($left:ty => $right:ty),*) => {
        $(impl PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                other == self
            }
        })*
    };
}

compared_back!(&Utf8Path => Utf8PathBuf, &str => Utf8PathBuf, str => Utf8PathBuf, String => Utf8PathBuf, str => Utf8Path);
