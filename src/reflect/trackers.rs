//! Files lessons as issues for a person to decide on: local Markdown files, or GitHub through `gh`.

use std::collections::HashMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::Serialize;

use super::github::{self, Repository};
use super::lessons::Lesson;
use crate::config::Places;
use crate::files::{self, shown};
use crate::install::Effect;
use crate::pack::Header;
use crate::{limits, stored};

pub const LABEL: &str = "needs-human-decision";
const VERSION: u32 = 1;
const LOCAL_FOLDER: &str = ".g-stack/lessons";
/// Holds a receipt for each lesson that went to GitHub. Like the decision log, it lies in the kept folder where it can.
const RECEIPTS: &str = "lessons";
/// Ends an issue's body with the lesson's id, by which any machine knows the lesson again.
const MARKER: &str = "<!-- g-stack-lesson: ";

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

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Filed,
    Duplicate,
    Planned,
    Failed,
}

/// What became of one lesson.
#[derive(Serialize)]
pub struct Outcome {
    pub id: String,
    pub title: String,
    pub status: Status,
    pub location: Option<String>,
    pub error: Option<String>,
    /// Only in a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submission: Option<Submission>,
}

/// Files each lesson that the tracker lacks. One that fails does not keep the others from being filed.
pub fn file_all(
    places: &Places,
    lessons: &[Lesson],
    tracker: Tracker,
    effect: Effect,
    note: fn(&str),
) -> Result<Vec<Outcome>> {
    let mut filer = Filer::new(places, tracker)?;
    if let Some(repository) = &filer.repository {
        note(&format!("the repository is {}", repository.name()));
    }
    // Two runs at once would each find a lesson missing from GitHub, and both file it.
    let _one_at_a_time;
    if tracker == Tracker::Github && effect == Effect::Write {
        _one_at_a_time = places.project.lock("lessons.lock")?;
        super::keep(places);
        filer.ask_github(lessons, note)?;
    }
    let mut outcomes = Vec::new();
    for lesson in lessons {
        let (id, title) = (lesson.id.clone(), lesson.title.clone());
        let planned = Outcome { id, title, status: Status::Planned, location: None, error: None, submission: None };
        outcomes.push(match (filer.known.get(&lesson.id), effect) {
            (Some(known), _) => Outcome { status: Status::Duplicate, location: Some(known.clone()), ..planned },
            (None, Effect::ReadOnly) => Outcome { submission: Some(filer.submission(lesson)?), ..planned },
            (None, Effect::Write) => match filer.file(lesson) {
                Ok(location) => Outcome { status: Status::Filed, location: Some(location), ..planned },
                Err(error) => Outcome { status: Status::Failed, error: Some(format!("{error:#}")), ..planned },
            },
        });
    }
    Ok(outcomes)
}

struct Filer<'a> {
    places: &'a Places,
    /// `None` for the local tracker.
    repository: Option<Repository>,
    /// The location of each lesson that has been filed, by its id.
    known: HashMap<String, String>,
    /// `None` once it is known that the repository cannot have the label.
    label: Option<&'static str>,
}

impl<'a> Filer<'a> {
    /// Knows what this machine has filed. It asks no server.
    fn new(places: &'a Places, tracker: Tracker) -> Result<Self> {
        let known = list(places, tracker)?.into_iter().map(|filed| (filed.id, filed.location)).collect();
        let repository = match tracker {
            Tracker::Local => None,
            Tracker::Github => Some(Repository::of(places)?),
        };
        Ok(Self { places, repository, known, label: Some(LABEL) })
    }

    /// Learns what anybody has filed on GitHub, and makes the label if any of `lessons` is new. `note` hears if it cannot.
    fn ask_github(&mut self, lessons: &[Lesson], note: impl Fn(&str)) -> Result<()> {
        let Some(repository) = &self.repository else { return Ok(()) };
        let has_news = |known: &HashMap<_, _>| lessons.iter().any(|lesson| !known.contains_key(&lesson.id));
        if !has_news(&self.known) {
            return Ok(());
        }
        for issue in repository.issues()? {
            if let Some((_, marked)) = issue.body.rsplit_once(MARKER) {
                self.known.insert(marked.split(' ').next().unwrap_or_default().into(), issue.url);
            }
        }
        if has_news(&self.known)
            && let Err(error) = repository.ensure_label(LABEL, "A proposed lesson: accept or close it")
        {
            note(&format!("the issues get no label, because {error:#}"));
            self.label = None;
        }
        Ok(())
    }

