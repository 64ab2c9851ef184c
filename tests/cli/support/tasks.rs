//! A git project with a fake worker, for the tests of the task queue.

use std::process::{Child, Stdio};

use serde_json::Value;

use super::{Run, Runnable, Sandbox};

pub const PASS: &str = r#"{\"verdict\": \"pass\", \"summary\": \"fine\"}"#;
pub const REJECT: &str = r#"{\"verdict\": \"needs-rework\", \"summary\": \"no\", \"findings\": [{\"message\": \"FINDING-1\", \"file\": \"a.txt\", \"line\": 1}]}"#;

/// Shell that ends a fake worker's answer with a JSON block.
pub fn block(json: &str) -> String {
    format!("answer='Text.\\n```json\\n{json}\\n```'")
}

impl Sandbox {
    /// `dispatch` is the body of the config's table of that name.
    pub fn with_tasks(dispatch: &str) -> Self {
        let sandbox = Self::with_git();
        sandbox.write("g-stack.toml", format!("[dispatch]\n{dispatch}\n"));
        sandbox.write("a.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
        sandbox.write(".gitignore", "ignored*\n");
        sandbox.commit("");
        sandbox.workers("echo $n > made.txt", &block(PASS));
        sandbox
    }

    /// A fake `codex` that runs `coder` or `judge`. They see `$title`, `$input`, and `$n`: the how-manieth run of that role
    /// for that task this is.
    pub fn workers(&self, coder: &str, judge: &str) {
        let start = r#"input=$(cat); answer=Done.
            role=$(printf %s "$input" | sed -n 's/^name: //p' | head -n 1); title=$(printf %s "$input" | sed -n 's/^The task: //p' | head -n 1)
            echo "$role $title $*" >> $LOG/runs; n=$(grep -c "^$role $title " $LOG/runs); printf %s "$input" > "$LOG/$role.$n""#;
        self.fake(
            "codex",
            &format!(
                "{start}\nif [ $role = coder ]; then {coder}\nelse {judge}\nfi\n{}",
                super::fakes::codex_answers("$answer")
            ),
        );
    }

    pub fn add_task(&self, flags: &str) -> String {
        self.run(&format!("task add {flags} --json")).ok().json()["id"].as_str().unwrap().into()
    }

    pub fn task(&self, id: &str) -> Value {
        self.run(&format!("task show {id} --json")).ok().json()
    }

    /// Each job of a task as `step:state`.
    pub fn jobs(&self, id: &str) -> String {
        let job = |job: &Value| format!("{}:{}", job["step"].as_str().unwrap(), job["state"].as_str().unwrap());
        self.task(id)["jobs"].as_array().unwrap().iter().map(job).collect::<Vec<_>>().join(" ")
    }

    pub fn dispatch(&self) -> Run {
        self.run("dispatch --trust")
    }

    pub fn start(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    }

    pub fn attach(&self) -> String {
        self.run("agent report --name tester").ok().json()["sessionId"].as_str().unwrap().into()
    }

    pub fn next_job(&self, session: &str) -> Value {
        self.run(&format!("agent next --session-id {session}")).ok().json()["job"].clone()
    }

    /// `gstack agent VERB` on a claimed job.
    pub fn say(&self, verb: &str, job: &Value, message: &str) -> Run {
        self.command(&format!("agent {verb} {}", claim(job))).args(["--message", message]).run()
    }
}

pub fn claim(job: &Value) -> String {
    format!("{} --token {}", job["id"].as_str().unwrap(), job["token"].as_str().unwrap())
}
