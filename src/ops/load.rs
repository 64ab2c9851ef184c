//! Load: each selected pack, fetched if need be, and read once for all its harnesses.

use anyhow::{Context as _, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::Context;
use super::select::{Selected, Wanted};
use crate::config::{Config, PackConfig, Places, Scope, Site};
use crate::error::hinted;
use crate::files::{self, shown};
use crate::install::patched::read_fetched;
use crate::install::pins::Pins;
use crate::install::{CopyFinder, Effect, Install, Ledger, Session, Store};
use crate::pack::{self, Content, Copies, LoadOptions, Origin, Pack, PackSource, Patched, Patches, Selection};
use crate::stored::OnMarkers;

pub struct Loaded<'a> {
    pub packs: Vec<LoadedPack<'a>>,
    pub removed: Vec<Install>,
    pub notes: Vec<String>,
}

pub struct LoadedPack<'a> {
    /// The installs that want the same items of it.
    pub wanted: Vec<Wanted<'a>>,
    /// An error is not always the end: the pack may have been emptied, or be one that only the ledger names.
    pub pack: Result<Pack>,
}

pub fn load<'a>(
    context: &Context,
    session: &Session,
    ledger: &Ledger,
    pins: &mut Pins,
    selected: Selected<'a>,
) -> Result<Loaded<'a>> {
    let site = context.site();
    pins.declared = declared_packs(site, &context.config)?.iter().map(|(source, _)| source.id(site)).collect();
    let additions = site.boundary.resolve(&site.additions)?;
    let want_the_same = |a: &Wanted, b: &Wanted| {
        (&a.source, &a.install.name, &a.install.selection) == (&b.source, &b.install.name, &b.install.selection)
    };
    let mut remotes = Vec::new();
    for wanted in &selected.wanted {
        if let PackSource::Git(remote) = &wanted.source {
            remotes.push(remote);
        }
    }
    pins.provide(&remotes, context.report_progress)?;
    let (mut packs, mut notes) = (Vec::new(), selected.notes);
    notes.extend(stray_patches(site, pins, ledger, &selected.wanted));
    let finder = CopyFinder::new(&session.store, ledger);
    for wanted in selected.wanted.chunk_by(want_the_same) {
        let Wanted { source, declared, install, .. } = &wanted[0];
        let (folder, patched) = match with_patches(context, source, pins) {
            Ok(found) => found,
            Err(error) => {
                packs.push(LoadedPack { wanted: wanted.into(), pack: Err(error) });
                continue;
            }
        };
        notes.extend(patched.notes.iter().cloned());
        let copies = folder.as_deref().map(|root| copies(root, &finder)).unwrap_or_default();
        let options = LoadOptions {
            cache: &session.cache,
            selections: &[&selection_of(*declared), &install.selection],
            name: install.name.as_deref().or(declared.and_then(|declared| declared.name.as_deref())),
            additions: Some(&additions),
            rename: declared.map(|declared| &declared.rename),
            copies: copies.into(),
            origin: Origin::of(source),
        };
        let pack = match &folder {
            Some(folder) => Pack::load(Some(folder), &options),
            None => pack::load_built_in(&options, &patched),
        };
        if let (Some(name), Ok(Pack { content: Content::Plain(collection), .. })) = (&install.name, &pack) {
            bail!(
                "{} is a plain collection, so it cannot be installed under the name `{name}`",
                shown(&collection.root)
            );
        }
        packs.push(LoadedPack { wanted: wanted.into(), pack });
    }
    Ok(Loaded { packs, removed: selected.removed, notes })
}

/// The folder to load a pack from, and what the scope's patches change. A pack in a folder is edited in place, and has none.
fn with_patches(context: &Context, source: &PackSource, pins: &mut Pins) -> Result<(Option<Utf8PathBuf>, Patched)> {
    let patches = || Patches::read(context.site(), &source.id(context.site()));
    Ok(match source {
        PackSource::Folder(folder) => (Some(folder.clone()), Patched::default()),
        PackSource::BuiltIn => (None, patches()?.apply(|path| Ok(pack::built_in_text(path)))?),
        PackSource::Git(remote) => {
            let fetched = pins.folder(remote, context.report_progress)?;
            let patched = patches()?.apply(|path| read_fetched(&fetched, path))?;
            (Some(pins.patched_folder(&fetched, &patched)?), patched)
        }
    })
}

