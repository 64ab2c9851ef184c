//! Turns the conflicts between a user's edit and a pack's change into merges, where those are clean.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::{Afterwards, Plan, Reason, Step, Target};
use crate::files::{Digest, RealPath};
use crate::install::Store;
use crate::install::edits::{Bases, Form, Versions};
use crate::install::ledger::Record;

/// What a run that merges knows beforehand.
#[derive(Clone, Default)]
pub struct Merging {
    pub bases: Bases,
    /// Files that the user has just moved into their pack. They are gstack's from now on, though it found them there.
    pub collected: HashSet<RealPath>,
}

impl Plan {
    /// The hash of what this machine last left in a step's slot, or else of what the manifest records.
    pub fn last_written(&self, step: &Step) -> Option<Digest> {
        let install = self.ledger.history(self.targets[step.target].install.key()).last()?;
        let record = match &step.slot.part {
            None => install.files.get(step.slot.file.as_str())?,
            Some(part) => {
                &install.parts.iter().find(|owned| (&owned.file, &owned.part) == (&step.slot.file, part))?.record
            }
        };
        Some(record.hashes().lf)
    }

    pub fn has_something_to_merge(&self) -> bool {
        self.steps.iter().any(|step| step.reason == Reason::BothChanged)
    }

    /// The texts that its merges start from, as far as an earlier version of the packs has them.
    pub fn bases_in(&self, earlier: &[Target]) -> Bases {
        let conflicts = self.steps.iter().filter(|step| step.reason == Reason::BothChanged);
        let forms: HashMap<_, _> =
            conflicts.filter_map(|step| Some((self.last_written(step)?, Form::of(step)))).collect();
        let contents = earlier.iter().flat_map(|target| target.output.slots()).map(|(_, content)| content);
        contents
            .filter_map(|content| Some((content.hashes().lf, forms.get(&content.hashes().lf)?.text_of(content)?)))
            .collect()
    }

    /// The ledger records the pack's version of a merged slot, so the edit is still an edit afterwards.
    pub fn merge(&mut self, store: &Store, merging: &Merging) -> Result<()> {
        let conflicts = self.steps.par_iter().enumerate().filter(|(_, step)| step.reason == Reason::BothChanged);
        let merge = |step| Versions::of(self, step, &merging.bases)?.merged_content(step);
        let merges: Vec<_> = conflicts.map(|(at, step)| (at, merge(step))).collect();
        for (at, merged) in merges {
            let step = &mut self.steps[at];
            if merged.is_none() {
                step.reason = Reason::Unmergeable;
                continue;
            }
            let of_the_pack = |wanted| Record { in_file: step.in_file.clone(), ..Record::of(wanted) };
            step.afterwards = Afterwards::of(step.wanted.as_ref().map(of_the_pack).as_ref());
            (step.reason, step.wanted) = (Reason::Merged, merged);
        }
        for step in self.steps.iter_mut().filter(|step| merging.collected.contains(&step.real)) {
            step.afterwards = Afterwards::of(step.record().map(|record| Record { adopted: false, ..record }).as_ref());
        }
        self.file_edits(store).iter().try_for_each(|edits| edits.rehearse())
    }
}
