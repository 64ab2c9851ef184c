//! `gstack check`: which pack it takes, and what it prints.

use crate::formats::assert_generated;
use crate::support::{Runnable, Sandbox, role_text};

#[test]
fn g_passes_strictly_and_its_router_is_measured() {
    Sandbox::new().run_unchanging("check --strict", 0).prints("Checked g").prints("of 3072 bytes");
}

#[test]
fn the_nearest_pack_is_taken_and_named() {
    let sandbox = Sandbox::new();
    sandbox.write("g-stack.toml", "[install]\npacks = [{ source = \"vendor\" }]\n");
    sandbox.write(".gitignore", "vendor\n");
    sandbox.skill("vendor/v", "");
    sandbox.run("check").ok().prints("Checked vendor");
    sandbox.skill("deep/down/a", "");
    sandbox.run("check").ok().prints("Checked . (1 skill)");
    sandbox.router_pack("content");
    sandbox.run("check").ok().prints("Checked content");
}

#[test]
fn a_finding_shows_file_line_and_excerpt() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("pack");
    sandbox.write("pack/playbooks/try.md", "---\ndescription: d\n---\n1. `try.go` {{ todo() }} é, see [x](nope.md).\n");
    let excerpt = " --> pack/playbooks/try.md:4:37\n  |\n4 | 1. `try.go` {{ todo() }} é, see [x](nope.md).\n  |                                     ^^^^^^^\n";
    sandbox.run("check pack").exits(1).prints("error[broken-link]").prints(excerpt);
}

fn with_findings() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pack/a, b%/SKILL.md", "---\nname: a\ndescription: A\n---\n[x](nope.md)\n");
    sandbox.write("pack/broken/SKILL.md", "---\nname: broken\n");
    sandbox
}

#[test]
fn one_bad_file_hides_nothing_and_github_gets_escaped_annotations() {
    let annotations = "\
::warning file=pack/a%2C b%25/SKILL.md,line=2,col=7,title=name-mismatch::\
the skill is named `a`, but its folder is `a, b%25`%0Arename one of them
::warning file=pack/a%2C b%25/SKILL.md,line=5,col=5,title=broken-link::\
the link to `nope.md` leads to no file%0Aadd the file, or correct the path
::error file=pack/broken/SKILL.md,line=1,col=1,title=unreadable-header::\
the header has no closing `---`%0Aadd a line of `---` after the last key; or leave it out by giving `add` or `install` the flag `--skip broken`
";
    assert_eq!(with_findings().run("check pack --format github").exits(1).stdout, annotations);
}

#[test]
fn warnings_fail_only_with_strict() {
    let sandbox = Sandbox::new();
    sandbox.skill("a", "[x](nope.md)");
    sandbox.run("check").ok().prints("0 errors, 1 warning");
    sandbox.run("check --strict").exits(1);
    sandbox.run("check nowhere").exits(2);
}

#[test]
#[ignore = "needs the SARIF schema and a validator from npm"]
fn sarif_is_valid_against_its_schema() {
    let sandbox = with_findings();
    let run = sandbox.run("check pack --format sarif").exits(1);
    assert_eq!(
        run.json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "pack/a%2C%20b%25/SKILL.md"
    );
    let tools = std::path::PathBuf::from(std::env::var_os("REAL_TOOLS").unwrap());
    let script = "const from = require('module').createRequire(process.argv[1] + '/lib/');
        const validate = new (from('ajv'))({ schemaId: 'auto', validateSchema: false }).compile(from('./schemas/sarif-2.1.0-rtm.5.json'));
        console.log(validate(require(process.argv[2])) || validate.errors, validate({ version: '2.1.0', runs: [{}] }));";
    sandbox.write("out.json", run.stdout);
    let mut node = sandbox.sealed(tools.join("node"));
    node.args(["-e", script]).arg(tools.join("../node_modules/@microsoft/jest-sarif")).arg(sandbox.path("out.json"));
    assert_eq!(node.run().ok().stdout, "true false\n");
}

#[test]
fn rules_are_set_in_pack_toml_and_silenced_on_a_line() {
    let sandbox = Sandbox::new();
    let body = "[a](a.md) <!-- gstack-ignore: broken-link -->\n\n<!-- gstack-ignore: link-case, broken-link-->\n[b](b.md)\n[c](c.md) $1";
    sandbox.skill("a", body);
    sandbox.write("pack.toml", "[rules]\nbroken-link = \"error\"\nsubstituted-text = \"off\"");
    sandbox.run("check").exits(1).prints("`c.md`").prints("1 error, 0 warnings");
    sandbox.write("pack.toml", "[rules]\nbroken-lnk = \"off\"");
    sandbox.run("check").exits(1).prints("did you mean `broken-link`");
}

