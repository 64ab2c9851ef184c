//! What a pack costs a model's context in one harness.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::every_turn;
use super::reach::Reached;
use super::unit::Unit;
use crate::adapter::Adapter;
use crate::pack::{Kind, Part, RouterPack};
use crate::render::Output;

pub const ROUTER_BUDGET: usize = 3072;
pub const EVERY_TURN_BUDGET: usize = 300;

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub struct Size {
    pub bytes: usize,
    /// An estimate: a quarter of the bytes.
    pub tokens: usize,
}

impl Size {
    pub fn of(bytes: usize) -> Self {
        Self { bytes, tokens: bytes.div_ceil(4) }
    }
}

#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    pub harness: String,
    /// The names and descriptions that the harness shows the model, and the rules that always hold.
    pub every_turn: Size,
    /// For a plain collection, what that is made of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kinds: Option<Kinds>,
    /// The entry file, loaded when the router starts.
    pub router: Size,
    /// Each playbook with all that it links to.
    pub playbooks: Vec<PlaybookCost>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Kinds {
    pub skills: Size,
    pub commands: Size,
    pub agents: Size,
    pub rules: Size,
    /// How many MCP servers it gets. What their tools cost is known only once they run.
    pub servers: usize,
    /// How many hooks it gets. What they add is known only once they run.
    pub hooks: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct PlaybookCost {
    pub name: String,
    #[serde(flatten)]
    pub size: Size,
    #[schemars(with = "Vec<String>")]
    pub files: Reached,
}

impl Cost {
    pub fn of_router(unit: &Unit, pack: &RouterPack, adapter: &Adapter, output: &Output) -> Self {
        let mut listed_pages = Vec::from_iter(unit.files.get(&pack.router).copied());
        for glue in adapter.glue.iter().filter(|glue| glue.advertised) {
            let glue_path = glue.path(&pack.name);
            listed_pages.extend(output.files().find(|(path, _)| *path == glue_path).map(|(_, page)| page));
        }
        let headers = listed_pages.into_iter().filter_map(|page| every_turn::header_of(page));
        let listed = headers.map(|header| every_turn::listed_bytes(header.get("name").unwrap_or_default(), &header));
        Self {
            harness: adapter.name.clone(),
            every_turn: Size::of(listed.sum()),
            router: Size::of(size(unit, &pack.router)),
            ..Self::default()
        }
    }

    /// The skills' bytes are given, since `check` renders skills only where it has to.
    pub fn of_collection(skill_bytes: usize, adapter: &Adapter, output: &Output) -> Self {
        let of_kind = |kind: Kind| output.items.iter().filter(move |item| item.kind == kind);
        let size_of = |kind: Kind| Size::of(of_kind(kind).map(|item| every_turn::item_bytes(adapter, item)).sum());
        let kinds = Kinds {
            skills: Size::of(skill_bytes),
            commands: size_of(Kind::Command),
            agents: size_of(Kind::Agent),
            rules: size_of(Kind::Rule),
            servers: of_kind(Kind::Mcp).count(),
            hooks: of_kind(Kind::Hook).count(),
        };
        let every_turn = Size::of(kinds.skills.bytes + kinds.commands.bytes + kinds.agents.bytes + kinds.rules.bytes);
        Self { harness: adapter.name.clone(), every_turn, kinds: Some(kinds), ..Self::default() }
    }
}

pub fn of_playbooks(unit: &Unit, pack: &RouterPack) -> Vec<PlaybookCost> {
    let links = unit.links(pack);
    let sizes: Vec<_> = links.files.iter().map(|path| size(unit, path)).collect();
    let circles = links.circles();
    // The playbooks of one circle reach the same files, so each circle is walked once.
    let mut totals_by_circle = HashMap::new();
    let mut costs = Vec::new();
    for (name, path, _) in pack.parts(Part::Playbook) {
        let Some(start) = links.position(path) else { continue };
        let (count, bytes) = *totals_by_circle.entry(circles[start]).or_insert_with(|| {
            let reached: Vec<usize> = links.reached([start]).map(|file| sizes[file]).collect();
            (reached.len(), reached.iter().sum())
        });
        let files = Reached { links: links.clone(), start, count };
        costs.push(PlaybookCost { name: name.into(), size: Size::of(bytes), files });
    }
    costs
}

pub fn size(unit: &Unit, path: &str) -> usize {
    unit.files.get(path).and_then(|blob| blob.bytes().ok()).map_or(0, |bytes| bytes.len())
}
