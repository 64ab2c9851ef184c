//! Loads and renders the packs that are wished for.

use std::collections::HashSet;

use anyhow::Result;

use super::{Resolved, Resolver, Wish, own_version};
use crate::error::hinted;
use crate::files::{self, shown};
use crate::install::packs::{copies, folder_of, no_match, selection_of};
use crate::install::{Install, Target};
use crate::pack::{BUILT_IN, Content, LoadOptions, NoSkill, Pack, PackSource, Selection};
use crate::render::{self, Setting, Tree};

impl Resolver<'_> {
    pub(super) fn render(&self, wishes: Vec<Wish>, removed: Vec<&Install>) -> Result<Resolved> {
        let mut resolved = Resolved::default();
        let is_same_load = |a: &Wish, b: &Wish| {
            (&a.source, &a.install.name, &a.install.selection) == (&b.source, &b.install.name, &b.install.selection)
        };
        let mut unmatched: HashSet<_> =
            self.request.selection.only.iter().chain(&self.request.selection.skip).cloned().collect();
        for group in wishes.chunk_by(is_same_load) {
            group.iter().try_for_each(|wish| self.refuse_downgrade(&wish.install))?;
            let is_installed = || self.records.installs().iter().any(|install| install.pack == group[0].install.pack);
            let pack = match self.load(&group[0]) {
                Err(error) if error.is::<NoSkill>() && is_installed() => {
                    resolved.notes.push(format!("{} holds no skill any more", group[0].install.pack));
                    resolved.targets.extend(
                        group.iter().map(|wish| Target { install: wish.install.clone(), tree: Tree::default() }),
                    );
                    continue;
                }
                loaded => loaded?,
            };
            let adapters: Vec<_> = group.iter().map(|wish| wish.adapter).collect();
            let setting =
                Setting { adapters: self.store().adapters, scope: self.site().scope, vars: &self.config.vars };
            if matches!(pack.content, Content::Plain(_)) {
                unmatched.retain(|pattern| pack.unmatched().contains(pattern));
                resolved.notes.extend(
                    pack.unmatched()
                        .iter()
                        .map(|pattern| format!("no skill of {} matches `{pattern}`", group[0].install.pack)),
                );
            }
            for (wish, mut tree) in group.iter().zip(render::render(&pack, &adapters, setting)?) {
                self.refuse_router_on_its_source(wish, &tree)?;
                resolved.notes.append(&mut tree.notes);
                resolved.targets.push(Target { install: wish.install.clone(), tree });
            }
            resolved.notes.extend(pack.notes);
            // Freeing a large pack takes as long as planning it, so another thread does it.
            rayon::spawn(move || drop(pack.content));
        }
        if let Some(pattern) = unmatched.into_iter().min() {
            return Err(no_match(&pattern));
        }
        for install in removed {
            self.store().adapter_of(install)?;
            resolved.targets.push(Target {
                install: Install { selection: Selection::default(), ..install.emptied() },
                tree: Tree::default(),
            });
        }
        let mut seen = HashSet::new();
        resolved.notes.retain(|note| seen.insert(note.clone()));
        Ok(resolved)
    }

    fn load(&self, wish: &Wish) -> Result<Pack> {
        let configured = selection_of(wish.declared);
        let folder = folder_of(&wish.source, self.pins, wish.declared.is_some())?;
        let copies = folder.as_deref().map(|root| copies(root, self.store(), self.records)).unwrap_or_default();
        let options = LoadOptions {
            cache: &self.session.cache,
            selections: &[&configured, &wish.install.selection],
            name: wish.install.name.as_deref().or(wish.declared.and_then(|config| config.name.as_deref())),
            additions: Some(&self.site().boundary.resolve(&self.site().additions)?),
            is_copy: &|folder| copies.contains(folder),
            is_fetched: matches!(wish.source, PackSource::Git(_)),
        };
        Pack::load(folder.as_deref(), &options)
    }

    fn refuse_router_on_its_source(&self, wish: &Wish, tree: &Tree) -> Result<()> {
        let Some((source, router)) = wish.source.folder().zip(tree.router.as_ref()) else { return Ok(()) };
        if files::resolve(&self.store().skills_folder(&wish.install)?.join(router)).is_ok_and(|folder| folder == source)
        {
            return Err(hinted(
                format!("{} would be compiled into itself", shown(source)),
                "keep a router pack's source outside the harness's folder",
            ));
        }
        Ok(())
    }

    fn refuse_downgrade(&self, install: &Install) -> Result<()> {
        let written_by = self.records.shared.find(install).and_then(|recorded| recorded.gstack_version.as_ref());
        match written_by.filter(|version| **version > own_version() && !self.request.allows_downgrade) {
            Some(newer) => Err(hinted(
                format!("{BUILT_IN} was installed by gstack {newer}, which is newer than this one, {}", own_version()),
                "upgrade gstack, or downgrade the files with `gstack install --force`",
            )),
            None => Ok(()),
        }
    }
}
