//! `nodestrike serve`.

mod classic;
#[cfg(feature = "fleet")]
mod fleet;
mod heap;
mod key_files;
mod link;
mod operator;
pub mod own_flags;
mod take_over;
#[cfg(feature = "web")]
mod web;

use std::net::SocketAddr;
use std::time::Duration;

use clap::ArgMatches;
use clap::builder::EnumValueParser;
use ipnet::IpNet;
use tracing::info;

pub use self::link::built_in_games;
pub use self::operator::admin_socket;

use self::classic::ClassicArgs;
use self::heap::Trimmer;
use self::link::LinkArgs;
use self::operator::OperatorArgs;
use self::take_over::TakeOverArgs;
use super::environment::{self, Trimmed};
use super::logging::{self, LogFormat};
use super::{Failure, Offer, Signals};
use crate::link::Games;
use crate::parse::{self, ParseError};
use crate::server::{Cores, Io, Server, Settings};

#[derive(clap::Args)]
#[command(args_override_self = true, allow_negative_numbers = true)]
// A group would take the name `Args`, which a game is likely to give its own flags.
#[group(skip)]
pub struct Args {
    /// The game's UDP address. A bare port means every address, IPv4 and IPv6; port 0 picks a free one
    #[arg(long, env = "NODESTRIKE_LISTEN", value_name = "ADDRESS", default_value = "7777")]
    #[arg(value_parser = |text: &str| parse::listen_address(text, Settings::DEFAULT_PORT))]
    listen: SocketAddr,

    /// Where /metrics, /healthz and /readyz are served, or `off`. A bare port stays on loopback
    #[arg(long, env = "NODESTRIKE_METRICS_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:9777")]
    #[arg(value_parser = |text: &str| parse::metrics_address(text, Settings::DEFAULT_METRICS_PORT).map(MetricsListen))]
    metrics_listen: MetricsListen,

    /// Seats in all, for each protocol
    #[arg(long, env = "NODESTRIKE_MAX_CLIENTS", value_name = "N", default_value = "50000")]
    #[arg(value_parser = |text: &str| parse::count(text, Settings::MAX_CLIENTS, "50000"))]
    max_clients: u32,

    /// How long players may play on after SIGTERM, while newcomers are refused. A second signal ends it
    #[arg(long, env = "NODESTRIKE_DRAIN", value_name = "DURATION", default_value = "0s")]
    #[arg(value_parser = |text: &str| parse::seconds(text, Settings::DRAIN, "90s or 10m"))]
    drain: Duration,

    /// How long a stop waits for spawned work and reliable messages, after any drain. A further signal ends it
    #[arg(long, env = "NODESTRIKE_STOP_TIMEOUT", value_name = "DURATION", default_value = "8s")]
    #[arg(value_parser = |text: &str| parse::seconds(text, Settings::STOP_TIMEOUT, "8s or 1m"))]
    stop_timeout: Duration,

    /// Under Agones, how long an empty server stays allocated, for players who are on their way
    #[arg(long, env = "NODESTRIKE_AGONES_HOLD", value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = |text: &str| parse::seconds(text, Settings::AGONES_HOLD, "30s or 2m"))]
    agones_hold: Duration,

    /// How shards move datagrams
    #[arg(long, env = "NODESTRIKE_IO", value_name = "BACK_END", default_value = "auto", ignore_case = true)]
    #[arg(value_parser = Trimmed(EnumValueParser::<BackEnd>::new()))]
    io: BackEnd,

    /// How many shards run [default: one for each core that the process may use, quota included]
    #[arg(long, env = "NODESTRIKE_SHARDS", value_name = "N")]
    #[arg(value_parser = |text: &str| parse::count(text, Settings::SHARDS, "4"))]
    shards: Option<u32>,

    /// The cores to pin shards to: a list such as 0-3,6, or `all`, or `none`
    #[arg(long, env = "NODESTRIKE_CORES", value_name = "LIST", default_value = "all", value_parser = cores)]
    cores: Vec<Cores>,

    /// Under heavy traffic, the longest that a datagram waits for a batch to gather. 0 never waits
    #[arg(long, env = "NODESTRIKE_BATCH_WAIT", value_name = "DURATION", default_value = "4ms")]
    #[arg(value_parser = |text: &str| parse::duration(text, Settings::BATCH_WAIT, "4ms or 500us"))]
    batch_wait: Duration,

    /// How the log on stderr is written
    #[arg(
        long,
        env = "NODESTRIKE_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    #[arg(value_parser = Trimmed(EnumValueParser::<LogFormat>::new()))]
    log_format: LogFormat,