/// A pack's patches lie in a folder that is named for its source, so they would silently stop applying when that changes.
fn stray_patches(site: &Site, pins: &Pins, ledger: &Ledger, wanted: &[Wanted]) -> Vec<String> {
    let is_in_use = |folder: &Utf8PathBuf| {
        let installs = ledger.shared_installs().iter().filter(|install| !install.declared);
        let installed = installs.chain(wanted.iter().map(|wanted| &wanted.install)).map(|install| &install.pack);
        installed.chain(&pins.declared).any(|id| folder.ends_with(pack::folder_name(id)))
    };
    let stray = files::entries(&Patches::home(site)).filter(|folder| folder.is_dir() && !is_in_use(folder));
    stray
        .map(|folder| format!("the patches in {} belong to none of the packs, and are not applied", shown(&folder)))
        .collect()
}

/// Loads one pack as `entry` narrows and names it, to look at it before anything is installed.
pub fn load_alone(context: &Context, pins: &mut Pins, source: &PackSource, entry: &PackConfig) -> Result<Pack> {
    let (site, session) = (context.site(), context.open(Effect::ReadOnly)?);
    let ledger = Ledger::read(&session.store, OnMarkers::Refuse)?;
    let folder = folder_of(source, pins, context.report_progress)?;
    let options = LoadOptions {
        cache: &session.cache,
        selections: &[&selection_of(Some(entry))],
        name: entry.name.as_deref(),
        additions: Some(&site.boundary.resolve(&site.additions)?),
        rename: Some(&entry.rename),
        copies: folder
            .as_deref()
            .map(|root| copies(root, &CopyFinder::new(&session.store, &ledger)))
            .unwrap_or_default()
            .into(),
        origin: Origin::of(source),
    };
    Pack::load(folder.as_deref(), &options)
}

/// The packs that a scope's config lists. A project's must lie in the project.
pub fn declared_packs<'a>(site: &Site, config: &'a Config) -> Result<Vec<(PackSource, &'a PackConfig)>> {
    let mut declared: Vec<(PackSource, _)> = Vec::new();
    for pack in config.packs().unwrap_or_default() {
        let source = source_of(site, pack).with_context(|| format!("{}: install.packs", shown(&site.config)))?;
        if source.folder().is_some_and(|folder| site.boundary.resolve(folder).is_err()) {
            let message = format!("{}: install.packs: `{}` lies outside the project", shown(&site.config), pack.source);
            return Err(hinted(message, "move the pack into the project, or drop it there and install it with --pack"));
        }
        if declared.iter().any(|(earlier, _)| *earlier == source) {
            bail!("{}: install.packs lists `{}` twice", shown(&site.config), pack.source);
        }
        declared.push((source, pack));
    }
    Ok(declared)
}

fn source_of(site: &Site, pack: &PackConfig) -> Result<PackSource> {
    let (base, text) = match pack.source.strip_prefix("~/") {
        Some(rest) if site.scope == Scope::User => (site.base.as_path(), format!("./{rest}")),
        _ => (site.config.parent().unwrap_or(&site.base), pack.source.clone()),
    };
    match (PackSource::parse(&text, base)?, &pack.rev, &pack.path) {
        (PackSource::Git(remote), rev, path) => Ok(PackSource::Git(remote.with(rev.as_deref(), path.as_deref())?)),
        (_, Some(_), _) => Err(hinted(
            "`rev` is for git URLs alone",
            "for a repository on this machine, write file:// before its absolute path",
        )),
        (PackSource::Folder(folder), _, Some(path)) => PackSource::parse(&format!("./{path}"), &folder),
        (source, ..) => Ok(source),
    }
}

/// What gstack wrote in a pack: for this scope, or for the project that the pack itself is.
pub fn copies(pack: &Utf8Path, finder: &CopyFinder) -> Copies {
    let (store, mut copies) = (finder.store, finder.inside(pack));
    let project = store.site.project_at(pack);
    if project.manifest != store.site.manifest && project.manifest.exists() {
        let places = Places { project, ..store.places.clone() };
        if let Ok(store) = Store::of_scope(&places, Scope::Project, store.adapters)
            && let Ok(ledger) = Ledger::read(&store, OnMarkers::JoinSides)
        {
            copies.absorb(CopyFinder::new(&store, &ledger).inside(pack));
        }
    }
    copies
}

pub fn selection_of(declared: Option<&PackConfig>) -> Selection {
    declared.map(|pack| Selection { only: pack.only.clone(), skip: pack.skip.clone() }).unwrap_or_default()
}

pub fn no_match(pattern: &str) -> anyhow::Error {
    hinted(
        format!("nothing matches `{pattern}`"),
        "--only and --skip take the names or paths of a plain collection's plugins, skills and other items",
    )
}

/// Where a pack's files are, after fetching them if need be. The built-in pack has none.
pub fn folder_of(source: &PackSource, pins: &mut Pins, report_progress: fn(&str)) -> Result<Option<Utf8PathBuf>> {
    match source {
        PackSource::Git(remote) => pins.intact_folder(remote, report_progress).map(Some),
        local => Ok(local.folder().map(Into::into)),
    }
}
