//! The flags of `serve` for the operator: the socket, the state folder and the log's level.

use std::path::PathBuf;

use clap::builder::{EnumValueParser, PathBufValueParser, TypedValueParser};
use tracing::Level;

use crate::cli::environment::Trimmed;
use crate::os;
use crate::server::AdminSocket;

#[derive(clap::Args)]
pub struct OperatorArgs {
    /// The Unix socket for `status`, `kick` and the like, or `off`. With `auto`, they find it by themselves
    #[arg(long, env = "NODESTRIKE_ADMIN_SOCKET", value_name = "PATH", default_value = "auto")]
    #[arg(value_parser = admin_socket())]
    pub admin_socket: AdminSocket,

    /// The folder in which bans and the certificate of --web-domain outlast a restart [default: systemd's StateDirectory, if there is one]
    #[arg(long, env = "NODESTRIKE_STATE_DIR", value_name = "FOLDER", value_parser = Trimmed(PathBufValueParser::new()))]
    state_dir: Option<PathBuf>,

    /// The least that is logged. Rooms, refusals and departures are `info`
    #[arg(
        long,
        env = "NODESTRIKE_LOG_LEVEL",
        value_name = "LEVEL",
        default_value = "info",
        ignore_case = true
    )]
    #[arg(value_parser = Trimmed(EnumValueParser::<LogLevel>::new()))]
    log_level: LogLevel,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogLevel {
    Error,
    #[value(alias = "warning")]
    Warn,
    Info,
    Debug,
    Trace,
}

pub fn admin_socket() -> impl TypedValueParser<Value = AdminSocket> {
    Trimmed(PathBufValueParser::new()).map(|path| match &*path.to_string_lossy().to_lowercase() {
        "auto" | "on" | "true" => AdminSocket::Auto,
        "off" | "none" | "false" => AdminSocket::Off,
        _ => AdminSocket::At(path),
    })
}

impl OperatorArgs {
    pub fn state_dir(&self) -> Option<PathBuf> {
        self.state_dir.clone().or_else(|| os::folder_from_systemd("STATE_DIRECTORY"))
    }

    pub fn log_level(&self) -> Level {
        match self.log_level {
            LogLevel::Error => Level::ERROR,
            LogLevel::Warn => Level::WARN,
            LogLevel::Info => Level::INFO,
            LogLevel::Debug => Level::DEBUG,
            LogLevel::Trace => Level::TRACE,
        }
    }
}
