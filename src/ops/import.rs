//! Import: find what the harnesses have, merge it into a local pack, declare that, and adopt the originals.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::config_entry::{new_entry, put};
use super::load::{declared_packs, load};
use super::render::render;
use super::select::select;
use super::sync::{apply, until_settled};
use super::{Context, Operation, Request, Subject};
use crate::config::{Config, InstallEdit, Scope};
use crate::error::{Faults, hinted};
use crate::files::{self, shown};
use crate::import::{self, Findings, Report};
use crate::install::consent::Unapproved;
use crate::install::{Effect, Ledger, OnConflict, Plan, Session, unmanaged};
use crate::originals::{Original, Originals, Role};
use crate::pack::{Content, Definitions, LoadOptions, NoSkill, Pack, PackSource, SPEC_FILE};
use crate::stored::OnMarkers;

pub struct Import {
    pub effect: Effect,
    /// The pack's folder, from the current one.
    pub into: Option<Utf8PathBuf>,
    /// The only harnesses to read. Empty means all.
    pub harnesses: Vec<String>,
}

/// Where no flag chose the scope, it is the project if that has anything to import.
pub fn import(context: &Context, asked: &Import) -> Result<Report> {
    let places = &context.places;
    if context.is_default_scope && context.scope == Scope::User && !places.is_home(&places.project.base) {
        let project = Context::load(places.clone(), Some(Scope::Project), context.report_progress)?;
        let session = project.open(asked.effect)?;
        let (records, findings) = search(&project, &session, asked)?;
        if !findings.found.is_empty() || !findings.left_out.is_empty() {
            return import_found(&project, session, asked, records, findings);
        }
    }
    let session = context.open(asked.effect)?;
    let (records, findings) = search(context, &session, asked)?;
    import_found(context, session, asked, records, findings)
}

/// What gstack has recorded of a scope. Another import or install changes it.
#[derive(PartialEq)]
struct Records {
    ledger: Ledger,
    originals: Option<Originals>,
}

impl Records {
    fn read(session: &Session) -> Result<Self> {
        let originals = Originals::read(session.store.site)?;
        Ok(Self { ledger: Ledger::read(&session.store, OnMarkers::Refuse)?, originals })
    }

    fn earlier_originals(&self) -> &[Original] {
        self.originals.as_ref().map_or(&[], |originals| &originals.originals)
    }
}

/// What the harnesses have, with the records that were used to tell it from what gstack has installed.
fn search(context: &Context, session: &Session, asked: &Import) -> Result<(Records, Findings)> {
    let records = Records::read(session)?;
    let mut adapters: Vec<_> = asked.harnesses.iter().map(|name| context.adapters.get(name)).collect::<Result<_>>()?;
    if adapters.is_empty() {
        adapters = unmanaged::usual_harnesses(&session.store);
    }
    let findings = import::find(session, &records.ledger, &adapters, records.earlier_originals())?;
    Ok((records, findings))
}

fn import_found(
    context: &Context,
    mut session: Session,
    asked: &Import,
    records: Records,
    findings: Findings,
) -> Result<Report> {
    let site = context.site();
    let folder = pack_folder(context, asked.into.as_deref(), records.originals.as_ref())?;
    let has_pack = || folder.join(SPEC_FILE).exists();
    let had_pack = has_pack();
    let (in_pack, earlier) =
        if had_pack { (definitions(&folder, &session)?, records.earlier_originals()) } else { Default::default() };
    let is_given_up = |one: &Original| findings.given_up.contains(&(one.harness.clone(), one.places[0].file.clone()));
    let (given_up, earlier): (Vec<_>, Vec<_>) = earlier.iter().cloned().partition(is_given_up);
    let pack = session.store.shown(folder.as_str()).to_owned();
    let mut merged = import::merge(findings.found, &earlier, &in_pack, &pack)?;
    import::check_limits(&folder, &merged, &in_pack)?;
    let config_edit = declaration(context, &folder)?;
    let report = Report {
        scope: site.scope,
        dry_run: asked.effect == Effect::ReadOnly,
        pack,
        items: std::mem::take(&mut merged.items),
        differing: std::mem::take(&mut merged.differing),
        left_out: findings.left_out,
        notes: findings.notes,
    };
    if asked.effect == Effect::ReadOnly || (report.items.is_empty() && given_up.is_empty()) {
        return Ok(report);
    }
    if !session.has_lock() {
        session.take_first_lock()?;
        let another_run_was_first = has_pack() != had_pack || Records::read(&session)? != records;
        if another_run_was_first {
            let (records, findings) = search(context, &session, asked)?;
            return import_found(context, session, asked, records, findings);
        }
    }

    // In this order, the next run finishes one that was cut short, and no install meets the pack without its originals.
    import::write(&folder, &merged)?;
    let is_pack_unchanged = merged.written.is_empty() && merged.removed.is_empty();
    let in_pack = if is_pack_unchanged { in_pack } else { definitions(&folder, &session)? };
    let source = PackSource::Folder(folder);
    let originals = Originals::new(source.id(site), merged.originals(&in_pack));
    if records.originals.as_ref() != Some(&originals) {
        originals.save(site)?;
    }
    config_edit.save()?;
    let harnesses = harnesses_in_use(context, &originals.originals);
    drop((session, merged, in_pack, originals, records));

    // The config has changed, so it is read again.
    adopt(&Context::load(context.places.clone(), Some(context.scope), context.report_progress)?, source, harnesses)?;
    Ok(report)
}

