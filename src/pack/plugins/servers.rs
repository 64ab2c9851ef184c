//! Reads a plugin's MCP servers.

use std::collections::HashSet;

use anyhow::Result;

use super::cursor;
use super::json_file::is_a_remark;
use super::manifest::Form;
use super::parts::Reader;
use crate::files::join;
use crate::pack::names::file_safe;
use crate::pack::{Body, Kind};

impl Reader<'_> {
    pub fn read_servers(&mut self) -> Result<()> {
        let (folder, form) = (&self.spec.folder, self.spec.form);
        let defaults = match form {
            Form::Plugin | Form::Pack => vec![join(folder, ".mcp.json")],
            Form::CursorPlugin => vec![join(folder, ".mcp.json"), join(folder, "mcp.json")],
            // A project keeps the file beside the harness's folder.
            Form::ClaudeFolder => vec![".mcp.json".into()],
            Form::CursorFolder => vec![join(folder, "mcp.json")],
        };
        let is_cursors = matches!(form, Form::CursorPlugin | Form::CursorFolder);
        let mut names = HashSet::new();
        for (path, document) in self.documents(Kind::Mcp, &defaults, "mcpServers")? {
            let Some(servers) = document.get("mcpServers").unwrap_or(&document).as_object() else {
                self.refuse_json("", &path, "`mcpServers` is not an object with a key for each server");
                continue;
            };
            for (own_name, server) in servers.iter().filter(|(key, _)| !is_a_remark(key)) {
                if !self.admits(own_name, &path, server) {
                    continue;
                }
                let name = file_safe(own_name);
                if name.is_empty() || !(server["command"].is_string() || server["url"].is_string()) {
                    let what = format!("the MCP server `{own_name}` needs a name, and a `command` or a `url`");
                    self.refuse_json(own_name, &path, &what);
                    continue;
                }
                // A later server replaces one of its name.
                if !names.insert(name.clone()) {
                    self.remove(Kind::Mcp, &name);
                }
                let server = if is_cursors { cursor::server(server) } else { server.clone() };
                self.add(own_name, name, &path, Body::McpServer(server));
            }
        }
        Ok(())
    }
}
