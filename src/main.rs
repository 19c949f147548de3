//! The `nodestrike` command.

fn main() -> std::process::ExitCode {
    nodestrike::cli::main(std::env::args_os())
}
