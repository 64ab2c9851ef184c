//! The board's server. All async code is here, on one thread; every rule is the task queue's.

mod api;
mod guard;
pub mod highlight;
pub mod markdown;
mod views;
mod words;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::watch;

use crate::files::Digest;
use crate::tasks::activity::Activity;
use crate::tasks::store::POLL;
use crate::tasks::{self, Queue};

/// How often the state is sent anyway, since an agent goes silent and an approval lapses with no write to the store.
const REFRESH: Duration = Duration::from_secs(2);

struct Board {
    /// Each request opens a connection of its own from this one.
    queue: Mutex<Queue>,
    token: String,
    port: u16,
    /// The whole board as JSON.
    state: watch::Sender<Arc<str>>,
    /// What the running workers have just done, as JSON. It changes far more often than the state.
    live: watch::Sender<Arc<str>>,
}

/// Listens on `port`, or else on the project's usual port, or else on any.
fn listen(queue: &Queue, port: Option<u16>) -> Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    // The same port after a restart is the same origin, where the browser has kept what was typed.
    let hash = Digest::of(queue.places.project.base.as_str().as_bytes());
    let usual = 20_000 + u16::from_le_bytes([hash.as_bytes()[0], hash.as_bytes()[1]]) % 10_000;
    match port {
        Some(port) => bind(port).with_context(|| format!("cannot listen on port {port}")),
        None => bind(usual).or_else(|_| bind(0)).context("cannot listen on any port"),
    }
}

/// Starts serving in the background, and returns the address with its token.
pub fn serve(queue: &Queue, port: Option<u16>) -> Result<String> {
    let listener = listen(queue, port)?;
    listener.set_nonblocking(true)?;
    let (token, port) = (tasks::random_token()?, listener.local_addr()?.port());
    let url = format!("http://127.0.0.1:{port}/#token={token}");
    let (state, live) = (watch::Sender::new(views::state(queue)?.into()), watch::Sender::new("{}".into()));
    let board = Arc::new(Board { queue: queue.reopen()?.into(), token, port, state, live });

    let (watched, activity, publisher) = (queue.reopen()?, queue.activity()?, board.clone());
    std::thread::spawn(move || publish(&watched, &activity, &publisher));
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(REFRESH);
            crate::platform::return_free_memory();
        }
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, api::routes(board)).await }));
    Ok(url)
}

/// Keeps the state and the live activity current while any page listens.
fn publish(queue: &Queue, activity: &Activity, board: &Board) {
    let send = |sender: &watch::Sender<Arc<str>>, json: Result<String>| {
        if let Ok(json) = json
            && *json != **sender.borrow()
        {
            sender.send_replace(json.into());
        }
    };
    let (mut seen_store, mut seen_activity, mut refreshed) = (None, None, Instant::now());
    loop {
        std::thread::sleep(POLL);
        if board.state.receiver_count() == 0 {
            continue;
        }
        let (in_store, in_activity) = (queue.store.revision().ok(), activity.revision().ok());
        if in_store != seen_store || refreshed.elapsed() > REFRESH {
            refreshed = Instant::now();
            send(&board.state, views::state(queue));
        }
        if (in_store, in_activity) != (seen_store, seen_activity) {
            send(&board.live, views::live(queue, activity));
        }
        (seen_store, seen_activity) = (in_store, in_activity);
    }
}
