//! `gstack board`: who gets in, and the page in a real browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::{Value, json};

use crate::support::fakes::wait_until;
use crate::support::tasks::{REJECT, block};
use crate::support::{GSTACK, Runnable, Sandbox, repository};

struct Board {
    server: Child,
    address: String,
    token: String,
}

impl Board {
    fn start(sandbox: &Sandbox, flags: &str) -> Self {
        let (mut server, mut url) = (sandbox.start(&format!("board --port 0 --no-open {flags}")), String::new());
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let (address, token) = url.trim().strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        assert!(address.starts_with("127.0.0.1:"));
        assert_eq!(token.len(), 32);
        Self { server, address: address.into(), token: token.into() }
    }

    fn send(&self, request: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!(
            "{request} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all((head + body).as_bytes()).ok();
        stream
    }

    fn headers(&self) -> String {
        format!("Host: {}\r\nAuthorization: Bearer {}\r\n", self.address, self.token)
    }

    fn status(&self, request: &str, headers: &str, body: &str) -> String {
        let mut start = [0; 12];
        self.send(request, headers, body).read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into()
    }

    fn json(&self, request: &str, body: &Value) -> Value {
        let response = std::io::read_to_string(self.send(request, &self.headers(), &body.to_string())).unwrap();
        assert!(response.contains("content-security-policy: default-src 'none'"));
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

#[test]
fn nobody_else_gets_in() {
    let sandbox = Sandbox::with_tasks("");
    sandbox.add_task("Private");
    let board = Board::start(&sandbox, "");
    let (right, body) = (board.headers(), r#"{"title": "x"}"#);
    let reads =
        ["state", "events", "tasks/t1", "tasks/t1/diff", "tasks/t1/log", "tasks/t1/lines", "colours", "unknown"]
            .map(|path| format!("GET /api/{path}"));
    let decisions = ["start", "edit", "retry", "accept", "answer", "revise", "cancel", "apply", "discard"]
        .map(|decision| format!("POST /api/tasks/t1/{decision}"));
    for request in reads.iter().chain(&decisions).map(String::as_str).chain([
        "POST /api/tasks",
        "POST /api/drafts",
        "POST /api/prune",
        "GET /",
        "GET /board.js",
    ]) {
        for headers in [
            format!("Host: {}\r\n", board.address),
            right.replace(&board.token, &"0".repeat(32)),
            right.replace(&board.token, ""),
        ] {
            assert_eq!(
                board.status(request, &headers, body),
                if request.contains("/api/") { "401" } else { "200" },
                "{request}"
            );
        }
        let foreign =
            ["http://example.org", "null", "http://127.0.0.1:1"].map(|origin| format!("{right}Origin: {origin}\r\n"));
        for headers in foreign.into_iter().chain([right.replace("127.0.0.1", "example.org")]) {
            assert_eq!(board.status(request, &headers, body), "403", "{request}");
        }
    }
    assert_eq!(
        board.status("POST /api/tasks", &right, &json!({ "title": "x", "brief": "x".repeat(1 << 20) }).to_string()),
        "413"
    );
    let state = board.json("GET /api/state", &json!({}));
    assert_eq!(state["tasks"].as_array().unwrap().len(), 1);
    assert!(state["trouble"].as_str().unwrap().contains("--trust"));
    assert_eq!(sandbox.jobs("t1"), "code:queued");
}

#[test]
fn changes_are_pushed_and_apply_takes_only_the_commit_that_was_shown() {
    let sandbox = Sandbox::with_tasks("verify = ['true']");
    let board = Board::start(&sandbox, "--trust");
    let mut events = BufReader::new(board.send("GET /api/events", &board.headers(), "")).lines().map(Result::unwrap);
    assert_eq!(board.json("POST /api/tasks", &json!({ "title": "One", "isHeld": true }))["id"], "t1");
    assert!(events.any(|line| line.contains(r#""can":["start","edit","cancel","discard"]"#)));
    board.json("POST /api/tasks/t1/start", &json!({}));
    assert!(events.any(|line| line.contains(r#""phase":"done""#)));
    let shown = board.json("GET /api/tasks/t1/diff", &json!({}))["commit"].clone();
    board.json("POST /api/tasks/t1/revise", &json!({ "text": "again" }));
    wait_until("it is done again", || sandbox.task("t1")["phase"] == "done");
    for (commit, status) in
        [(shown, "409"), (json!(""), "409"), (json!(null), "400"), (sandbox.task("t1")["commit"].clone(), "200")]
    {
        assert!(!sandbox.exists("made.txt"));
        assert_eq!(
            board.status("POST /api/tasks/t1/apply", &board.headers(), &json!({ "commit": commit }).to_string()),
            status
        );
    }
    board.json("POST /api/drafts", &json!({ "name": "title", "text": "half" }));
    for name in ["revise t1", "comment t1 a.txt", "comment t11 a t1 b"] {
        board.json("POST /api/drafts", &json!({ "name": name, "text": "more" }));
    }
    board.json("POST /api/prune", &json!(["t1"]));
    drop(board);
    let drafts = &Board::start(&sandbox, "").json("GET /api/state", &json!({}))["drafts"];
    assert_eq!(*drafts, json!({ "comment t11 a t1 b": "more", "title": "half" }));
}

#[test]
fn the_board_edits_retries_and_accepts_as_the_command_line_does() {
    let sandbox = Sandbox::with_tasks("max_rework_rounds = 0\nverify = ['true']");
    sandbox.workers("echo $n > made.txt", &block(REJECT));
    let board = Board::start(&sandbox, "--trust");
    let decide = |decision: &str, body: Value| {
        board.status(&format!("POST /api/tasks/t1/{decision}"), &board.headers(), &body.to_string())
    };
    board.json("POST /api/tasks", &json!({ "title": "One", "isHeld": true }));
    assert_eq!(
        [decide("retry", json!({})), decide("accept", json!({})), decide("dance", json!({}))],
        ["409", "409", "400"]
    );
    assert_eq!(decide("edit", json!({ "title": "Two", "brief": "More." })), "200");
    assert_eq!([&sandbox.task("t1")["title"], &sandbox.task("t1")["brief"]], ["Two", "More."]);
    for decision in ["start", "retry"] {
        assert_eq!(decide(decision, json!({})), "200");
        wait_until("it is rejected", || sandbox.task("t1")["phase"] == "needs-human");
    }
    assert_eq!([decide("edit", json!({ "title": "Three" })), decide("accept", json!({}))], ["409", "200"]);
    wait_until("it is done", || sandbox.task("t1")["phase"] == "done");
}

#[test]
fn a_change_is_told_in_plain_words_and_comments_go_back_as_one_revision() {
    let sandbox = Sandbox::with_tasks("verify = ['true']");
    sandbox.write("old.txt", "a file\nthat moves\n");
    sandbox.write("run.sh", "true\n");
    sandbox.write("a.rs", "let total = 1; // 😀 one\n");
    sandbox.finish_task(
        r"sed -i s/total/sum/ a.rs; [ $n = 1 ] && mv old.txt new.txt && chmod +x run.sh && ln -s a.txt link && printf '\0' > z.bin",
    );
    let board = Board::start(&sandbox, "--trust");
    let get = |path: &str| board.json(&format!("GET /api/{path}"), &json!({}));
    let files = get("tasks/t1/diff")["files"].as_array().unwrap().clone();
    assert_eq!(
        Value::from_iter(files.iter().map(|file| json!([file["path"], file["facts"]]))),
        json!([
            ["a.rs", []],
            ["link", ["new link"]],
            ["new.txt", ["renamed from old.txt"]],
            ["run.sh", ["made executable"]],
            ["z.bin", ["new file", "binary"]],
        ])
    );
    let code = &files[0];
    assert_eq!(code["words"], json!({ "1": [[4, 9]], "2": [[4, 7]] }));
    assert_eq!(
        get(&format!("colours?path=a.rs&blob={}", code["after"].as_str().unwrap())),
        json!([[[0, 3, "keyword"], [10, 11, "constant"], [13, 22, "comment"]]])
    );

    let comment = |side: &str, blob: &str, line: u32, text: &str| json!({ "path": "a.rs", "blob": code[blob], "side": side, "line": line, "text": text });
    let revise = |comments: &[Value]| {
        board.json("POST /api/tasks/t1/revise", &json!({ "text": "Two things.", "comments": comments }))
    };
    assert_eq!(revise(&[comment("proposed", "after", 2, "x")])["error"], "a.rs has no line 2");
    revise(&[comment("proposed", "after", 1, "Why sum?"), comment("current", "before", 1, "This was fine.")]);
    wait_until("it is done again", || sandbox.task("t1")["phase"] == "done");
    assert_eq!(sandbox.task("t1")["round"], 1);
    let request = "Two things.\n\nOn `a.rs:1`:\n```\nlet sum = 1; // 😀 one\n```\nWhy sum?\n\n\
        On `a.rs:1`, which the change removes:\n```\nlet total = 1; // 😀 one\n```\nThis was fine.\n";
    assert!(sandbox.logged("coder.2").contains(request), "{}", sandbox.logged("coder.2"));
}

#[test]
fn a_place_opens_the_tasks_own_lines_and_nothing_outside_the_project() {
    let sandbox = Sandbox::with_tasks("verify = ['true']");
    sandbox.write(".env", "secret\n");
    sandbox.finish_task("echo changed > a.txt");
    sandbox.add_task("Two --action explore");
    sandbox.link("settings.txt", ".env");
    sandbox.write("../private.txt", "secret\n");
    sandbox.link("way-out.txt", "../private.txt");
    let board = Board::start(&sandbox, "");
    let open = |id: &str, path: &str, line: u32| {
        let lines = board.json(&format!("GET /api/tasks/{id}/lines?path={path}&line={line}&end={line}"), &json!({}));
        lines["lines"][0].as_str().or(lines["error"].as_str()).unwrap().to_owned()
    };
    for (id, path, line, expected) in [
        ("t1", "./a.txt", 1, "changed"),
        ("t1", &sandbox.in_workspace("t1", "a.txt"), 1, "changed"),
        ("t1", "a.txt", 2, "a.txt has 1 line"),
        ("t1", "../private.txt", 1, "t1 has no file ../private.txt"),
        ("t2", "a.txt", 9, "1"),
        ("t2", "b.txt", 1, "the project has no file b.txt"),
        ("t2", "../private.txt", 1, "../private.txt is not one of the project's files"),
        ("t2", "way-out.txt", 1, "way-out.txt is not one of the project's files"),
    ] {
        assert_eq!(open(id, path, line), expected);
    }
    for (id, path) in [("t1", ".env"), ("t2", ".env"), ("t2", "settings.txt")] {
        let why = "it is gstack's own state, or is named like a secret and is not in git";
        assert_eq!(open(id, path, 1), format!("{path} is private: {why}"));
    }
    let refusal = board.json("POST /api/tasks", &json!({ "title": "x", "after": "#2" }));
    assert_eq!(refusal["error"], "after: `#2` is no id such as t1");
}

#[test]
fn the_page_is_sent_a_credential_only_in_the_diff_that_adds_it() {
    let key = format!("ghp_{}", "a1B2c3D4e".repeat(4));
    let sandbox = Sandbox::with_tasks("");
    let ask = block(&format!(r#"{{\"question\": \"Is {key} right?\"}}"#));
    sandbox.workers(&format!("echo {key} > made.txt; answer='Used {key}.'"), &ask);
    sandbox.add_task("One");
    sandbox.dispatch().exits(1);
    let board = Board::start(&sandbox, "");
    let get = |path: &str| board.json(&format!("GET /api/{path}"), &json!({}));
    let (state, card, diff) = (get("state"), get("tasks/t1"), get("tasks/t1/diff"));
    assert_eq!([&state["tasks"][0]["question"], &card["report"]], ["Is [masked] right?", "Used [masked]."]);
    assert_eq!([state, card].map(|sent| sent.to_string().contains(&key)), [false; 2]);
    assert_eq!(diff["files"][0]["hunks"], format!("@@ -0,0 +1 @@\n+{key}\n"));
    assert_eq!(diff["notices"], json!(["the change adds what looks like a credential to made.txt"]));
}

#[test]
fn a_killed_board_stops_its_workers_and_the_next_one_carries_on() {
    let sandbox = Sandbox::with_tasks("");
    sandbox.fake("codex", "touch $LOG/started; sleep 600");
    let board = Board::start(&sandbox, "--trust");
    sandbox.add_task("One --action explore");
    let has_started = || sandbox.path("../log/started").exists();
    wait_until("the worker starts", has_started);
    drop(board);
    wait_until("the job is queued again", || sandbox.task("t1")["jobs"][0]["state"] == "queued");

    std::fs::remove_file(sandbox.path("../log/started")).unwrap();
    let _board = Board::start(&sandbox, "");
    wait_until("the worker starts again", has_started);
}

/// Runs a script of `tests/browser` in a sealed project.
#[track_caller]
fn browse(script: &str) {
    let sandbox = Sandbox::with_tasks("");
    let tools = std::env::var("REAL_TOOLS").unwrap();
    let mut node = sandbox.sealed(format!("{tools}/node"));
    node.arg(repository().join("tests/browser").join(script))
        .env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("../bin").display()));
    node.envs([("REAL_TOOLS", &*tools), ("GSTACK", GSTACK)]).env("CHROMIUM", which::which("chromium").unwrap());
    for name in ["SCREENSHOTS", "PAGE_FILES"] {
        node.envs(std::env::var(name).map(|folder| (name, folder)));
    }
    node.run().ok();
}

#[test]
#[ignore = "needs Chromium"]
fn a_person_adds_tasks_watches_them_and_meets_each_need_in_a_browser() {
    browse("work.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn a_person_reviews_a_large_change_and_sends_comments_back_in_a_browser() {
    browse("review.mjs");
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_loses_no_text_and_recovers_in_a_browser() {
    browse("recovery.mjs");
}
