//! `add`: declares a pack, or more of one, in the config, and installs it.

mod harnesses;
mod items;

use anyhow::Result;

use super::config_entry::{entry_of, new_entry, put};
use super::known::{KnownPack, KnownPacks};
use super::{Context, Outcome, Request, Subject, sync};
use crate::config::{InstallEdit, PackConfig};
use crate::error::hinted;
use crate::install::Effect;
use crate::pack::{Collection, PackSource, Selection, is_valid_name};

pub struct Addition {
    /// As it was typed.
    pub source: String,
    pub selection: Selection,
    pub name: Option<String>,
    /// Each old name with its new one.
    pub rename: Vec<(String, String)>,
    /// `None` where nobody can be asked.
    pub choose: Option<ChoosePlugins>,
}

/// Asks the user which plugins to take. An empty list stands for all.
type ChoosePlugins = fn(&Collection) -> Result<Vec<String>>;

/// The config is saved last, so it stays as it is if the fetch fails or a conflict stops the install.
pub fn add<'a>(context: &'a mut Context, addition: &Addition, mut request: Request) -> Result<Outcome<'a>> {
    let known = context.known_packs()?;
    let mut source = known.source(&addition.source)?;
    let earlier = known.with_source(&source);
    let mut entry = match earlier {
        Some(pack) => entry_of(context.site(), pack),
        None => new_entry(context.site(), &source),
    };
    refuse_taken_name(&known, &source, addition)?;

    // A source that comes again with nothing else asks for all of it.
    let has_rev = matches!(&source, PackSource::Git(remote) if remote.rev.is_some());
    let asks_for_more =
        has_rev || addition.name.is_some() || !addition.rename.is_empty() || !request.harnesses.is_empty();
    if addition.selection.is_empty() && !asks_for_more {
        (entry.only, entry.skip) = (Vec::new(), Vec::new());
    }
    entry.name = addition.name.clone().or(entry.name);
    entry.rename.extend(addition.rename.iter().cloned());

    let mut pins = context.pins(request.effect)?;
    if let PackSource::Git(remote) = &mut source {
        remote.rev = remote.rev.take().or(entry.rev.take());
        pins.folder(remote, context.report_progress)?;
        entry.rev = pins.of(&remote.id()).and_then(|pin| pin.rev.clone());
    }
    let mut notes = items::choose(context, &mut pins, &source, &mut entry, addition, earlier)?;
    items::refuse_needless_rename(context, &mut pins, &source, &entry, addition)?;

    let old = context.config.install.clone().unwrap_or_default();
    let mut new = old.clone();
    let is_declared = source.folder().is_none_or(|folder| context.site().boundary.resolve(folder).is_ok());
    if is_declared {
        harnesses::choose(context, &known, earlier, &mut new, &mut entry, &request.harnesses)?;
        request.harnesses.clone_from(&entry.harnesses);
        put(&mut new, entry);
        context.config.install = Some(new.clone());
    } else {
        notes.push(install_undeclared(context, &source, entry, earlier, &mut request)?);
    }
    let edit = InstallEdit::new(context.site(), old, new)?;

    let request = Request { subject: Subject::Added(source), fetched: Some(pins), ..request };
    let mut outcome = sync(context, &request)?;
    if request.effect == Effect::Write && !outcome.plan.is_stopped() {
        edit.save()?;
    }
    outcome.notes.splice(..0, notes);
    Ok(outcome)
}

fn refuse_taken_name(known: &KnownPacks, source: &PackSource, addition: &Addition) -> Result<()> {
    let Some(name) = &addition.name else { return Ok(()) };
    if !is_valid_name(name) {
        return Err(hinted(
            format!("`{name}` cannot be a name"),
            "use 1 to 64 lower-case letters, digits and single hyphens",
        ));
    }
    match known.packs.iter().find(|pack| pack.name == *name && pack.source != *source) {
        Some(other) => Err(hinted(format!("`{name}` is the name of {}", other.id), "choose another with --as")),
        None => Ok(()),
    }
}

/// A project's config lists no folder outside the project, so the manifest alone remembers such a pack. The request
/// then carries what the entry would have said. Returns a note for the user.
fn install_undeclared(
    context: &Context,
    source: &PackSource,
    entry: PackConfig,
    earlier: Option<&KnownPack>,
    request: &mut Request,
) -> Result<String> {
    let message = format!("{} lies outside the project, so g-stack.toml cannot list it", source.id(context.site()));
    if !entry.rename.is_empty() || entry.name != earlier.and_then(|pack| pack.installs.first()?.name.clone()) {
        return Err(hinted(
            message,
            "--as and --rename need that: move the pack into the project, or add it with --user",
        ));
    }
    request.harnesses.extend(earlier.map(KnownPack::harnesses).unwrap_or_default());
    request.name = entry.name;
    request.selection = Selection { only: entry.only, skip: entry.skip };
    Ok(message + "; only the manifest records it")
}