    #[command(flatten)]
    operator: OperatorArgs,

    #[command(flatten)]
    take_over: TakeOverArgs,

    #[command(flatten)]
    classic: ClassicArgs,

    #[command(flatten)]
    link: LinkArgs,

    #[cfg(feature = "web")]
    #[command(flatten)]
    web: web::WebArgs,

    #[cfg(feature = "fleet")]
    #[command(flatten)]
    fleet: fleet::FleetArgs,
}

/// [`Io`] as a flag spells it, which keeps clap out of the public API.
#[derive(Clone, Copy, clap::ValueEnum)]
enum BackEnd {
    /// io_uring, or where that is refused, a warning and mmsg. Off Linux, portable.
    Auto,
    /// io_uring, or an error.
    #[value(alias = "io_uring", alias = "io-uring")]
    Uring,
    /// io_uring to receive, and AF_XDP to send, past the firewall. It needs CAP_NET_RAW.
    #[value(alias = "af_xdp", alias = "af-xdp")]
    Xdp,
    /// recvmmsg and sendmmsg.
    Mmsg,
    /// One shard on a plain socket, which every system has.
    Portable,
}

impl From<BackEnd> for Io {
    fn from(back_end: BackEnd) -> Self {
        match back_end {
            BackEnd::Auto => Self::Auto,
            BackEnd::Uring => Self::Uring,
            BackEnd::Xdp => Self::Xdp,
            BackEnd::Mmsg => Self::Mmsg,
            BackEnd::Portable => Self::Portable,
        }
    }
}

#[derive(Clone)]
struct Networks(Vec<IpNet>);

#[derive(Clone)]
struct MetricsListen(Option<SocketAddr>);

fn cores(text: &str) -> Result<Cores, ParseError> {
    match text.trim().to_lowercase().as_str() {
        "all" => Ok(Cores::All),
        "none" | "off" => Ok(Cores::Unpinned),
        list => parse::cores(list).map(Cores::Only),
    }
}

/// The lists of a repeated `--cores` add up.
fn join_cores(given: Vec<Cores>) -> Result<Cores, Failure> {
    given
        .into_iter()
        .map(Ok)
        .reduce(|so_far, next| match (so_far?, next?) {
            (Cores::Only(mut cores), Cores::Only(mut more)) => {
                more.retain(|core| !cores.contains(core));
                cores.append(&mut more);
                Ok(Cores::Only(cores))
            }
            (one, other) if one == other => Ok(one),
            _ => Err("invalid value for --cores: `all` and `none` stand alone; drop one --cores".into()),
        })
        .expect("the flag has a default")
}

impl Args {
    /// `own_games` is `None` for the built-in ones.
    fn settings(self, own_games: Option<Games>, matches: &ArgMatches) -> Result<Settings, Failure> {
        environment::refuse_unsafe_blanks(matches)?;
        let classic = self.classic.is_on(own_games.is_none() && !self.link.requires_tokens(), matches)?;
        if own_games.is_some() {
            own_flags::warn_of_flags_that_do_nothing(matches, classic);
        }
        Ok(Settings {
            classic,
            link: self.link.settings(own_games)?,
            #[cfg(feature = "fleet")]
            fleet: self.fleet.settings()?,
            #[cfg(feature = "web")]
            web: self.web.settings()?,
            state_dir: self.operator.state_dir(),
            admin_socket: self.operator.admin_socket,
            listen: self.listen,
            metrics_listen: self.metrics_listen.0,
            io: self.io.into(),
            shards: self.shards,
            cores: join_cores(self.cores)?,
            batch_wait: self.batch_wait,
            tick_hz: self.classic.classic_tick_hz,
            timeout: self.classic.classic_timeout,
            drain: self.drain,
            stop_timeout: self.stop_timeout,
            take_over: self.take_over.choice(),
            linger: self.take_over.linger,
            agones_hold: self.agones_hold,
            room_size: self.classic.classic_room_size,
            max_clients: self.max_clients,
            classic_allow: self.classic.classic_allow.into_iter().flat_map(|networks| networks.0).collect(),
        })
    }
}

