//! `gstack doctor`

use serde_json::json;

use crate::support::{GSTACK, Runnable, Sandbox};

fn problems(sandbox: &Sandbox) -> Vec<String> {
    problems_with(sandbox, &[])
}

fn problems_with(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Vec<String> {
    let run = sandbox.command("doctor --json").envs(variables.iter().copied()).run();
    let json = run.json();
    let problems: Vec<_> =
        json["findings"].as_array().unwrap().iter().filter(|finding| finding["level"] == "problem").collect();
    assert!(problems.iter().all(|problem| problem["fix"].is_string()));
    run.exits(i32::from(!problems.is_empty()));
    problems.iter().map(|problem| problem["check"].as_str().unwrap().into()).collect()
}

fn healthy() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.link("../bin/gstack", GSTACK);
    sandbox.fake("claude", "[ \"$*\" = 'auth status' ]");
    assert_eq!(problems(&sandbox), ["install"]);
    sandbox.run("install").ok();
    sandbox
}

#[test]
fn a_healthy_set_up_has_no_problem_and_doctor_writes_nothing() {
    healthy().run_unchanging("doctor", 0).prints("No problems found");
}

#[test]
fn each_fault_is_found_alone() {
    type Plant = fn(&Sandbox);
    let faults: [(&[&str], Plant); 9] = [
        (&["harness", "backend"], |sandbox| sandbox.remove("../bin/claude")),
        (&["sign-in"], |sandbox| sandbox.fake("claude", "exit 1")),
        (&["install"], |sandbox| drop(sandbox.run("new playbook release --user"))),
        (&["install"], |sandbox| sandbox.write("~/.config/g-stack/manifest.json", "{")),
        (&["duplicate"], |sandbox| sandbox.skill(".claude/skills/g", "someone else's")),
        (&["backend"], |sandbox| drop(sandbox.run("models set synthesizer --backend gemini"))),
        (&["config"], |sandbox| sandbox.write("g-stack.local.toml", "x")),
        (&["path"], |sandbox| sandbox.remove("../bin/gstack")),
        (&["path"], |sandbox| {
            sandbox.remove("../bin/gstack");
            sandbox.fake("gstack", "gdb");
        }),
    ];
    for (expected, make) in faults {
        let sandbox = healthy();
        make(&sandbox);
        assert_eq!(problems(&sandbox), expected);
    }
}

