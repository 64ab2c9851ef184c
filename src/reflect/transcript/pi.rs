//! pi's transcripts.

use std::collections::BTreeSet;
use std::fs::File;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::Deserialize;
use serde_json::Value;

use super::branch::{Link, Parent, Tree, key};
use super::find::{Finder, Session};
use super::{Events, Format, Index, Kind, lines, text_of};
use crate::files::entries;
use crate::spawn::backend::settings;

pub struct Pi;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    id: Option<&'a str>,
    parent_id: Option<&'a str>,
}

impl Format for Pi {
    fn harness(&self) -> &'static str {
        "pi"
    }

    fn recognises(&self, start: &str) -> bool {
        start.contains("\"parentId\"") || start.replace(' ', "").starts_with("{\"type\":\"session\",")
    }

    fn index(&self, file: &File) -> Result<Index> {
        let parse = |line: &[u8]| {
            let Head { kind, id, parent_id } = serde_json::from_slice(line).ok()?;
            if kind == Some("session") {
                return Some(None);
            }
            let parent = parent_id.map_or(Parent::None, |parent| Parent::Record(key(parent)));
            let is_shown = matches!(kind, Some("message" | "compaction" | "branch_summary" | "custom_message"));
            Some(id.map(|id| Link { id: key(id), parent, reply: None, is_result: false, is_shown }))
        };
        let mut tree = Tree::default();
        let damaged = lines::scan(file, parse, |span, link| {
            if let Some(link) = link {
                tree.add(span, link);
            }
        })?;
        Ok(tree.into_index(damaged))
    }

    fn events(&self, line: &[u8], events: &mut Events) -> serde_json::Result<()> {
        let mut record: Value = serde_json::from_slice(line)?;
        events.time = record["timestamp"].as_str().map(String::from);
        let mut take = |pointer| record.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        let (summary, own, content) = (take("/summary"), take("/content"), take("/message/content"));
        let message = &record["message"];
        match (record["type"].as_str(), message["role"].as_str()) {
            (Some("compaction"), _) => events.add(Kind::Compaction, text_of(summary)),
            (Some("branch_summary"), _) => events.add(Kind::Context, text_of(summary)),
            (Some("custom_message"), _) => events.add(Kind::Context, text_of(own)),
            (_, Some("user")) => add_typed(text_of(content), events),
            (_, Some("toolResult")) => {
                events.result(&message["toolCallId"], text_of(content), message["isError"] == true)
            }
            (_, Some("assistant")) => {
                let blocks = if let Value::Array(blocks) = content { blocks } else { vec![content] };
                for block in blocks {
                    match block["type"].as_str() {
                        Some("toolCall") => events.call(&block["id"], &block["name"], &block["arguments"]),
                        _ => events.add(Kind::Assistant, text_of(block)),
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn candidates(&self, finder: &Finder, id: Option<&str>) -> Result<Vec<Session>> {
        let start = format!("--{}", finder.project().as_str().trim_start_matches('/').replace(['/', '\\', ':'], "-"));
        let folders = entries(&finder.folder_of(self)?.join("sessions"));
        let folders = folders.filter(|folder| id.is_some() || Finder::is_named_after(folder, &start));
        let files = folders.chain(chosen_folders(finder)?).flat_map(|folder| entries(&folder));
        Ok(files.filter_map(|path| Session::in_file(&Pi, path.file_stem()?.rsplit('_').next()?, &path)).collect())
    }

    fn confirm(&self, finder: &Finder, session: &Session) -> bool {
        finder.was_started_here(session)
    }
}

/// The folders that the environment, the user's settings or the project's have pi keep its sessions in.
fn chosen_folders(finder: &Finder) -> Result<BTreeSet<Utf8PathBuf>> {
    let environment = &finder.places.environment;
    let home = &environment.home;
    let mut folders = BTreeSet::from_iter(environment.folder("PI_CODING_AGENT_SESSION_DIR")?);
    // A relative path is taken from where pi was started.
    for start in [finder.project(), &environment.current_folder] {
        for path in [finder.folder_of(&Pi)?.join("settings.json"), start.join(".pi/settings.json")] {
            if let Some(folder) = settings::read(&path).unwrap_or_default()["sessionDir"].as_str() {
                let folder = folder.strip_prefix("~/").map_or_else(|| start.join(folder), |rest| home.join(rest));
                folders.extend(folder.canonicalize_utf8().ok());
            }
        }
    }
    Ok(folders)
}

/// `/skill:g task` is stored with the skill's text in front of the task.
fn add_typed(text: String, events: &mut Events) {
    if let Some(rest) = text.strip_prefix("<skill name=\"")
        && let Some((name, _)) = rest.split_once('"')
        && let Some((skill, task)) = text.split_once("\n</skill>")
    {
        events.add(Kind::User, format!("/{name} {}", task.trim()).trim());
        events.add(Kind::Context, skill);
    } else {
        events.add(Kind::User, text);
    }
}
