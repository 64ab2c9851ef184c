//! The page and its API. Each route is one call into the task queue.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Context, ensure};
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use camino::Utf8PathBuf;
use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::WatchStream;

use super::{Board, guard, highlight, views};
use crate::error::with_hint;
use crate::limits;
use crate::tasks::apply::{Destination, Undoing};
use crate::tasks::comments::Comment;
use crate::tasks::flow::Decision;
use crate::tasks::model::TaskId;
use crate::tasks::source::ObjectId;
use crate::tasks::{Queue, Refused};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/board/page");
/// The name of a comment's draft holds the path of its file.
const DRAFT_NAME_BYTES: usize = 5000;

type Shared = State<Arc<Board>>;
type Reply = Result<Response, Failure>;

pub struct Failure(pub StatusCode, pub String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

pub fn routes(board: Arc<Board>) -> Router {
    Router::new()
        .route("/", get(async || file("index.html")))
        .route("/{name}", get(async |Path(name): Path<String>| file(&name)))
        .route("/api/state", get(state))
        .route("/api/events", get(events))
        .route("/api/drafts", post(save_draft))
        .route("/api/colours", get(colours))
        .route("/api/prune", post(prune))
        .route("/api/tasks", post(add))
        .route("/api/tasks/{id}", get(card))
        .route("/api/tasks/{id}/diff", get(diff))
        .route("/api/tasks/{id}/log", get(log))
        .route("/api/tasks/{id}/lines", get(lines))
        .route("/api/tasks/{id}/{decision}", post(decide))
        .layer(DefaultBodyLimit::max(limits::CONFIG_BYTES as usize))
        .layer(middleware::from_fn_with_state(board.clone(), guard::guard))
        .with_state(board)
}

fn file(name: &str) -> Reply {
    let file = PAGE.get_file(name).ok_or_else(|| Failure(StatusCode::NOT_FOUND, "there is no such page".into()))?;
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/html; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind)], file.contents()).into_response())
}

/// The queue blocks on SQLite and git, so each call gets a thread and a connection of its own.
async fn call<T: Serialize>(
    State(board): Shared,
    body: impl FnOnce(&Queue) -> anyhow::Result<T> + Send + 'static,
) -> Reply {
    let run = move || {
        let queue = board.queue.lock().ok().context("the queue is unusable")?.reopen()?;
        Ok(Json(body(&queue)?).into_response())
    };
    let result: anyhow::Result<_> = tokio::task::spawn_blocking(run).await.unwrap_or_else(|error| Err(error.into()));
    result.map_err(|error| {
        Failure(if error.is::<Refused>() { StatusCode::CONFLICT } else { StatusCode::BAD_REQUEST }, with_hint(&error))
    })
}

/// Reads a request's JSON. The error names the field at fault.
fn parse<T: DeserializeOwned>(body: &[u8]) -> anyhow::Result<T> {
    Ok(serde_path_to_error::deserialize(serde_json::from_slice::<serde_json::Value>(body)?)?)
}

async fn state(board: Shared) -> Reply {
    call(board, |queue| Ok(RawValue::from_string(views::state(queue)?)?)).await
}

async fn events(State(board): Shared) -> impl IntoResponse {
    let stream = |name: &'static str, sender: &watch::Sender<Arc<str>>| {
        let event = move |json: Arc<str>| Ok::<_, Infallible>(Event::default().event(name).data(&*json));
        WatchStream::new(sender.subscribe()).map(event)
    };
    Sse::new(stream("state", &board.state).merge(stream("live", &board.live))).keep_alive(KeepAlive::default())
}

async fn save_draft(board: Shared, body: Bytes) -> Reply {
    #[derive(Deserialize)]
    struct Draft {
        name: String,
        text: String,
    }
    call(board, move |queue| {
        let Draft { name, text } = parse(&body)?;
        ensure!(name.len() <= DRAFT_NAME_BYTES, "that is no field's name");
        queue.store.save_draft(&name, &text)
    })
    .await
}

#[derive(Deserialize)]
struct Version {
    path: String,
    blob: ObjectId,
}

async fn colours(board: Shared, Query(Version { path, blob }): Query<Version>) -> Reply {
    call(board, move |queue| highlight::spans(&path, &queue.text_of_blob(&blob)?)).await
}

async fn prune(board: Shared, body: Bytes) -> Reply {
    call(board, move |queue| {
        let pruned = queue.prune(&parse::<Vec<TaskId>>(&body)?)?;
        let mut notices: Vec<_> = pruned.kept.iter().map(|(_, why)| with_hint(why)).collect();
        notices.extend(pruned.notices().map(String::from));
        Ok(json!({ "notices": notices }))
    })
    .await
}

async fn add(board: Shared, body: Bytes) -> Reply {
    call(board, move |queue| Ok(json!({ "id": queue.add(parse(&body)?)? }))).await
}

async fn card(board: Shared, Path(id): Path<TaskId>) -> Reply {
    call(board, move |queue| views::card(queue, id)).await
}

#[derive(Deserialize)]
struct Since {
    since: Option<u32>,
}

async fn diff(board: Shared, Path(id): Path<TaskId>, Query(Since { since }): Query<Since>) -> Reply {
    call(board, move |queue| views::change(queue, id, since)).await
}

#[derive(Deserialize)]
struct After {
    after: i64,
}

async fn log(board: Shared, Path(id): Path<TaskId>, Query(After { after }): Query<After>) -> Reply {
    call(board, move |queue| queue.activity()?.since(id, after)).await
}

#[derive(Deserialize)]
struct Place {
    path: Utf8PathBuf,
    line: usize,
    end: usize,
}

async fn lines(board: Shared, Path(id): Path<TaskId>, Query(Place { path, line, end }): Query<Place>) -> Reply {
    call(board, move |queue| views::excerpt(queue, id, &path, line, end)).await
}

/// What comes with a person's decision. Each decision reads its own fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Details {
    /// An answer, or a request for a revision.
    text: String,
    comments: Vec<Comment>,
    /// For apply: the commit that was shown.
    commit: Option<String>,
    branch: Option<String>,
    title: Option<String>,
    brief: Option<String>,
}

async fn decide(board: Shared, Path((id, decision)): Path<(TaskId, Decision)>, body: Bytes) -> Reply {
    call(board, move |queue| Ok(json!({ "notices": carry_out(queue, id, decision, parse(&body)?)? }))).await
}

/// Returns what the person should know of the result.
fn carry_out(queue: &Queue, id: TaskId, decision: Decision, details: Details) -> anyhow::Result<Vec<String>> {
    let saved = match decision {
        Decision::Start => queue.start(id).map(|()| None),
        Decision::Edit => queue.edit(id, details.title, details.brief).map(|()| None),
        Decision::Answer => queue.answer(id, &details.text),
        Decision::Retry => queue.retry(id),
        Decision::Accept => queue.accept(id),
        Decision::Revise => queue.revise(id, &queue.with_comments(&details.text, details.comments)?).map(|()| None),
        Decision::Cancel => queue.cancel(id),
        Decision::Discard => queue.discard(id),
        Decision::Apply => {
            let shown = details.commit.context("apply needs the commit that was shown")?;
            let destination = details.branch.map_or(Destination::Files(Undoing::Refused), Destination::Branch);
            return Ok(queue.apply(id, Some(&shown), destination)?.notices);
        }
    };
    Ok(Vec::from_iter(saved?.map(|saved| saved.notice)))
}