/// Where the pack goes, links resolved: where it is asked to, else where an earlier import put it, else the usual place.
fn pack_folder(context: &Context, into: Option<&Utf8Path>, earlier: Option<&Originals>) -> Result<Utf8PathBuf> {
    let site = context.site();
    let earlier = earlier.map(|earlier| site.base.join(&earlier.pack)).filter(|folder| folder.join(SPEC_FILE).exists());
    let asked = into.map(|into| context.places.environment.current_folder.join(into));
    let folder = asked.or(earlier.clone()).unwrap_or_else(|| site.manifest.with_file_name("pack"));
    let folder = site.boundary.resolve(&folder)?;

    let refuse = |what: String, hint: &str| Err(hinted(format!("{} {what}", shown(&folder)), hint));
    if let Some(earlier) = earlier {
        let earlier = files::resolve(&earlier)?;
        if earlier != folder {
            let what = format!("is not {}, which holds what was imported before", shown(&earlier));
            return refuse(what, "leave out --into, or move that folder there first");
        }
    }
    for adapter in context.adapters.iter() {
        let root = files::resolve(&adapter.root(&context.places, site.scope)?)?;
        if root.starts_with(&folder) || folder.starts_with(&root) {
            return refuse(format!("overlaps the folder of {}", adapter.title), "choose another with --into");
        }
    }
    if folder.is_file() || (files::entries(&folder).next().is_some() && !folder.join(SPEC_FILE).exists()) {
        return refuse(format!("is not empty, and has no {SPEC_FILE}"), "choose a new folder with --into");
    }
    Ok(folder)
}

/// What a pack holds.
fn definitions(folder: &Utf8Path, session: &Session) -> Result<Definitions> {
    let pack = match Pack::load(Some(folder), &LoadOptions::new(&session.cache)) {
        Err(error) if error.is::<NoSkill>() => return Ok(Definitions::new()),
        pack => pack?,
    };
    Faults::refuse(pack.faults)?;
    match pack.content {
        Content::Plain(collection) => Ok(collection.definitions()),
        Content::Router(_) => Err(hinted(format!("{} is a router pack", shown(folder)), "choose another with --into")),
    }
}

/// The change that makes the config list the pack.
fn declaration(context: &Context, folder: &Utf8Path) -> Result<InstallEdit> {
    let site = context.site();
    let config = Config::load(site)?;
    let old = config.install.clone().unwrap_or_default();
    let mut new = old.clone();
    if declared_packs(site, &config)?.iter().all(|(source, _)| source.folder() != Some(folder)) {
        put(&mut new, new_entry(site, &PackSource::Folder(folder.into())));
    }
    InstallEdit::new(site, old, new)
}

/// The harnesses that the originals come from.
fn harnesses_in_use(context: &Context, originals: &[Original]) -> Vec<String> {
    // Several harnesses may read an instruction file, so that says little about which of them is in use.
    let has_others = originals.iter().any(|original| original.role != Role::Instructions);
    let telling = originals.iter().filter(|original| !has_others || original.role != Role::Instructions);
    let names: BTreeSet<_> = telling.map(|original| &original.harness).collect();
    let adapters = names.into_iter().filter_map(|name| context.adapters.find(name));
    adapters.map(|adapter| adapter.name.clone()).collect()
}

/// Records the originals as the pack's install in these harnesses.
fn adopt(context: &Context, source: PackSource, harnesses: Vec<String>) -> Result<()> {
    if harnesses.is_empty() {
        return Ok(());
    }
    let request =
        Request { subject: Subject::Added(source), harnesses, ..Request::new(Operation::Install, Effect::Write) };
    let mut session = context.open(Effect::Write)?;
    until_settled(|applied| {
        let (ledger, mut pins) = (Ledger::read(&session.store, OnMarkers::Refuse)?, context.pins(Effect::Write)?);
        let selected = select(context, &request, &session.store, &ledger)?;
        let loaded = load(context, &session, &ledger, &mut pins, selected)?;
        let targets = render(context, &request, &session.store, &ledger, loaded)?.targets;
        // Consent gates writing, and nothing is written.
        let mut plan = Plan::new(&session, ledger, pins, targets, OnConflict::Stop, &Unapproved::default())?;
        plan.only_adopt();
        apply(&mut session, &request, plan, applied).map(drop)
    })
}
