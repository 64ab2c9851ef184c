//! What gstack knows of each harness. It is all data: a harness is a folder with an `adapter.toml`.

mod spec;

use std::collections::BTreeMap;
use std::ops::Deref;

use anyhow::Result;
use camino::Utf8PathBuf;

pub use spec::{AdapterSpec, Mapping, Quirk, Subagents, Verb};

use crate::config::{Scope, Site, env_path, parse_toml};
use crate::error::hinted;
use crate::{embedded, files, text};

const SPEC_FILE: &str = "adapter.toml";

#[derive(Debug)]
pub struct Adapter {
    pub name: String,
    spec: AdapterSpec,
    /// The other files of its folder: `verbs.md` and the glue templates.
    pub files: BTreeMap<String, String>,
}

impl Deref for Adapter {
    type Target = AdapterSpec;

    fn deref(&self) -> &AdapterSpec {
        &self.spec
    }
}

impl Adapter {
    /// The harness's folder in a scope, as an absolute path.
    pub fn root(&self, site: &Site) -> Result<Utf8PathBuf> {
        if site.scope == Scope::Project {
            return Ok(site.base.join(&*self.paths.project));
        }
        for moved in &self.paths.moved_by {
            if let Some(folder) = env_path(&moved.variable, &site.base)? {
                return Ok(files::join(folder.as_str(), moved.join.as_deref().unwrap_or_default()).into());
            }
        }
        Ok(site.base.join(&*self.paths.user))
    }

    /// Whether a path below the root is one that gstack could have written.
    pub fn may_own(&self, path: &str) -> bool {
        let in_a_skill = files::below(&self.paths.skills, path).is_some_and(|rest| rest.contains('/'));
        in_a_skill || self.glue.iter().any(|glue| glue.could_be(path))
    }

    /// One of its files, as it is shown to the user.
    pub fn shown(&self, file: &str) -> String {
        format!("adapters/{}/{file}", self.name)
    }

    pub fn is_on_path(&self) -> bool {
        self.programs.iter().any(|program| which::which(program).is_ok())
    }
}

/// The known adapters, sorted by name.
pub struct Adapters(Vec<Adapter>);

impl Adapters {
    pub fn load() -> Result<Self> {
        let mut adapters = Vec::new();
        for folder in embedded::ADAPTERS.dirs() {
            let name = folder.path().to_string_lossy().into_owned();
            let entry = |(path, bytes): (&str, &[u8])| {
                (files::split(path).1.to_owned(), String::from_utf8_lossy(bytes).into_owned())
            };
            let mut files: BTreeMap<_, _> = embedded::files(folder).into_iter().map(entry).collect();
            let spec = files.remove(SPEC_FILE).unwrap_or_default();
            let spec = parse_toml(&format!("adapters/{name}/{SPEC_FILE}"), spec.as_bytes())?;
            adapters.push(Adapter { name, spec, files });
        }
        adapters.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self(adapters))
    }

    pub fn find(&self, name: &str) -> Option<&Adapter> {
        self.iter().find(|adapter| adapter.name.eq_ignore_ascii_case(name))
    }

    pub fn get(&self, name: &str) -> Result<&Adapter> {
        self.find(name)
            .ok_or_else(|| hinted(format!("unknown harness `{name}`"), text::choices(name, "harnesses", self.names())))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|adapter| adapter.name.as_str())
    }
}

impl Deref for Adapters {
    type Target = [Adapter];

    fn deref(&self) -> &[Adapter] {
        &self.0
    }
}
