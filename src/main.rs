//! `gstack` compiles agent workflows into the files that each coding harness loads.

// Public because `fuzz/main.rs` takes this file in as a module.
pub mod adapter;
pub mod board;
pub mod check;
pub mod cli;
pub mod config;
pub mod diagnostic;
pub mod doctor;
pub mod embedded;
pub mod error;
pub mod files;
pub mod git;
pub mod install;
pub mod json;
pub mod limits;
pub mod pack;
pub mod platform;
pub mod reflect;
pub mod render;
pub mod secrets;
pub mod spawn;
pub mod stored;
pub mod tasks;
pub mod text;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == spawn::supervisor::ARGUMENT) {
        return spawn::supervisor::main(arguments);
    }
    cli::main()
}
