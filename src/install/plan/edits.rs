//! A plan's changes to one shared file, which are written together.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::parts::read_document;
use super::{Action, Plan, Step};
use crate::files::{Changed, RealPath, SharedText, shown};
use crate::install::Store;
use crate::slot::{Edit, Syntax};

pub struct FileEdits<'a> {
    real: &'a RealPath,
    syntax: Syntax,
    steps: Vec<&'a Step>,
    /// Whether the file is reached through a link, which removing it would leave dead.
    is_linked: bool,
}

impl Plan {
    pub fn file_edits(&self, store: &Store) -> Vec<FileEdits<'_>> {
        let mut by_file: BTreeMap<(&RealPath, Syntax), Vec<&Step>> = BTreeMap::new();
        for step in self.listed().filter(|step| !step.is_repeat && (step.is_write() || step.action() == Action::Remove))
        {
            if let Some(part) = &step.slot.part {
                by_file.entry((&step.real, Syntax::of(step.slot.file.as_str(), part))).or_default().push(step);
            }
        }
        let mut all = Vec::new();
        for ((real, syntax), mut steps) in by_file {
            // New entries follow one another in the order of the pack.
            steps.sort_by_cached_key(|step| (step.target, step.item, self.position_in_item(step)));
            let is_linked = store.path(&self.targets[steps[0].target].install, &steps[0].slot.file).is_symlink();
            all.push(FileEdits { real, syntax, steps, is_linked });
        }
        all
    }

    fn position_in_item(&self, step: &Step) -> Option<usize> {
        self.targets[step.target].output.items[step.item?].slots.iter().position(|(slot, _)| *slot == step.slot)
    }
}

impl FileEdits<'_> {
    /// Fails where the edits cannot be made, so that a run stops before its first write.
    pub fn rehearse(&self) -> Result<()> {
        self.with_edited_text(|_, _| Ok(()))
    }

    /// Edits the file as it is now, with whatever another program has saved in it since the plan was made. Fails with
    /// [`Changed`] if that changed one of the parts themselves.
    pub fn write(&self) -> Result<()> {
        self.with_edited_text(|file, text| file.replace(self.real, text))
    }

    fn with_edited_text(&self, work: impl Fn(&SharedText, Option<&str>) -> Result<()>) -> Result<()> {
        let edits: Vec<_> = self.steps.iter().filter_map(|step| self.edit_of(step)).collect();
        let did_fit = SharedText::with_latest(self.real, |file| {
            let records = self.steps.iter().filter_map(|step| step.slot.part.as_deref().zip(step.in_file.as_deref()));
            let document = read_document(file, self.syntax, records)?;
            let fits = edits.iter().all(|edit| document.fits(edit));
            if fits {
                work(file, document.edited(&edits)?.as_deref())?;
            }
            Ok(fits)
        });
        let result = did_fit.and_then(|did_fit| if did_fit { Ok(()) } else { Err(Changed.into()) });
        result.with_context(|| format!("cannot edit {}", shown(self.real)))
    }

    fn edit_of<'s>(&self, step: &'s Step) -> Option<Edit<'s>> {
        let mut created = step.in_file.as_ref()?.created;
        created.file &= !self.is_linked;
        Some(Edit {
            part: step.slot.part.as_deref()?,
            old: step.disk.present().and_then(|present| present.value.as_deref()),
            new: step.wanted.as_ref().and_then(|content| content.as_value()),
            created,
        })
    }
}
