//! The schemas and frozen samples in `manifests/`.

use g_stack::files::Digest;

use crate::support::{Runnable, Sandbox, repository};

/// Compares generated text with its file in the repository. `UPDATE_GENERATED=1` rewrites the file.
#[track_caller]
pub fn assert_generated(path: &str, text: &str) {
    let file = repository().join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&file, text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&file).is_ok_and(|old| old == text),
        "{path} is out of date: run UPDATE_GENERATED=1 cargo test"
    );
}

pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(repository().join("manifests/samples").join(name)).unwrap()
}

#[test]
fn the_schemas_are_those_of_the_types() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("schema -h").stdout;
    let names = help.split_once("[possible values:").unwrap().1.split_once(']').unwrap().0;
    for name in names.split(',').map(str::trim) {
        assert_generated(&format!("manifests/{name}.schema.json"), &sandbox.run(&format!("schema {name}")).ok().stdout);
    }
}

#[test]
fn a_version_1_manifest_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.write(".g-stack/manifest.json", sample("manifest-v1.json"));
    sandbox.write(".pi/skills/a/SKILL.md", "one\n");
    sandbox.write(".pi/skills/a/adopted.md", "one\n");
    sandbox.write(".pi/skills/a/run.bat", "one\n");
    sandbox.write(".pi/skills/acme/SKILL.md", "edited\n");
    let run = sandbox.run("uninstall --project --json").ok();
    let actions = ["a/SKILL.md", "adopted.md", "run.bat", "acme/SKILL.md"].map(|path| run.action(path));
    assert_eq!(actions, ["remove", "unchanged", "remove", "edited"]);
}

#[test]
fn a_version_1_lock_opens_whole_and_a_newer_one_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.skill(&format!("~/.local/state/g-stack/git/{}/skills/a", "b".repeat(40)), "");
    sandbox.write("g-stack.lock", sample("lock-v1.toml"));
    sandbox
        .run("install --project --harness pi --locked --pack https://example.org/team/repo.git//skills")
        .ok()
        .prints("1 created");
    sandbox.write("g-stack.lock", "version = 2\nnew = true\n");
    sandbox.run_unchanging("install --project", 2).says("newer gstack");
}

