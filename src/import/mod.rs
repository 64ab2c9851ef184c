//! Reads what the harnesses of a scope have, by running their adapters backwards, and makes a pack of it.
//!
//! [`find`] turns each file and entry into the form that a pack has. [`merge`] decides which of those the pack takes, and
//! [`write`] puts them there. Nothing here writes to a harness.

mod agent;
mod command;
mod compare;
mod confidential;
mod history;
mod hooks;
mod instructions;
mod merge;
mod pages;
mod report;
mod scan;
mod servers;
mod skills;
mod subfolders;
mod write;

use anyhow::{Result, anyhow};
pub use merge::{Merged, merge};
use rayon::prelude::*;
pub use report::{Change, Differing, ItemReport, LeftOut, Origin, Report};
use scan::Scan;
pub use write::{check_limits, write};

use crate::adapter::Adapter;
use crate::adapter::runnable::START_FOLDER;
use crate::files::Digest;
use crate::install::unmanaged::{self, Holds, Spot};
use crate::install::{Ledger, Session};
use crate::originals::{Original, Place, Role};
use crate::pack::{Definition, Kind};
use crate::slot::ScopePath;

/// A skill's folder, a file, a server's entry or a group of hooks that a harness has.
pub struct Found {
    pub origin: Origin,
    pub kind: Kind,
    pub role: Role,
    pub places: Vec<Place>,
    /// What it says, in the pack's form. Only a group of hooks has several.
    pub items: Vec<Definition>,
}

impl Found {
    fn harness(&self) -> &str {
        self.origin.harness.as_deref().unwrap_or_default()
    }

    fn digest(&self) -> Digest {
        let digests: Vec<_> = self.items.iter().map(Definition::digest).collect();
        Digest::of_parts(digests.iter().map(Digest::as_bytes))
    }
}

#[derive(Default)]
pub struct Findings {
    pub found: Vec<Found>,
    pub left_out: Vec<LeftOut>,
    /// The instruction files that are no originals any more, each with its harness.
    pub given_up: Vec<(String, ScopePath)>,
    pub notes: Vec<String>,
}

/// All that these harnesses have and that no install owns. An original of an earlier import is found again.
pub fn find(session: &Session, ledger: &Ledger, adapters: &[&Adapter], earlier: &[Original]) -> Result<Findings> {
    let spots = unmanaged::search(&session.store, ledger, adapters, earlier)?;
    let mut scan = spots.par_iter().fold(|| Scan::new(session), read).reduce(|| Scan::new(session), Scan::followed_by);
    instructions::find(&mut scan, adapters)?;
    subfolders::note_instructions(&mut scan, adapters);
    scan.leave_out_ignored()?;
    Ok(scan.finish())
}

/// Adds what lies at `spot` to the scan, or the reason why it is left out.
fn read<'a>(mut scan: Scan<'a>, spot: &Spot) -> Scan<'a> {
    let added = match (&spot.holds, spot.kind) {
        (Holds::Fault(reason), _) => Err(anyhow!("{reason}")),
        // The entry only leads to a script of gstack's, whose record has been lost.
        (Holds::Entry(entry), _) if entry.to_string().contains(START_FOLDER) => Ok(()),
        (Holds::Entry(entry), Kind::Mcp) => servers::add(&mut scan, spot, entry),
        (Holds::Entry(entry), Kind::Hook) => hooks::add(&mut scan, spot, entry),
        (Holds::Entry(entry), _) => pages::add_entry(&mut scan, spot, entry),
        (Holds::Files, Kind::Skill) => skills::add(&mut scan, spot),
        (Holds::Files, _) => pages::add(&mut scan, spot),
    };
    if let Err(error) = added {
        scan.leave_out(spot, &error);
    }
    scan
}
