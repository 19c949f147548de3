//! The `nodestrike` command.

fn main() -> std::process::ExitCode {
    nodestrike::internal::cli::main(std::env::args_os())
}