#[test]
fn version_1_extras_open_whole_and_newer_ones_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.run("install --harness claude-code,codex").ok();
    let extras = String::from_utf8(sample("extras-v1.json"))
        .unwrap()
        .replace("/home/user/", sandbox.path("~/").to_str().unwrap());
    sandbox.write("~/.local/state/g-stack/extras/user.json", extras);
    sandbox.write("~/.claude/settings.json", r#"{"model": "x", "permissions": {"allow": ["Skill(g)"]}}"#);
    sandbox.write("~/.codex/rules/gstack.rules", "old\n");
    sandbox.run("uninstall").ok();
    assert_eq!(sandbox.read("~/.claude/settings.json"), r#"{"model": "x"}"#);
    assert!(sandbox.files("~/.codex").is_empty());
    sandbox.write("~/.local/state/g-stack/extras/user.json", r#"{"version": 2}"#);
    sandbox.run_unchanging("install --harness codex", 2).says("newer gstack");
}

#[test]
fn a_projects_version_1_extras_are_no_drift_and_then_follow_the_project() {
    let sandbox = Sandbox::new();
    sandbox.run("install --project --harness claude-code,codex").ok();
    let project = sandbox.path("../project");
    let here = |name| String::from_utf8(sample(name)).unwrap().replace("/home/user/project", project.to_str().unwrap());
    let record =
        format!("~/.local/state/g-stack/extras/{}.json", Digest::of(project.to_str().unwrap().as_bytes()).short());
    sandbox.write(&record, here("extras-project-v1.json"));
    sandbox.write(".claude/settings.local.json", here("extras-project-v1.settings.json"));
    let extras: serde_json::Value = serde_json::from_str(&sandbox.read(&record)).unwrap();
    let rules = extras["files"].as_object().unwrap().values().next().unwrap().as_str().unwrap();
    sandbox.write(".codex/rules/gstack.rules", format!("{rules}# mine\n"));

    sandbox.run_unchanging("status --project", 0);
    let before = [sandbox.files(".claude"), sandbox.files(".codex")];
    sandbox.run("install --project").ok();
    assert_eq!([sandbox.files(".claude"), sandbox.files(".codex")], before);
    assert!(!sandbox.exists(&record));

    std::fs::rename(&project, sandbox.path("../moved")).unwrap();
    sandbox.command("uninstall --project").current_dir(sandbox.path("../moved")).run().ok();
    assert!(!sandbox.exists("../moved/.claude"));
    assert_eq!(sandbox.files("../moved/.codex"), [("rules/gstack.rules".into(), b"# mine\n".into())].into());
}

#[test]
fn version_1_extras_are_found_for_a_project_that_moved_before_the_upgrade() {
    let sandbox = Sandbox::new();
    sandbox.run("install --project --harness claude-code,codex").ok();
    sandbox.write("~/.local/state/g-stack/extras/0123456789abcdef.json", sample("extras-project-v1.json"));
    sandbox.write(".claude/settings.local.json", sample("extras-project-v1.settings.json"));
    let extras: serde_json::Value = serde_json::from_slice(&sample("extras-project-v1.json")).unwrap();
    let rules = extras["files"].as_object().unwrap().values().next().unwrap().as_str().unwrap();
    sandbox.write(".codex/rules/gstack.rules", rules);
    sandbox.run("uninstall --project").ok();
    assert_eq!([sandbox.exists(".claude"), sandbox.exists(".codex")], [false; 2]);
}

#[test]
fn a_rule_that_the_user_took_out_of_a_version_1_extra_is_not_granted_again() {
    let (sandbox, rules) = (Sandbox::new(), "~/.codex/rules/gstack.rules");
    sandbox.run("install --harness codex").ok();
    let extras = String::from_utf8(sample("extras-v1.json"))
        .unwrap()
        .replace("/home/user/", sandbox.path("~/").to_str().unwrap());
    sandbox.write("~/.local/state/g-stack/extras/user.json", extras.replace("old\\n", "one\\ntwo\\n"));
    sandbox.write(rules, "one\n");
    sandbox.run("install --harness codex --keep-edits").ok();
    assert_eq!(sandbox.read(rules), "one\n");
}

#[test]
fn a_version_1_decision_and_lesson_open_whole_and_newer_ones_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(".g-stack/run/decisions.jsonl", sample("decision-v1.jsonl"));
    sandbox.write(".g-stack/lessons/a.md", sample("lesson-v1.md"));
    assert_eq!(
        sandbox.run("log show --json").ok().json()[0],
        serde_json::from_slice::<serde_json::Value>(&sample("decision-v1.jsonl")).unwrap()
    );
    sandbox.run("lessons list").ok().prints("Run the migration check first");
    sandbox.write(".g-stack/run/decisions.jsonl", r#"{"version": 2}"#);
    sandbox.write(".g-stack/lessons/a.md", "---\nversion: 2\n---\n");
    sandbox.write("new.md", "## New\nText.\n");
    sandbox.write(".g-stack/run/.gitignore", "*\n");
    for command in ["log show", "log add --step a --decision b --reason c", "lessons list", "lessons file new.md"] {
        sandbox.run_unchanging(command, 2).says("newer gstack");
    }
}

#[test]
fn a_task_store_of_each_version_opens_whole_and_a_newer_one_is_left_alone() {
    for version in [1, 2] {
        let sandbox = Sandbox::with_tasks("");
        let mut store = ".g-stack/run/tasks.sqlite".to_owned();
        if version > 1 {
            sandbox.attach();
            store = sandbox.kept("tasks/tasks.sqlite");
        }
        sandbox.write(&store, "");
        let run_sql =
            |store: &str, sql: &str| rusqlite::Connection::open(sandbox.path(store)).unwrap().execute_batch(sql);
        run_sql(&store, str::from_utf8(&sample(&format!("tasks-v{version}.sql"))).unwrap()).unwrap();
        assert_eq!(
            sandbox.jobs("t1"),
            "code:completed review:completed code:completed review:completed verify:completed"
        );
        sandbox.run("task show t1").ok().prints("Greet by name").prints("The name is never used.");
        assert_eq!(sandbox.task("t2")["question"], "Which one?");
        sandbox.run("task answer t2 this").ok();
        sandbox.run("task list --json").ok().prints("my agent");
        assert_eq!(sandbox.add_task("Next"), "t3");

        let store = sandbox.kept("tasks/tasks.sqlite");
        run_sql(&store, "PRAGMA user_version = 3").unwrap();
        let before = std::fs::read(&store).unwrap();
        sandbox.run("task add more").exits(2).says("newer gstack");
        assert!(before == std::fs::read(&store).unwrap());
    }
}