    fn submission(&self, lesson: &Lesson) -> Result<Submission> {
        Ok(match &self.repository {
            None => Submission {
                command: None,
                path: Some(local_folder(self.places)?.join(file_name(lesson))),
                content: to_markdown(lesson, None),
            },
            Some(repository) => Submission {
                command: Some(repository.create_command(&lesson.title, self.label)),
                path: None,
                content: format!("{}\n\n{MARKER}{} -->\n", lesson.body, lesson.id),
            },
        })
    }

    /// Returns the new issue's location.
    fn file(&self, lesson: &Lesson) -> Result<String> {
        let Submission { command, path, content } = self.submission(lesson)?;
        let Some(command) = command else {
            let path = files::without_links(path.unwrap_or_default())?;
            files::write_state(&path, content.as_bytes())?;
            return Ok(shown(&path).into());
        };
        let url = github::run(&command, &content)?.lines().last().unwrap_or_default().to_owned();
        let (name, receipt) = (format!("{}.md", lesson.id), to_markdown(lesson, Some(&url)));
        let keep = || files::publish(&self.places.make_kept_folder()?.join(RECEIPTS).join(&name), receipt.as_bytes());
        // A harness's sandbox may allow no write outside the project.
        if keep().is_err() {
            files::publish(&self.places.project.make_state(RECEIPTS)?.join(&name), receipt.as_bytes())?;
        }
        Ok(url)
    }
}

fn file_name(lesson: &Lesson) -> String {
    let title = lesson.title.to_lowercase();
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut parts: Vec<_> = words.take(6).map(|word| &word[..word.len().min(20)]).collect();
    parts.push(&lesson.id[..8]);
    format!("{}.md", parts.join("-"))
}

fn local_folder(places: &Places) -> Result<Utf8PathBuf> {
    places.project.boundary.resolve(&places.project.base.join(LOCAL_FOLDER))
}

/// The Markdown files in one of the project's folders.
fn files_in(places: &Places, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let paths = files::entries(folder).filter(|path| path.extension() == Some("md"));
    paths.map(|path| places.project.boundary.resolve(&path)).collect()
}

/// Moves the receipts that lie in the project to its kept folder.
pub fn keep_receipts(places: &Places) -> Result<()> {
    for path in files::entries(&places.project.state(RECEIPTS)?) {
        let path = files::without_links(path)?;
        let kept = places.make_kept_folder()?.join(RECEIPTS).join(path.file_name().unwrap_or_default());
        files::publish(&kept, &files::read_bounded(&path, limits::CONFIG_BYTES)?)?;
        files::remove_optional(&path)?;
    }
    Ok(())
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
pub fn list(places: &Places, tracker: Tracker) -> Result<Vec<Filed>> {
    let mut paths = match tracker {
        Tracker::Local => files_in(places, &local_folder(places)?)?,
        Tracker::Github => files_in(places, &places.project.state(RECEIPTS)?)?,
    };
    if tracker == Tracker::Github
        && let Some(kept) = places.kept_folder()?
    {
        paths.extend(files::entries(&kept.join(RECEIPTS)).filter(|path| path.extension() == Some("md")));
        paths.sort_by(|one, other| one.file_name().cmp(&other.file_name()));
        paths.dedup_by(|one, other| one.file_name() == other.file_name());
    }
    let mut filed = Vec::new();
    for path in paths {
        let header =
            Header::parse(shown(&path), &files::read_optional(&path, limits::CONFIG_BYTES)?.unwrap_or_default())?;
        let version = header.values.get("version").and_then(|version| version.as_i64().ok()?.try_into().ok());
        stored::refuse_newer(&path, version.unwrap_or(VERSION), VERSION)?;
        if let (Some(id), Some(title)) = (header.get("id"), header.get("title")) {
            let location = header.get("url").unwrap_or(shown(&path)).into();
            filed.push(Filed { id: id.into(), title: title.into(), location });
        }
    }
    Ok(filed)
}
