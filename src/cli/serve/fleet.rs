//! The flags of `serve` for joining a fleet.

use std::path::{Path, PathBuf};

use clap::builder::PathBufValueParser;

use crate::cli::environment::Trimmed;
use crate::cli::keys;
use crate::server::FleetSettings;
use crate::transport::name;

#[derive(clap::Args)]
#[command(next_help_heading = "Fleet")]
pub struct FleetArgs {
    /// Share rooms with the other servers that use this Valkey or Redis: redis://HOST, or rediss:// for TLS
    #[arg(long, env = "NODESTRIKE_DIRECTORY", value_name = "URL", hide_env_values = true)]
    directory: Option<String>,

    /// A file that holds the directory's password
    #[arg(long, env = "NODESTRIKE_DIRECTORY_PASSWORD_FILE", value_name = "FILE")]
    #[arg(value_parser = Trimmed(PathBufValueParser::new()))]
    directory_password_file: Option<PathBuf>,

    /// Where players reach this very server, when another sends them here [default port: that of --listen]
    #[arg(long, env = "NODESTRIKE_ADVERTISE", value_name = "HOST:PORT")]
    advertise: Option<String>,

    /// The same for players who come over WebSocket, such as wss://eu1.example.com
    #[arg(long, env = "NODESTRIKE_ADVERTISE_WEB", value_name = "URL")]
    advertise_web: Option<String>,
}

impl FleetArgs {
    pub fn settings(&self) -> Result<Option<FleetSettings>, String> {
        let (directory, advertise) = match (&self.directory, &self.advertise) {
            (Some(directory), Some(advertise)) => (directory, advertise),
            (Some(_), None) => {
                return Err(
                    "--directory needs --advertise, the HOST:PORT at which players reach this server".into(),
                );
            }
            (None, _) if self.advertise_web.is_some() => {
                return Err("--advertise-web is for a fleet, which needs --directory".into());
            }
            (None, None) if self.directory_password_file.is_none() => return Ok(None),
            (None, _) => {
                return Err(
                    "--advertise and --directory-password-file are for a fleet, which needs --directory"
                        .into(),
                );
            }
        };
        let password = self.directory_password_file.as_deref().map(read_password).transpose()?;
        let advertise_web = self.advertise_web.clone();
        Ok(Some(FleetSettings { password, advertise_web, ..FleetSettings::new(directory, advertise) }))
    }
}

fn read_password(file: &Path) -> Result<String, String> {
    let password = keys::read_text(file).and_then(|text| match name::trim(&text) {
        "" => Err("it is empty".into()),
        password if password.contains('\n') => {
            Err("it has several lines, and should hold only the password".into())
        }
        password => Ok(password.into()),
    });
    password.map_err(|cause| format!("cannot use the directory's password file {file:?}: {cause}"))
}
