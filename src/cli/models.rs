//! `gstack models`

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Answer, ui};
use crate::adapter::{Adapter, Adapters};
use crate::config::{self, BackendName, EVERY_ROLE, LOCAL_CONFIG, Model, Places, RoleConfig};
use crate::error::hinted;
use crate::files::shown;
use crate::spawn::input::Inputs;
use crate::spawn::models::{Choice, Layer, Models};
use crate::text;

/// Show or choose the backend and model of each role
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack models list
  gstack models set synthesizer --backend pi --model openai/gpt-5
  gstack models get explorer --harness claude-code --json")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print `BACKEND MODEL`, a line for each role
    #[command(after_help = "Example:\n  gstack models get explorer synthesizer")]
    Get {
        #[arg(required = true, value_name = "ROLE")]
        roles: Vec<String>,
        /// Also say, in the JSON's `via`, whether this harness's own subagent tool can run the role
        #[arg(long, value_name = "H")]
        harness: Option<String>,
    },
    /// Show every role, with its model family and where the choice comes from
    #[command(after_help = "Example:\n  gstack models list --json")]
    List,
    /// Choose for one role, or for all with `default`
    #[command(after_help = "Example:\n  gstack models set reviewer --backend codex --project")]
    Set(Set),
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("value").args(["backend", "model"]).multiple(true).required(true))]
#[command(group = clap::ArgGroup::new("place").args(["user", "project", "local"]))]
struct Set {
    role: String,
    /// pi, claude, codex, opencode or gemini; for tasks, also attached
    #[arg(long)]
    backend: Option<BackendName>,
    /// A model as the backend names it, or `default`
    #[arg(long)]
    model: Option<Model>,
    /// Write your own config.toml [default]
    #[arg(long)]
    user: bool,
    /// Write the project's g-stack.toml
    #[arg(long)]
    project: bool,
    /// Write the project's g-stack.local.toml, which is yours alone
    #[arg(long)]
    local: bool,
}

/// What `gstack models get --json` prints for each role.
#[derive(Serialize, JsonSchema)]
pub struct ChoiceJson {
    role: String,
    backend: &'static str,
    model: String,
    family: &'static str,
    source: Layer,
    /// With `--harness`: `native` or `gstack`.
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<&'static str>,
}

impl ChoiceJson {
    fn new(choice: Choice, harness: Option<&Adapter>) -> Self {
        let via = harness.map(|harness| if choice.is_native_in(harness) { "native" } else { "gstack" });
        Self {
            family: choice.family(),
            role: choice.role,
            backend: choice.backend.name(),
            model: choice.model,
            source: choice.source,
            via,
        }
    }
}

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    let models = Models::load(&places)?;
    match &args.command {
        Command::Get { roles, harness } => {
            let adapters = Adapters::load(&places.user)?;
            let harness = harness.as_ref().map(|name| adapters.get(name)).transpose()?;
            let line = |role: &String| {
                let choice =
                    ChoiceJson::new(models.resolve(&role_name(role)?, &RoleConfig::default(), harness), harness);
                Ok(if args.json {
                    serde_json::to_string(&choice)?
                } else {
                    format!("{} {}", choice.backend, choice.model)
                } + "\n")
            };
            ui::print(&roles.iter().map(line).collect::<Result<String>>()?)?;
        }
        Command::List => {
            let mut roles = Inputs(&places).role_names();
            roles.extend(models.configured());
            show(roles.iter().map(|role| models.resolve(role, &RoleConfig::default(), None)), args.json)?;
        }
        Command::Set(set) => show([write(set, &places)?], args.json)?,
    }
    Ok(Answer::Yes)
}

/// A router knows its roles by path.
fn role_name(role: &str) -> Result<String> {
    let name = crate::files::split(role).1.to_lowercase();
    let name = name.strip_suffix(".md").unwrap_or(&name);
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_') {
        return Err(hinted(format!("`{role}` is no role's name"), "`gstack models list` shows the roles"));
    }
    Ok(name.into())
}

fn write(set: &Set, places: &Places) -> Result<Choice> {
    let role = role_name(&set.role)?;
    let known = Inputs(places).role_names();
    if role != EVERY_ROLE && !known.contains(&role) {
        let hint = text::choices(&role, "roles", known.iter().map(String::as_str));
        ui::note(&format!("g has no role `{role}`, so this counts only for another pack's; {hint}"));
    }
    let (layer, path) = match (set.project, set.local) {
        (true, _) => (Layer::Project, places.project.boundary.resolve(&places.project.config)?),
        (_, true) => (Layer::Local, places.project.boundary.resolve(&places.project.base.join(LOCAL_CONFIG))?),
        _ => (Layer::User, places.user.config.clone()),
    };
    let is_new = !path.exists();
    config::set_role(&path, &role, set.backend, set.model.as_ref())?;
    ui::note(&format!(
        "wrote {}{}",
        shown(&path),
        if is_new && set.local { "; keep it out of version control" } else { "" }
    ));
    let choice = Models::load(places)?.resolve(&role, &RoleConfig::default(), None);
    if choice.source > layer {
        ui::note(&format!("in this project, the {} config wins over it", choice.source.name()));
    }
    Ok(choice)
}

fn show(choices: impl IntoIterator<Item = Choice>, json: bool) -> Result<()> {
    let choices: Vec<_> = choices.into_iter().map(|choice| ChoiceJson::new(choice, None)).collect();
    if json {
        return ui::print_json(&serde_json::json!({ "roles": choices }));
    }
    let rows = choices.iter().map(|choice| {
        [&*choice.role, choice.backend, &choice.model, choice.family, choice.source.name()].map(String::from)
    });
    ui::print(&ui::table(["ROLE", "BACKEND", "MODEL", "FAMILY", "SOURCE"], rows))
}
