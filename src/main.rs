//! `gstack` compiles agent workflows into the files that each coding harness loads.

mod adapter;
mod board;
mod check;
mod cli;
mod config;
mod diagnostic;
mod doctor;
mod embedded;
mod error;
mod files;
mod git;
mod install;
mod json;
mod limits;
mod pack;
mod platform;
mod reflect;
mod render;
mod secrets;
mod spawn;
mod stored;
mod tasks;
mod text;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == spawn::supervisor::ARGUMENT) {
        return spawn::supervisor::main(arguments);
    }
    cli::main()
}
