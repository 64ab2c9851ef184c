//! The names by which the pages of a collection can refer to its skills and items.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::OnceLock;

use super::targets::CANDIDATES;
use crate::files::{self, join};
use crate::pack::{Body, Collection, Header, Kind};
use crate::{render, text};

pub struct Names<'a> {
    collection: &'a Collection,
    /// Each plugin's folder.
    folders: HashMap<&'a str, &'a str>,
    /// Each `plugin:name`.
    full: BTreeSet<String>,
    /// Each name that something has within its plugin. Few pages need these, so they are gathered on first use.
    bare: OnceLock<HashSet<String>>,
}

impl<'a> Names<'a> {
    pub fn of(collection: &'a Collection) -> Self {
        let folders = collection.plugins.iter().map(|plugin| (plugin.name.as_str(), plugin.folder.as_str())).collect();
        let mut full: BTreeSet<_> = render::full_names(collection).into_keys().collect();
        // A header may give a skill or a command another name, with or without the plugin's.
        let mut add = |plugin: usize, name: &str| {
            let start = format!("{}:", collection.plugins[plugin].name);
            full.extend([name.to_owned(), format!("{start}{}", name.trim_start_matches(&start))]);
        };
        for skill in &collection.skills {
            if let (Some(plugin), Some(name)) =
                (skill.plugin, skill.header.as_ref().and_then(|facts| facts.name.as_ref()))
            {
                add(plugin, name);
            }
        }
        for item in &collection.items {
            if let Body::Command(blob) | Body::Agent(blob) = &item.body
                && let Some(name) = Header::parse("", &blob.bytes().unwrap_or_default()).unwrap_or_default().get("name")
            {
                add(item.plugin, name);
            }
        }
        full.retain(|name| name.contains(':'));
        Self { collection, folders, full, bare: OnceLock::new() }
    }

    pub fn has_plugins(&self) -> bool {
        !self.folders.is_empty()
    }

    /// Whether a name should be the pack's, and is not. `plugin:name` should if the plugin is one of the pack's.
    pub fn lacks(&self, full_name: &str) -> bool {
        let Some((plugin, name)) = full_name.split_once(':') else {
            return !self.bare.get_or_init(|| self.bare_names()).contains(full_name);
        };
        let Some(folder) = self.folders.get(plugin) else { return false };
        // What `--only` leaves out, or what cannot be read, is still there. A workflow's name lies in its code.
        let is_on_disk = || {
            let name = name.replace(':', "/");
            let paths = [
                format!("skills/{name}"),
                format!("commands/{name}.md"),
                format!("agents/{name}.md"),
                "workflows".into(),
            ];
            paths.iter().any(|path| self.collection.root.join(join(folder, path)).exists())
        };
        // A name may hold dots, but so may what follows it.
        let before_any_dot = full_name.split('.').next().unwrap_or(full_name);
        !self.full.contains(full_name) && !self.full.contains(before_any_dot) && !is_on_disk()
    }

    fn bare_names(&self) -> HashSet<String> {
        let Collection { skills, items, root, .. } = self.collection;
        let mut names = HashSet::new();
        names.extend(self.full.iter().filter_map(|full_name| full_name.rsplit(':').next()).map(String::from));
        names.extend(skills.iter().map(|skill| skill.own_name.clone()));
        names.extend(items.iter().map(|item| item.own_name.clone()));
        // What `--only` leaves out, or what cannot be read, is still there.
        for plugin_folder in self.folders.values() {
            for folder in ["skills", "commands", "agents"] {
                let entries = files::entries(&root.join(join(plugin_folder, folder)));
                names.extend(entries.filter_map(|path| Some(path.file_name()?.trim_end_matches(".md").to_owned())));
            }
        }
        names
    }

    /// What an unknown `plugin:name` may stand for: that name in another plugin, or one spelt like it.
    pub fn meant_by(&self, full_name: &str) -> Option<&str> {
        let (plugin, name) = full_name.split_once(':')?;
        let start = format!("{plugin}:");
        let own = self.full.range(start.clone()..).map_while(|known| known.strip_prefix(&start)).take(CANDIDATES);
        if let Some(close) = text::closest(name, own) {
            return self.full.get(&format!("{start}{close}")).map(String::as_str);
        }
        let has_that_name = |known: &&String| known.rsplit(':').next() == name.rsplit(':').next();
        self.full.iter().take(CANDIDATES).find(has_that_name).map(String::as_str)
    }

    /// The pack's skill or subagent that a bare name is a misspelling of.
    pub fn misspelt(&self, kind: Kind, name: &str) -> Option<&'a str> {
        let Collection { skills, items, .. } = self.collection;
        // `code-review` and `code-reviewer` are two names, so only one slip counts.
        let is_one_slip_away = |known: &&str| strsim::osa_distance(known, name) == 1;
        if kind == Kind::Skill {
            return skills.iter().take(CANDIDATES).map(|skill| skill.own_name.as_str()).find(is_one_slip_away);
        }
        let of_that_kind = items.iter().take(CANDIDATES).filter(|item| item.kind() == kind);
        of_that_kind.map(|item| item.own_name.as_str()).find(is_one_slip_away)
    }
}
