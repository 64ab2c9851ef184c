//! The page and its API. Each route is one call into the task queue.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::WatchStream;

use super::{Board, guard};
use crate::limits;
use crate::tasks::add::NewTask;
use crate::tasks::model::TaskId;
use crate::tasks::{Queue, Refused};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/board/page");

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
        .route(
            "/api/state",
            get(async |board| {
                call(board, |queue| Ok(serde_json::value::RawValue::from_string(super::state(queue)?)?)).await
            }),
        )
        .route("/api/events", get(events))
        .route("/api/drafts", post(save_draft))
        .route(
            "/api/tasks",
            post(async |board, Json(new): Json<NewTask>| {
                call(board, |queue| Ok(json!({ "id": queue.add(new.into_task(queue)?)? }))).await
            }),
        )
        .route(
            "/api/tasks/{id}",
            get(async |board, Path(id): Path<TaskId>| call(board, move |queue| queue.detail(id)).await),
        )
        .route(
            "/api/tasks/{id}/diff",
            get(async |board, Path(id): Path<TaskId>| call(board, move |queue| queue.diff(id)).await),
        )
        .route("/api/tasks/{id}/{deed}", post(act))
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
        Failure(
            if error.is::<Refused>() { StatusCode::CONFLICT } else { StatusCode::BAD_REQUEST },
            crate::error::with_hint(&error),
        )
    })
}

async fn events(State(board): Shared) -> impl IntoResponse {
    let states =
        WatchStream::new(board.state.subscribe()).map(|state| Ok::<_, Infallible>(Event::default().data(&*state)));
    Sse::new(states).keep_alive(KeepAlive::default())
}

#[derive(Deserialize)]
struct Draft {
    name: String,
    text: String,
}

async fn save_draft(board: Shared, Json(Draft { name, text }): Json<Draft>) -> Reply {
    call(board, move |queue| {
        ensure!(name.len() <= 40, "that is no field's name");
        queue.store.save_draft(&name, &text)
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Deed {
    text: String,
    commit: Option<String>,
}

async fn act(
    board: Shared,
    Path((id, name)): Path<(TaskId, String)>,
    Json(Deed { text, commit }): Json<Deed>,
) -> Reply {
    call(board, move |queue| match name.as_str() {
        "start" => queue.start(id),
        "answer" => queue.answer(id, &text),
        "revise" => queue.revise(id, &text),
        "cancel" => queue.cancel(id),
        "discard" => queue.discard(id).map(drop),
        "apply" => queue.apply(id, Some(&commit.context("apply needs the commit that was shown")?)).map(drop),
        _ => bail!("there is no action `{name}`"),
    })
    .await
}