pub fn run(args: Args, offer: Offer, matches: &ArgMatches) -> Result<(), Failure> {
    logging::start(args.log_format, args.operator.log_level())?;
    // Before the game can start a thread, which would keep it.
    #[cfg(target_os = "linux")]
    if !matches!(args.io, BackEnd::Xdp) && crate::os::was_lent_raw_sockets() {
        crate::os::give_up_raw_sockets().map_err(|cause| format!("cannot give up CAP_NET_RAW: {cause}"))?;
    }
    let own_games = match offer {
        Offer::BuiltIn => None,
        Offer::Own(program) => Some(program.start(matches)?),
    };
    let (interrupts, hangups) = (Signals::interrupts()?, Signals::hangups()?);
    let key_files = args.link.key_files()?;
    let settings = args.settings(own_games, matches)?;
    let mut server = Server::start_with_hook(settings, || {
        #[cfg(target_os = "linux")]
        if let Err(cause) = crate::os::give_back_low_ports() {
            tracing::warn!("cannot give up CAP_NET_BIND_SERVICE ({cause}); allow capset");
        }
    })?;
    server.report_to_supervisors()?;
    let _trimmer = Trimmer::start()?;
    let keys = server.keys();
    hangups.forward(move || key_files.reload(&keys))?;
    let (stopper, mut is_first) = (server.stopper(), true);
    interrupts.forward(move || match std::mem::take(&mut is_first) {
        // Agones may have begun the stop already, and its SIGTERM must not cut that short.
        true => stopper.drain(),
        false if stopper.is_stopping() => stopper.stop_now(),
        false => stopper.stop(),
    })?;
    server.wait()?;
    info!("stopped");
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, Command, FromArgMatches};

    use super::link::built_in_games;
    use super::*;

    fn command() -> Command {
        Args::augment_args(Command::new("serve"))
    }

    #[test]
    fn the_flags_default_to_the_librarys_defaults() {
        let matches = command().mut_args(|arg| arg.env(None)).get_matches_from(["serve"]);
        let settings = Args::from_arg_matches(&matches).unwrap().settings(None, &matches).unwrap();
        let defaults = Settings {
            link: crate::link::Settings::new(built_in_games(None, Default::default())),
            // Only a program that exists to serve leaves files about unasked.
            admin_socket: crate::server::AdminSocket::Auto,
            state_dir: crate::os::folder_from_systemd("STATE_DIRECTORY"),
            ..Settings::default()
        };
        assert_eq!(format!("{settings:?}"), format!("{defaults:?}"));
    }

    fn settings(flags: &str) -> Result<Settings, String> {
        let words = ["serve"].into_iter().chain(flags.split_whitespace());
        let matches = command().mut_args(|arg| arg.env(None)).get_matches_from(words);
        let args = Args::from_arg_matches(&matches).unwrap();
        args.settings(None, &matches).map_err(|failure| failure.to_string())
    }

    #[test]
    fn a_repeated_list_adds_up_and_replaces_its_default() {
        let flags = "--games relay --games ships --cores 2 --cores 0-2 --uncapped 192.0.2.1 --uncapped ::2 \
                     --classic-allow 203.0.113.0/24 --classic-allow 2001:db8::/32";
        let settings = settings(flags).unwrap();
        assert_eq!(settings.link.games.names(), ["relay", "ships"]);
        assert_eq!(settings.cores, Cores::Only(vec![2, 0, 1]));
        assert_eq!(settings.link.uncapped, parse::networks("192.0.2.1 ::2").unwrap());
        assert_eq!(settings.classic_allow, parse::networks("203.0.113.0/24 2001:db8::/32").unwrap());
    }

    #[test]
    fn repeats_that_cannot_add_up_are_refused() {
        for (flags, cause) in [
            ("--games none --games relay", "stand alone"),
            ("--games relay --games all", "stand alone"),
            ("--cores none --cores 0", "stand alone"),
            ("--token-key-file new --token-key-file old", "one a line"),
        ] {
            assert!(settings(flags).unwrap_err().contains(cause), "{flags}");
        }
        assert!(settings("--games all --games ALL --cores none --cores none").is_ok());
    }

    #[test]
    fn every_flag_has_its_variable_and_a_row_in_the_docs() {
        let docs = include_str!("../../../docs/settings.md");
        for arg in command().get_arguments() {
            let flag = arg.get_long().unwrap();
            let variable = format!("NODESTRIKE_{}", flag.to_uppercase().replace('-', "_"));
            assert_eq!(arg.get_env(), Some(variable.as_ref()));
            let row = docs.lines().find(|line| line.starts_with(&format!("| `--{flag}"))).expect(flag);
            for default in arg.get_default_values() {
                assert!(row.contains(&format!("| `{}` |", default.display())), "{row}");
            }
        }
    }
}
