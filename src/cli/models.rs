//! `gstack models`

use anyhow::Result;

use super::{Answer, ui};
use crate::adapter::Adapters;
use crate::config::{BackendName, EVERY_ROLE, Member, Model, Places, RoleChange};
use crate::error::hinted;
use crate::files::shown;
use crate::roles::auto;
use crate::roles::report::{self, RoleReport};
use crate::roles::set::Edit;
use crate::spawn::input::Inputs;
use crate::spawn::models::{Layer, Models};
use crate::text;

/// Show or choose which harness and model run each kind of subagent
#[derive(clap::Args)]
#[command(after_help = "A role is a kind of subagent, such as `reviewer`. A backend is the harness that runs it.
A family is the maker of a model.

Examples:
  gstack models list
  gstack models set synthesizer --backend pi --model openai/gpt-5
  gstack models get explorer --harness claude-code --json")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print `BACKEND MODEL`, a line for each role
    #[command(after_help = "Example:\n  gstack models get explorer synthesizer")]
    Get {
        /// A role from `gstack models list`
        #[arg(required = true, value_name = "ROLE")]
        roles: Vec<String>,
        /// Also say, in the JSON's `via`, whether this harness's own subagent tool can run the role
        #[arg(long, value_name = "H")]
        harness: Option<String>,
    },
    /// Show every role, with its model family, where the choice comes from, and whether it can run here
    #[command(after_help = "Example:\n  gstack models list --json")]
    List,
    /// Choose for one role, or for all with `default`
    #[command(after_help = "Examples:
  gstack models set reviewer --backend codex --project
  gstack models set critic --panel claude:opus,codex")]
    Set(Set),
    /// Have models of other makers judge your work, from the backends that are signed in
    #[command(after_help = "Example:\n  gstack models auto --lead claude")]
    Auto {
        /// The backend that you work in [default: the one that runs this command, else the role `default`'s, else the first signed in]
        #[arg(long, value_name = "BACKEND")]
        lead: Option<BackendName>,
        /// Also replace what the file already chooses for these roles
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("value").args(["backend", "model", "panel"]).multiple(true).required(true))]
struct Set {
    /// A role from `gstack models list`, or `default` for all of them
    role: String,
    /// pi, claude, codex, opencode or gemini; for tasks, also attached
    #[arg(long)]
    backend: Option<BackendName>,
    /// A model as the backend names it, or `default`
    #[arg(long)]
    model: Option<Model>,
    /// Run each brief on all of these, with commas between them
    #[arg(long, value_name = "BACKEND[:MODEL]", value_delimiter = ',', conflicts_with_all = ["backend", "model"])]
    panel: Vec<Member>,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
struct Place {
    /// Write your own config.toml [default]
    #[arg(long, conflicts_with_all = ["project", "local"])]
    user: bool,
    /// Write the project's g-stack.toml
    #[arg(long, conflicts_with = "local")]
    project: bool,
    /// Write the project's g-stack.local.toml, which is yours alone
    #[arg(long)]
    local: bool,
    /// Show what would be chosen, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Place {
    fn layer(&self) -> Layer {
        if self.project {
            Layer::Project
        } else if self.local {
            Layer::Local
        } else {
            Layer::User
        }
    }
}

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    let models = Models::load(&places)?;
    let reports = match &args.command {
        Command::Get { roles, harness } => {
            let adapters = Adapters::load(&places.user)?;
            let harness = match harness {
                Some(name) => Some(adapters.get(name)?),
                None => None,
            };
            let roles = roles.iter().map(|role| role_name(role)).collect::<Result<Vec<_>>>()?;
            for role in &roles {
                note_if_unknown(role, &places);
            }
            for report in report::of_roles(&roles, &models, harness, &places)? {
                if args.json {
                    ui::print(&format!("{}\n", serde_json::to_string(&report)?))?;
                } else {
                    ui::print(&format!("{} {}\n", report.first.backend, report.first.model))?;
                }
            }
            return Ok(Answer::Yes);
        }
        Command::List => {
            let mut roles = Inputs(&places).role_names();
            roles.extend(models.configured());
            report::of_roles(&Vec::from_iter(roles), &models, None, &places)?
        }
        Command::Set(set) => {
            let role = role_name(&set.role)?;
            note_if_unknown(&role, &places);
            let change = if set.panel.is_empty() {
                RoleChange::One { backend: set.backend, model: set.model.clone() }
            } else {
                RoleChange::Panel(set.panel.clone())
            };
            write(vec![(role, change)], &set.place, models, &places)?
        }
        Command::Auto { lead, force, place } => {
            let auto = auto::choose(&places, &models, *lead)?;
            ui::note(&format!("the lead is {} ({}); name another with --lead", auto.lead, auto.lead_family));
            let mut changes = Vec::new();
            for (role, change) in auto.changes {
                if !force && models.chooses(place.layer(), &role) {
                    ui::note(&format!("kept your choice for {role}; --force replaces it"));
                } else {
                    changes.push((role, change));
                }
            }
            write(changes, place, models, &places)?
        }
    };
    if args.json {
        ui::print_json(&serde_json::json!({ "roles": reports }))?;
    } else {
        print_table(&reports)?;
    }
    Ok(Answer::Yes)
}

/// The name in `role`, which may also be a path, since that is how a router knows its roles.
fn role_name(role: &str) -> Result<String> {
    let name = crate::files::split(role).1.to_lowercase();
    let name = name.strip_suffix(".md").unwrap_or(&name);
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_') {
        return Err(hinted(format!("`{role}` is no role's name"), "`gstack models list` shows the roles"));
    }
    Ok(name.into())
}

/// An unknown role is no error, since a pack that gstack did not install may have it.
fn note_if_unknown(role: &str, places: &Places) {
    let inputs = Inputs(places);
    let is_known = role == EVERY_ROLE || crate::testing::evals::ROLES.contains(&role) || inputs.role(role).is_ok();
    if !is_known {
        let hint = text::choices(role, "roles", inputs.role_names().iter().map(String::as_str));
        ui::note(&format!("neither g nor an installed pack has a role `{role}`; {hint}"));
    }
}

fn write(
    changes: Vec<(String, RoleChange)>,
    place: &Place,
    models: Models,
    places: &Places,
) -> Result<Vec<RoleReport>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let edit = Edit::plan(place.layer(), changes, models, places)?;
    if place.dry_run {
        ui::note(&format!("would write {}", shown(&edit.path)));
    } else {
        let advice = if place.local && !edit.path.exists() { "; keep it out of version control" } else { "" };
        edit.write()?;
        ui::note(&format!("wrote {}{advice}", shown(&edit.path)));
    }
    for report in &edit.reports {
        if report.source > place.layer() {
            ui::note(&format!("in this project, the {} config wins for {}", report.source.name(), report.role));
        }
    }
    Ok(edit.reports)
}

fn print_table(reports: &[RoleReport]) -> Result<()> {
    let mut rows = Vec::new();
    for report in reports {
        for member in report.members() {
            let can_run = member.problem.as_ref().map_or("yes".into(), |problem| format!("no: {problem}"));
            let row = [&*report.role, member.backend, &member.model, member.family, report.source.name(), &can_run];
            rows.push(row.map(String::from));
        }
    }
    ui::print(&ui::table(["ROLE", "BACKEND", "MODEL", "FAMILY", "SOURCE", "CAN RUN"], rows))
}
