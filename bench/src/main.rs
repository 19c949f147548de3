//! The `nodestrike-bench` program.

fn main() -> std::process::ExitCode {
    nodestrike_bench::main()
}
