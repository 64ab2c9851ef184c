//! The file of a pack that an edit belongs in, and how a change to that file is saved.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use crate::files::{self, Access, Expected, SharedText, Writer, join, shown};
use crate::install::patched::read_fetched;
use crate::ops::edits::{Change, Edit};
use crate::ops::{Context, Outcome};
use crate::pack::{self, Header, PackSource, Patches, markdown};
use crate::platform::{Identity, Mode};
use crate::text;

/// A file of a pack.
pub struct SourceFile {
    /// The file that takes a change: this one itself, or its patch.
    pub saved_in: Utf8PathBuf,
    /// As installs see it. `None` if it does not exist.
    pub text: Option<String>,
    /// For a file that the user has added, the mode that it has there.
    added_mode: Option<Mode>,
    patch: Option<Unpatched>,
}

/// The file as the pack has it.
struct Unpatched {
    path: String,
    text: Option<String>,
    /// Whether its present patch adds it as an executable.
    is_executable: bool,
}

impl SourceFile {
    fn own(path: Utf8PathBuf) -> Result<Self> {
        Ok(Self { text: SharedText::read(&path)?.text, saved_in: path, added_mode: None, patch: None })
    }

    /// Its text with LF line endings, which is empty if it does not exist.
    pub fn clean_text(&self) -> String {
        text::clean(self.text.as_deref().unwrap_or_default())
    }

    /// Makes installs see `new`, and returns what `saved_in` held. A patch that is no longer needed goes.
    pub fn save(&self, new: &str) -> Result<Option<String>> {
        let is_executable = self.added_mode.is_some_and(Mode::is_executable);
        let text = match (&self.patch, self.added_mode) {
            (Some(unpatched), _) if unpatched.text.is_none() && (is_executable || unpatched.is_executable) => {
                Patches::for_new_executable(&unpatched.path, new)
            }
            (Some(unpatched), _) => Patches::between(&unpatched.path, unpatched.text.as_deref(), new),
            (None, Some(mode)) => {
                fs_err::create_dir_all(files::split(self.saved_in.as_str()).0)?;
                let writer = Writer::new(&self.saved_in, Expected::Nothing).access(Access::AtMost(mode.for_a_copy()));
                writer.synced().write(new.as_bytes())?;
                return Ok(None);
            }
            (None, None) => Some(text::saved_like(self.text.as_deref().unwrap_or_default(), new)),
        };
        replace(&self.saved_in, text.as_deref())
    }

    /// Somebody may have saved the pack's own file since it was read.
    pub fn refuse_if_changed(&self) -> Result<()> {
        let is_as_read = self.is_patch() || SharedText::read(&self.saved_in)?.text == self.text;
        ensure!(is_as_read, "{} changed while gstack was running, so nothing was collected", shown(&self.saved_in));
        Ok(())
    }

    /// Whether its header can be read now, and could not with this text.
    pub fn would_lose_its_header(&self, new: &str) -> bool {
        let path = self.patch.as_ref().map_or(self.saved_in.as_str(), |unpatched| &unpatched.path);
        let is_readable = |text: &str| Header::parse(path, text.as_bytes()).is_ok();
        markdown::is_markdown(path) && self.text.as_deref().is_some_and(is_readable) && !is_readable(new)
    }

    pub fn is_patch(&self) -> bool {
        self.patch.is_some()
    }
}

/// Where one pack's files lie.
struct PackFiles {
    source: PackSource,
    /// The folder that the install read them from. For `g`, that of the additions.
    loaded: Utf8PathBuf,
    /// For a git pack, the folder of its pinned commit.
    fetched: Option<Utf8PathBuf>,
    patches: Patches,
}

/// Finds the source of each edit.
pub struct Sources<'a> {
    context: &'a Context,
    outcome: &'a Outcome<'a>,
    by_pack: HashMap<&'a str, PackFiles>,
}

impl<'a> Sources<'a> {
    pub fn new(context: &'a Context, outcome: &'a Outcome<'a>) -> Self {
        Self { context, outcome, by_pack: HashMap::new() }
    }

    /// `None` for a file that gstack generates.
    pub fn of(&mut self, edit: &Edit) -> Result<Option<SourceFile>> {
        let plan = &self.outcome.plan;
        let target = &plan.targets[edit.target];
        let (pack, item) = (target.install.pack.as_str(), &target.output.items[edit.item]);
        if !self.by_pack.contains_key(pack) {
            self.by_pack.insert(pack, self.files_of(pack)?);
        }
        let pack_files = &self.by_pack[pack];
        let path = match &edit.change {
            Change::Added { path, .. } => item.skill_folder.as_ref().map(|folder| join(&folder.source, path)),
            Change::Text(step, _) => {
                let step = &plan.steps[*step];
                let origin = step
                    .wanted
                    .as_ref()
                    .and_then(|wanted| wanted.as_blob()?.origin.as_ref()?.below(&pack_files.loaded));
                let named = item.sources.iter().find(|(slot, _)| *slot == step.slot).map(|(_, path)| path.as_str());
                origin.or(named).map(String::from)
            }
            Change::NotText => None,
        };
        let Some(path) = path else { return Ok(None) };
        let mut file = pack_files.file(&path, self.context)?;
        if let Change::Added { .. } = edit.change {
            file.added_mode = Some(Identity::of(edit.real.as_str())?.mode());
        }
        Ok(Some(file))
    }

    fn files_of(&self, pack: &str) -> Result<PackFiles> {
        let site = self.context.site();
        let (source, patches) = (PackSource::parse(pack, &site.base)?, Patches::read(site, pack)?);
        let (loaded, fetched) = match &source {
            PackSource::BuiltIn => (site.boundary.resolve(&site.additions)?, None),
            PackSource::Folder(folder) => (folder.clone(), None),
            PackSource::Git(remote) => {
                let mut pins = self.outcome.plan.pins.clone();
                let fetched = pins.folder(remote, self.context.report_progress)?;
                let patched = patches.apply(|path| read_fetched(&fetched, path))?;
                (pins.patched_folder(&fetched, &patched)?, Some(fetched))
            }
        };
        Ok(PackFiles { source, loaded, fetched, patches })
    }
}

impl PackFiles {
    fn file(&self, path: &str, context: &Context) -> Result<SourceFile> {
        let inside = |folder: &Utf8Path| files::Boundary::Project(folder.into()).resolve(&folder.join(path));
        let unpatched = match (&self.source, &self.fetched) {
            (_, Some(fetched)) => read_fetched(fetched, path)?,
            (PackSource::BuiltIn, _) if !self.loaded.join(path).exists() => pack::built_in_text(path),
            _ => return SourceFile::own(inside(&self.loaded)?),
        };
        Ok(SourceFile {
            saved_in: context.site().boundary.resolve(&self.patches.file(path))?,
            text: self.patches.apply_to(path, unpatched.as_deref())?,
            added_mode: None,
            patch: Some(Unpatched {
                path: path.into(),
                text: unpatched,
                is_executable: self.patches.adds_executable(path),
            }),
        })
    }
}

/// Returns what the file held. `None` removes it, with the folders that this empties.
pub fn replace(path: &Utf8Path, text: Option<&str>) -> Result<Option<String>> {
    let file = SharedText::read(path)?;
    files::remove_optional(&files::temporary_path(path))?;
    file.replace(path, text)?;
    if text.is_none() {
        for folder in path.ancestors().skip(1) {
            if std::fs::remove_dir(folder).is_err() {
                break;
            }
        }
    }
    Ok(file.text)
}
