//! The board's server. All async code is here, on one thread; every rule is the task queue's.

mod api;
mod guard;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::sync::watch;

use crate::files::Digest;
use crate::tasks::store::POLL;
use crate::tasks::{self, Queue, actions, approval};

/// An agent goes silent, and an approval lapses, with no write to the store.
const REFRESH: Duration = Duration::from_secs(2);

struct Board {
    /// Only to open connections from.
    queue: Mutex<Queue>,
    token: String,
    port: u16,
    /// The whole board as JSON.
    state: watch::Sender<Arc<str>>,
}

/// Starts serving in the background, and returns the address with its token.
pub fn serve(queue: &Queue, port: Option<u16>) -> Result<String> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    // The same port after a restart is the same origin, where the browser has kept what was typed.
    let hash = Digest::of(queue.places.project.base.as_str().as_bytes());
    let usual = 20_000 + u16::from_le_bytes([hash.as_bytes()[0], hash.as_bytes()[1]]) % 10_000;
    let listener = port
        .map_or_else(|| bind(usual).or_else(|_| bind(0)), bind)
        .with_context(|| format!("cannot listen on port {}", port.unwrap_or(usual)))?;
    listener.set_nonblocking(true)?;
    let (token, port) = (tasks::random_token()?, listener.local_addr()?.port());
    let url = format!("http://127.0.0.1:{port}/#token={token}");
    let board =
        Arc::new(Board { queue: queue.reopen()?.into(), token, port, state: watch::Sender::new(state(queue)?.into()) });

    let (watched, publisher) = (queue.reopen()?, board.clone());
    std::thread::spawn(move || publish(&watched, &publisher.state));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, api::routes(board)).await }));
    Ok(url)
}

fn state(queue: &Queue) -> Result<String> {
    let trouble = match queue.settings().and_then(|settings| approval::is_given(queue, &settings)) {
        Ok(true) => None,
        Ok(false) => Some(
            "No worker starts until you approve this project's commands. Run `gstack dispatch --trust` in a terminal."
                .into(),
        ),
        Err(error) => Some(format!("{error:#}")),
    };
    let about = json!({
        "project": queue.places.project.base,
        "lastEvent": queue.store.last_event()?,
        "trouble": trouble,
        "agent": queue.agent()?,
        "queue": queue.counts()?,
        "actions": actions::ALL.keys().collect::<Vec<_>>(),
        "drafts": queue.store.drafts()?.into_iter().map(|(name, text)| (name, text.into())).collect::<serde_json::Map<_, _>>(),
    });
    #[derive(serde::Serialize)]
    struct State {
        #[serde(flatten)]
        about: serde_json::Value,
        tasks: Vec<tasks::view::Summary>,
    }
    Ok(serde_json::to_string(&State { about, tasks: queue.summaries()? })?)
}

/// Keeps the state current while any page listens.
fn publish(queue: &Queue, sender: &watch::Sender<Arc<str>>) {
    let (mut seen, mut refreshed) = (None, Instant::now());
    loop {
        std::thread::sleep(POLL);
        let revision = queue.store.revision().ok();
        if sender.receiver_count() > 0 && (revision != seen || refreshed.elapsed() > REFRESH) {
            (seen, refreshed) = (revision, Instant::now());
            if let Some(state) = state(queue).ok().filter(|state| **state != **sender.borrow()) {
                sender.send_replace(state.into());
            }
        }
    }
}