#[test]
fn trust_and_a_sandbox_are_problems_until_their_fix_is_made() {
    let sandbox = healthy();
    sandbox.fake("pi", "");
    sandbox.fake("codex", "");
    sandbox.write("~/.pi/agent/auth.json", r#"{"openai": {"type": "api_key"}}"#);
    sandbox.run("install --project --harness pi,codex").ok();
    assert_eq!(problems(&sandbox), ["sandbox", "trust"]);
    sandbox.write("~/.pi/agent/trust.json", serde_json::json!({ sandbox.root.to_str().unwrap(): true }).to_string());
    sandbox.run("install --project --extra allow").ok();
    assert_eq!(problems(&sandbox), [""; 0]);
}

#[test]
fn the_fix_for_an_outdated_folder_pack_mends_it() {
    let sandbox = Sandbox::new();
    sandbox.skill("pack/a", "");
    sandbox.run("install --harness pi --pack pack").ok();
    sandbox.skill("pack/a", "newer");
    sandbox.run("doctor").exits(1).prints("`gstack install --user` updates them");
    sandbox.run("install --user").ok();
    sandbox.run("status").ok();
}

#[test]
fn trust_is_read_as_each_harness_reads_it() {
    let sandbox = healthy();
    let keys = [("GEMINI_API_KEY", "k")];
    sandbox.fake("gemini", "");
    sandbox.fake("pi", "");
    sandbox.run("install --project --harness gemini,pi").ok();
    assert_eq!(problems_with(&sandbox, &keys), ["trust", "trust"]);
    assert_eq!(problems_with(&sandbox, &[keys[0], ("GEMINI_CLI_TRUST_WORKSPACE", "true")]), ["trust"]);
    let sibling = sandbox.path("../tmp").display().to_string();
    sandbox.write("~/.gemini/trustedFolders.json", json!({ &sibling: "TRUST_FOLDER" }).to_string());
    assert_eq!(problems_with(&sandbox, &keys), ["trust", "trust"]);
    sandbox.write("~/.gemini/trustedFolders.json", json!({ &sibling: "TRUST_PARENT" }).to_string());
    sandbox.write("~/.pi/agent/settings.json", r#"{"defaultProjectTrust": "always"}"#);
    assert_eq!(problems_with(&sandbox, &keys), [""; 0]);
    sandbox.write("~/.pi/agent/trust.json", json!({ sandbox.root.to_str().unwrap(): false }).to_string());
    assert_eq!(problems_with(&sandbox, &keys), ["trust"]);
}

#[test]
fn only_a_providers_credential_is_a_sign_in_wherever_it_is_kept() {
    let sandbox = healthy();
    sandbox.fake("pi", "");
    sandbox.fake("opencode", "");
    sandbox.run("install --harness pi,opencode").ok();
    assert_eq!(problems_with(&sandbox, &[("STRIPE_API_KEY", "k")]), ["sign-in", "sign-in"]);
    assert_eq!(problems_with(&sandbox, &[("AWS_PROFILE", "work")]), [""; 0]);
    sandbox.write("~/data/opencode/auth.json", r#"{"openai": {"type": "api"}}"#);
    assert_eq!(problems_with(&sandbox, &[("XDG_DATA_HOME", "~/data")]), ["sign-in"]);
}

#[test]
fn identical_copies_and_links_are_no_duplicates() {
    let sandbox = healthy();
    sandbox.fake("codex", "");
    sandbox.run("install --harness codex --extra allow").ok();
    sandbox.link("~/.agents/skills/g", sandbox.path("~/.codex/skills/g"));
    sandbox.write(".claude/skills/g/SKILL.md", sandbox.read("~/.claude/skills/g/SKILL.md"));
    assert!(!sandbox.run("doctor --json").ok().stdout.contains("duplicate"));
}

#[test]
fn plain_packs_need_neither_gstack_on_path_nor_a_way_out_of_the_sandbox() {
    let sandbox = Sandbox::new();
    sandbox.fake("codex", "");
    sandbox.skill("pack/a", "");
    sandbox.run("install --harness codex --pack pack").ok();
    assert_eq!(problems(&sandbox), [""; 0]);
}

#[test]
fn a_model_that_its_backend_cannot_have_is_a_problem() {
    for (model, expected) in [("sonet", &["model"][..]), ("gpt-5", &["model"]), ("opus", &[]), ("claude-opus-9", &[])] {
        let sandbox = healthy();
        sandbox.run(&format!("models set critic --backend claude --model {model}")).ok();
        assert_eq!(problems(&sandbox), expected, "{model}");
        assert_eq!(problems_with(&sandbox, &[("ANTHROPIC_BASE_URL", "http://localhost")]), [""; 0]);
    }
}

#[test]
fn what_does_not_stop_a_plain_pack_is_still_said() {
    let sandbox = Sandbox::new();
    sandbox.link("../bin/gstack", GSTACK);
    sandbox.fake("claude", "[ \"$*\" = 'auth status' ]");
    sandbox.fake("pi", "exit 1");
    sandbox.skill("~/kit/skills/a", "");
    let kit = sandbox.path("~/kit");
    sandbox.run(&format!("add {} --user --harness claude-code", kit.display())).ok().prints("~/kit (1 skill) for");
    let run = sandbox.run("doctor").ok();
    run.prints("`g` is not installed, so `/g` does nothing").prints("the backend pi shows no sign-in");

    sandbox.run("remove kit --user").ok();
    sandbox
        .run("install --harness claude-code")
        .ok()
        .says("lists no pack; `gstack add g --user` adds the built-in one");
}