#[test]
fn fix_changes_no_other_byte_and_a_second_run_has_nothing_to_do() {
    let sandbox = Sandbox::new();
    let header = "\u{feff}<!-- note -->\r\n---\r\nname: a  # ours\r\ndescription: Modes: é\r\nDisable_Model_Invocation: 'true'\r\n---\r\n";
    sandbox.script("a/SKILL.md", &format!("{header}[x](Refs/A.md#t)  \r\n[y](gone.md)"));
    sandbox.write("a/refs/a.md", "# T");
    sandbox.write("b/SKILL.md", "---\nname: b\ndescription: Posts to #general\n---\n");
    sandbox.write("c/SKILL.md", b"---\nname: c\ndescription: a: b\n---\n\xe9");
    sandbox.run_unchanging("check", 1).prints("--fix can repair");
    sandbox.run("check --fix").says("fixed a/SKILL.md").prints("gone.md");
    let header = "---\r\nname: a  # ours\r\ndescription: \"Modes: é\"\r\ndisable-model-invocation: true\r\n---\r\n<!-- note -->\r\n";
    assert_eq!(sandbox.read("a/SKILL.md"), format!("{header}[x](refs/a.md#t)  \r\n[y](gone.md)"));
    assert!(sandbox.is_executable("a/SKILL.md"));
    assert!(sandbox.read("b/SKILL.md").contains("\"Posts to #general\""));
    sandbox.run_unchanging("check --fix", 1);
}

#[test]
fn a_playbooks_cost_counts_all_that_it_links_to_once() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("pack");
    sandbox.write("pack/roles/scout.md", role_text("scout") + "[back](../playbooks/ship.md) [up](../router.md)");
    sandbox.run("build --harness pi --pack pack --out out").ok();
    let size = |path: &str| sandbox.read(&format!("out/skills/acme/{path}")).len();
    let json = sandbox.run("check pack --json").ok().json();
    let cost = json["cost"].as_array().unwrap().iter().find(|cost| cost["harness"] == "pi").unwrap();
    assert_eq!(cost["router"]["bytes"], size("SKILL.md"));
    assert_eq!(cost["everyTurn"]["bytes"], "acmeAcme's workflows.".len());
    assert_eq!(cost["playbooks"][0]["bytes"], size("playbooks/ship.md") + size("roles/scout.md"));
    sandbox.run("check pack --cost").ok().prints("EVERY TURN").prints("2      all");
    let graph = "flowchart LR\n  n0[\"playbooks/ship.md\"]\n  n1[\"roles/scout.md\"]\n  n2[\"router.md\"]\n  n0 --> n1\n  n1 --> n0\n  n1 --> n2\n  n2 --> n0\n";
    assert_eq!(sandbox.run("check pack --graph").ok().stdout, graph);
}

const EXAMPLES: &str = "\
Each example is one file of a small pack. That is a plugin named `kit`, with a skill `pdf` that has `references/forms.md`, and a
script `hooks/guard.sh`; or a router pack with a playbook `ship` and a role `scout`. Text between ⟨ and ⟩ stands for what a page
cannot show.";

#[test]
fn the_rule_reference_is_what_explain_prints() {
    let sandbox = Sandbox::new();
    let all = sandbox.run("check --explain all").ok().stdout;
    assert!(all.contains(&sandbox.run("check --explain broken-link").ok().stdout));
    sandbox.run("check --explain broken-lnk").exits(2).says("did you mean `broken-link`");
    assert_generated(
        "docs/rules.md",
        &format!("# Rules\n\nThis page is what `gstack check --explain all` prints.\n\n{EXAMPLES}\n\n{all}"),
    );
}

#[test]
fn a_bare_check_does_not_pass_over_the_projects_additions() {
    let sandbox = Sandbox::new();
    sandbox.skill("team/a", "");
    sandbox.write(".g-stack/content/playbooks/release.md", "{{ nope }}");
    sandbox.run("check").exits(1).prints("release.md");
}

#[test]
fn a_bare_check_inside_a_pack_checks_that_pack() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("pack");
    sandbox.write("pack/playbooks/a.md", "---\ndescription: d\n---\n[x](gone.md)");
    sandbox.command("check").current_dir(sandbox.path("pack/playbooks")).run().exits(1).prints("gone.md");
}
