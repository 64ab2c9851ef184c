//! `gstack harnesses`

use anyhow::Result;
use serde::Serialize;

use super::{Answer, ui};
use crate::adapter::{Adapter, Adapters};
use crate::config::{Places, Scope};
use crate::files;
use crate::pack::BUILT_IN;

/// List the harnesses that gstack can install for
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gstack harnesses --json")]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Harness<'a> {
    name: &'a str,
    title: &'a str,
    aliases: &'a [String],
    on_path: bool,
    user_skills: String,
    project_skills: String,
    /// What one types to start the built-in router.
    start: String,
    /// `run`, `docs`, or `user` for an adapter that the user added.
    verified: &'a str,
    version: Option<&'a str>,
    extras: Vec<&'a str>,
    takes: Takes,
}

/// Where each kind of item goes in a project, from the harness's folder. `None` where the harness has no such kind.
#[derive(Serialize)]
struct Takes {
    command: Option<String>,
    agent: Option<String>,
    rule: Option<String>,
    mcp: Option<String>,
    hook: Option<String>,
}

impl Takes {
    fn of(adapter: &Adapter) -> Self {
        let rule = adapter.rules.as_ref().and_then(|rules| match &rules.files {
            Some(files) => Some(files.file.path("*")),
            None => Some(rules.project.as_ref()?.creates.as_ref()?.as_str().into()),
        });
        Self {
            command: adapter.commands.as_ref().map(|commands| commands.file.path("*")),
            agent: adapter.agents.as_ref().map(|agents| agents.file.path("*")),
            rule,
            mcp: adapter.mcp.as_ref().map(|mcp| mcp.file(Scope::Project).to_string()),
            hook: adapter.hooks.as_ref().map(|hooks| hooks.file("*")),
        }
    }
}

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    let adapters = Adapters::load(&places.user)?;
    let harnesses = adapters.all().map(|adapter| describe(adapter, &places)).collect::<Result<Vec<_>>>()?;
    if args.json {
        return ui::print_json(&serde_json::json!({ "harnesses": harnesses })).map(|()| Answer::Yes);
    }
    let row = |harness: Harness| {
        let user = files::below(places.user.base.as_str(), &harness.user_skills)
            .map_or(harness.user_skills.clone(), |rest| format!("~/{rest}"));
        let verified = harness.version.map_or_else(|| harness.verified.into(), |version| format!("run, {version}"));
        [
            harness.name.into(),
            if harness.on_path { "yes" } else { "" }.into(),
            user,
            harness.project_skills,
            harness.start,
            verified,
            harness.extras.join(", "),
        ]
    };
    ui::print(&ui::table(
        ["HARNESS", "ON PATH", "USER", "PROJECT", "START", "VERIFIED BY", "EXTRAS"],
        harnesses.into_iter().map(row),
    ))?;
    Ok(Answer::Yes)
}

fn describe<'a>(adapter: &'a Adapter, places: &Places) -> Result<Harness<'a>> {
    Ok(Harness {
        name: &adapter.name,
        title: &adapter.title,
        aliases: &adapter.aliases,
        on_path: adapter.is_on_path(places),
        user_skills: adapter.root(places, Scope::User)?.join(&*adapter.paths.skills).into(),
        project_skills: files::join(&adapter.paths.project, &adapter.paths.skills),
        start: if adapter.has_a_known_start() { adapter.start(BUILT_IN) } else { format!("use the {BUILT_IN} skill") },
        verified: match (&adapter.folder, &adapter.verified) {
            (Some(_), _) => "user",
            (_, Some(_)) => "run",
            _ => "docs",
        },
        version: if adapter.folder.is_none() { adapter.verified.as_deref() } else { None },
        extras: adapter.extras.iter().map(|extra| extra.name.as_str()).collect(),
        takes: Takes::of(adapter),
    })
}
