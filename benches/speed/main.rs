//! Times `gstack` beside its peers, and prints the tables that `docs/performance.md` takes its figures from.
//!
//! `benches/run [SECTION]...` installs the peers and runs this. A cell with two times has that of the text form, then that
//! of the JSON form.

mod board;
mod check;
mod commands;
mod corpus;
mod daily;
mod fetch;
mod forms;
mod harnesses;
mod import;
mod install;
mod measure;
mod packages;
mod plugins;
mod shapes;
mod spawn;
mod tasks;
mod testing;
mod transcript;

const SECTIONS: &[(&str, fn())] = &[
    ("install", install::run),
    ("fetch", fetch::run),
    ("harnesses", harnesses::run),
    ("plugins", plugins::run),
    ("packages", packages::run),
    ("import", import::run),
    ("check", check::run),
    ("shapes", shapes::run),
    ("commands", commands::run),
    ("daily", daily::run),
    ("test", testing::run),
    ("spawn", spawn::run),
    ("transcript", transcript::run),
    ("tasks", tasks::run),
    ("whole-task", tasks::whole_task),
    ("board", board::run),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for name in &chosen {
        assert!(SECTIONS.iter().any(|(section, _)| section == name), "no section is named {name}");
    }
    for (name, run) in
        SECTIONS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|chosen| chosen == name))
    {
        println!("\n## {name}\n");
        let started = std::time::Instant::now();
        run();
        eprintln!("{name} took {} s", started.elapsed().as_secs());
    }
}
