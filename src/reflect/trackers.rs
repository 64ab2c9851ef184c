//! Files lessons as issues for a person to decide on: local Markdown files, or GitHub through `gh`.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::lessons::Lesson;
use crate::config::Site;
use crate::error::hinted;
use crate::files::{self, shown};
use crate::pack::Header;
use crate::{limits, stored};

pub const LABEL: &str = "needs-human-decision";
const VERSION: u32 = 1;
const LOCAL_FOLDER: &str = ".g-stack/lessons";
/// In the state folder: a receipt for each lesson that went to GitHub, which is as good as a local issue.
const RECEIPTS: &str = "lessons";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Tracker {
    Local,
    Github,
}

#[derive(Clone, Serialize)]
pub struct Filed {
    pub id: String,
    pub title: String,
    /// A path or a URL.
    pub location: String,
}

/// What filing one lesson sends.
#[derive(Serialize)]
pub struct Submission {
    /// The `gh` command that gets `content` on stdin, or none where `content` is written to `path`.
    pub command: Option<Vec<String>>,
    pub path: Option<Utf8PathBuf>,
    pub content: String,
}

pub struct Filer<'a> {
    project: &'a Site,
    tracker: Tracker,
    /// By id, each with its location.
    known: HashMap<String, String>,
    has_label: bool,
}

impl<'a> Filer<'a> {
    /// Knows what this machine has filed. It asks no server.
    pub fn new(project: &'a Site, tracker: Tracker) -> Result<Self> {
        let known = list(project, tracker)?.into_iter().map(|filed| (filed.id, filed.location)).collect();
        Ok(Self { project, tracker, known, has_label: false })
    }

    /// Learns what anybody has filed, and what a run that was cut short left no receipt for.
    pub fn ask_the_tracker(&mut self) -> Result<()> {
        if self.tracker == Tracker::Local {
            return Ok(());
        }
        which::which("gh").map_err(|_| {
            hinted(
                "the program `gh` is not on PATH",
                "install GitHub's CLI and run `gh auth login`, or leave out --tracker",
            )
        })?;
        let read = |arguments: &[&str]| {
            Ok::<Vec<Value>, anyhow::Error>(serde_json::from_str(&self.gh(arguments, "")?).unwrap_or_default())
        };
        let issues = read(&["issue", "list", "--state=all", "--limit=1000", "--json=url,body"])?;
        self.has_label =
            read(&["label", "list", "--limit=1000", "--json=name"])?.iter().any(|label| label["name"] == LABEL);
        let marked = |issue: &Value| {
            Some((
                issue["body"].as_str()?.rsplit_once(MARKER)?.1.split(' ').next()?.to_owned(),
                issue["url"].as_str()?.to_owned(),
            ))
        };
        self.known.extend(issues.iter().filter_map(marked));
        Ok(())
    }

    pub fn location(&self, lesson: &Lesson) -> Option<&String> {
        self.known.get(&lesson.id)
    }

    pub fn submission(&self, lesson: &Lesson) -> Result<Submission> {
        Ok(match self.tracker {
            Tracker::Local => {
                let words = lesson.title.to_lowercase();
                let slug = words
                    .split(|c: char| !c.is_ascii_alphanumeric())
                    .filter(|word| !word.is_empty())
                    .take(6)
                    .map(|word| &word[..word.len().min(20)]);
                let name = slug.chain([&lesson.id[..8]]).collect::<Vec<_>>().join("-");
                Submission {
                    command: None,
                    path: Some(folder(self.project, Tracker::Local)?.join(format!("{name}.md"))),
                    content: to_markdown(lesson, None),
                }
            }
            Tracker::Github => {
                let command = [
                    "gh",
                    "issue",
                    "create",
                    &format!("--title={}", lesson.title),
                    &format!("--label={LABEL}"),
                    "--body-file=-",
                ];
                Submission {
                    command: Some(command.map(String::from).into()),
                    path: None,
                    content: format!("{}\n\n{MARKER}{} -->\n", lesson.body, lesson.id),
                }
            }
        })
    }

    /// Returns the new issue's location.
    pub fn file(&mut self, lesson: &Lesson) -> Result<String> {
        let Submission { command, path, content } = self.submission(lesson)?;
        if let Some(path) = path {
            return files::write_state(&files::without_links(path.clone())?, content.as_bytes())
                .map(|()| shown(&path).into());
        }
        if !self.has_label {
            // If it cannot be made, creating the issue says why.
            self.has_label =
                self.gh(&["label", "create", LABEL, "--description=A proposed lesson: accept or close it"], "").is_ok();
        }
        let arguments: Vec<_> = command.iter().flatten().skip(1).map(String::as_str).collect();
        let url = self.gh(&arguments, &content)?.lines().last().unwrap_or_default().to_owned();
        files::publish(
            &self.project.make_state(RECEIPTS)?.join(format!("{}.md", lesson.id)),
            to_markdown(lesson, Some(&url)).as_bytes(),
        )?;
        Ok(url)
    }

    fn gh(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = Command::new("gh");
        command.args(arguments).current_dir(&self.project.base).env("GH_PROMPT_DISABLED", "1");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run gh")?;
        let (stdin, input) = (child.stdin.take(), input.to_owned());
        std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let output = child.wait_with_output()?;
        if !output.status.success() {
            bail!("gh {} failed: {}", arguments[..2].join(" "), String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }
}

const MARKER: &str = "<!-- g-stack-lesson: ";

fn folder(project: &Site, tracker: Tracker) -> Result<Utf8PathBuf> {
    if tracker == Tracker::Local {
        project.boundary.resolve(&project.base.join(LOCAL_FOLDER))
    } else {
        project.state(RECEIPTS)
    }
}

/// The YAML header of a filed lesson. Its text follows.
#[derive(Serialize, JsonSchema)]
pub struct LessonHeader<'a> {
    version: u32,
    /// Follows from its words, so that it is not filed twice.
    id: &'a str,
    title: &'a str,
    labels: [&'a str; 1],
    /// Only in the receipt for an issue on GitHub.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
}

fn to_markdown(Lesson { id, title, body }: &Lesson, url: Option<&str>) -> String {
    let header = serde_json::json!(LessonHeader { version: VERSION, id, title, labels: [LABEL], url });
    let lines = header.as_object().into_iter().flatten().map(|(key, value)| format!("{key}: {value}\n"));
    format!("---\n{}---\n{body}\n", lines.collect::<String>())
}

/// What this project has filed in one tracker, by file name.
pub fn list(project: &Site, tracker: Tracker) -> Result<Vec<Filed>> {
    let mut filed = Vec::new();
    for path in files::entries(&folder(project, tracker)?).filter(|path| path.extension() == Some("md")) {
        let header = Header::parse(
            shown(&path),
            &files::read_optional(&project.boundary.resolve(&path)?, limits::CONFIG_BYTES)?.unwrap_or_default(),
        )?;
        let version = header.values.get("version").and_then(|version| version.as_i64().ok()?.try_into().ok());
        stored::refuse_newer(&path, version.unwrap_or(VERSION), VERSION)?;
        let location = header.get("url").unwrap_or(shown(&path)).into();
        filed.extend(header.get("id").zip(header.get("title")).map(|(id, title)| Filed {
            id: id.into(),
            title: title.into(),
            location,
        }));
    }
    Ok(filed)
}
