//! `gstack transcript` on a long Claude Code session.

use std::io::{BufWriter, Write};

use serde_json::json;

use crate::corpus::sentence;
use crate::measure::{Bench, GSTACK, race, settle, time};

pub fn run() {
    println!("| Transcript | Format | Time | Rate | Memory |\n|--:|---|--:|--:|--:|");
    for megabytes in [20, 200] {
        let bench = Bench::new();
        write(&bench, megabytes * 1_000_000);
        settle();
        for format in ["text", "jsonl"] {
            let arguments = format!("transcript ../session.jsonl --format {format}");
            let [run] =
                race(3, |_, _| time(bench.command("project", GSTACK, &arguments).stderr(std::process::Stdio::null())));
            let rate = megabytes as f64 * 1e3 / run.ms;
            println!("| {megabytes} MB | {format} | {:.0} ms | {rate:.0} MB/s | {:.0} MB |", run.ms, run.peak_mb);
        }
    }
}

/// Turns of a prompt, a tool call, its result of up to 10 KB, and an answer.
fn write(bench: &Bench, bytes: usize) {
    let mut file = BufWriter::new(std::fs::File::create(bench.path("session.jsonl")).unwrap());
    let random = &mut fastrand::Rng::with_seed(1);
    let lines: Vec<_> = (0..5_000).map(|_| sentence(random)).collect();
    let (mut written, uuid) = (0, |number: usize| format!("00000000-0000-4000-8000-{number:012}"));
    for number in 0.. {
        let (text, call) = (&lines[number % lines.len()], format!("call-{}", number / 4));
        let (role, content) = match number % 4 {
            0 => ("user", json!(text)),
            1 => {
                ("assistant", json!([{ "type": "tool_use", "id": call, "name": "Bash", "input": { "command": text } }]))
            }
            2 => {
                let output = lines[random.usize(..4_000)..][..random.usize(1..150)].join("\n");
                ("user", json!([{ "type": "tool_result", "tool_use_id": call, "content": output }]))
            }
            _ => ("assistant", json!([{ "type": "text", "text": text }])),
        };
        let record = json!({
            "parentUuid": number.checked_sub(1).map(uuid), "isSidechain": false, "type": role,
            "message": { "id": format!("message-{number}"), "role": role, "content": content },
            "uuid": uuid(number), "timestamp": "2027-01-01T00:00:00.000Z", "cwd": "/project", "sessionId": uuid(0),
        })
        .to_string();
        writeln!(file, "{record}").unwrap();
        written += record.len() + 1;
        if written >= bytes {
            break;
        }
    }
}
