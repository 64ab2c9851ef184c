//! Gathers, for each slot of each install, what is wanted, what was recorded and what is on disk.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Target;
use super::disk::{Disk, PackFolder, Prober};
use crate::files::RealPath;
use crate::install::ledger::{InFile, Install, Record};
use crate::install::{Ledger, Session};
use crate::slot::{Content, Slot};
use crate::threads::Threads;

/// One install's use of one slot.
pub struct Use<'a> {
    pub install: &'a Install,
    /// An index into the targets. `None` for an install that is recorded but not selected.
    pub target: Option<usize>,
    pub slot: Slot,
    /// With the index of its item in the target's output.
    pub wanted: Option<(usize, &'a Content)>,
    pub shared: Option<&'a Record>,
    pub local: Option<&'a Record>,
    pub pending: Vec<&'a Record>,
    pub real: RealPath,
    pub disk: Disk,
    /// For a part.
    pub in_file: Option<Box<InFile>>,
}

impl<'a> Use<'a> {
    pub fn content(&self) -> Option<&'a Content> {
        self.wanted.map(|(_, content)| content)
    }

    pub fn recorded(&self) -> Option<&'a Record> {
        self.local.or(self.shared)
    }

    /// Every version that gstack has written or set out to write.
    pub fn all_records(&self) -> impl Iterator<Item = &'a Record> {
        self.local.into_iter().chain(self.shared).chain(self.pending.iter().copied())
    }
}

/// Every slot that a target wants or that any install has recorded, by install and then sorted.
/// `superseded` has the originals that each target replaces.
pub fn gather<'a>(
    session: &Session,
    ledger: &'a Ledger,
    targets: &'a [Target],
    superseded: &'a [Vec<(Slot, Record)>],
) -> Result<Vec<Use<'a>>> {
    let mut uses = Vec::new();
    for (at, target) in targets.iter().enumerate() {
        list(&mut uses, ledger, &target.install, Some((at, target)), &superseded[at]);
    }
    let selected: BTreeSet<_> = targets.iter().map(|target| target.install.key()).collect();
    for install in ledger.all() {
        if !selected.contains(&install.key()) && session.store.adapters.find(&install.harness).is_some() {
            list(&mut uses, ledger, install, None, &[]);
        }
    }
    let below_one_folder =
        |a: &Use, b: &Use| std::ptr::eq(a.install, b.install) && a.slot.file.split().0 == b.slot.file.split().0;
    let threads = Threads::for_files(uses.len());
    let chunks = uses.chunk_by_mut(below_one_folder).flat_map(|uses| uses.chunks_mut(256));
    threads.map(chunks, |chunk| look(session, chunk)).into_iter().collect::<Result<()>>()?;
    Ok(uses)
}

/// One thing that is known of a slot.
enum Mention<'a> {
    Wanted(usize, &'a Content),
    Shared(&'a Record),
    Local(&'a Record),
    Pending(&'a Record),
    Superseded(&'a Record),
}

fn list<'a>(
    uses: &mut Vec<Use<'a>>,
    ledger: &'a Ledger,
    install: &'a Install,
    target: Option<(usize, &'a Target)>,
    superseded: &'a [(Slot, Record)],
) {
    let history = ledger.history(install.key());
    let wanted_count = target.map_or(0, |(_, target)| target.output.slots().count());
    let mut mentions = Vec::with_capacity(wanted_count + history.last().map_or(0, |recorded| recorded.files.len()));
    for (item, placed) in target.iter().flat_map(|(_, target)| target.output.items.iter().enumerate()) {
        mentions.extend(placed.slots.iter().map(|(slot, content)| (slot.clone(), Mention::Wanted(item, content))));
    }
    let mut add = |recorded: Option<&'a Install>, mention: fn(&'a Record) -> Mention<'a>| {
        mentions.extend(recorded.into_iter().flat_map(Install::records).map(|(slot, record)| (slot, mention(record))));
    };
    add(history.shared, Mention::Shared);
    add(history.local, Mention::Local);
    for pending in history.pending {
        add(Some(pending), Mention::Pending);
    }
    mentions.extend(superseded.iter().map(|(slot, record)| (slot.clone(), Mention::Superseded(record))));
    mentions.sort_by(|a, b| a.0.cmp(&b.0));

    let first = uses.len();
    uses.reserve(mentions.chunk_by(|a, b| a.0 == b.0).count());
    for (slot, mention) in mentions {
        let current = match uses[first..].last_mut() {
            Some(last) if last.slot == slot => last,
            _ => uses.push_mut(Use {
                install,
                target: target.map(|(at, _)| at),
                slot,
                wanted: None,
                shared: None,
                local: None,
                pending: Vec::new(),
                real: RealPath::default(),
                disk: Disk::Absent,
                in_file: None,
            }),
        };
        match mention {
            Mention::Wanted(item, content) => current.wanted = Some((item, content)),
            Mention::Shared(record) => current.shared = Some(record),
            Mention::Local(record) => current.local = Some(record),
            Mention::Pending(record) => current.pending.push(record),
            // It comes last among a slot's mentions, and the ledger's word goes first.
            Mention::Superseded(record) if current.recorded().is_none() => current.shared = Some(record),
            Mention::Superseded(_) => {}
        }
    }
}

/// Finds the physical files of some slots of one install, and looks at those that are whole files.
fn look(session: &Session, uses: &mut [Use]) -> Result<()> {
    let (store, install) = (&session.store, uses[0].install);
    let root = store.anchor(install, uses[0].slot.file.split().0);
    let is_gone = install.pack_folder(&store.site.base).is_some_and(|folder| !folder.exists());
    let pack_folder = if is_gone { PackFolder::Gone } else { PackFolder::InPlace };
    let prober = Prober::new(&root, pack_folder, &store.boundary, &session.cache);
    let resolve = |path: &str| anyhow::Ok(RealPath::already_resolved(store.boundary.resolve(&root.join(path))?));
    if uses[0].target.is_some() {
        let mut prober = prober?;
        for used in uses {
            let path = used.slot.file.split().1;
            (used.real, used.disk) =
                if used.slot.part.is_some() { (resolve(path)?, Disk::Absent) } else { prober.probe(path)? };
        }
        return Ok(());
    }
    // An install that is not selected cannot fail the run: where it is out of reach it shares no slot.
    let mut prober = prober.ok();
    for used in uses {
        let path = used.slot.file.split().1;
        let real = match &mut prober {
            Some(prober) if used.slot.part.is_none() => prober.locate(path),
            _ => resolve(path),
        };
        used.real = real.unwrap_or_else(|_| RealPath::already_resolved(root.join(path)));
    }
    Ok(())
}
