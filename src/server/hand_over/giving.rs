//! The hand-over, as the old process sees it. Until its last step, a failure leaves everything as it was.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use tracing::info;

use super::channel::{self, Channel, Listener};
use super::messages::{Message, Offer, Request, VERSION};
use super::process::{Process, REPORT_INTERVAL};
use super::successor::Retirement;
use crate::server::bind::WebPort;
use crate::server::lineage::Unit;
use crate::server::systemd;
use crate::server::vitals::Role;

/// For the new process to start its shards. Nobody waits meanwhile.
const START_PATIENCE: Duration = Duration::from_secs(30);

/// For any other answer. After `Ready`, whoever asks for a new room waits for it.
const ANSWER_PATIENCE: Duration = Duration::from_secs(2);

const STOPPING: &str =
    "the running server is draining or stopping; wait until it has stopped, or signal it again";

/// Gives a request that can be granted, or else the reason for the caller.
pub fn hear_request(caller: &mut Channel, process: &Process) -> Result<Request, String> {
    match hear(caller, process, ANSWER_PATIENCE)? {
        Message::Version { version: VERSION } => {}
        Message::Version { version } => {
            return Err(format!(
                "the new build speaks version {version} of the hand-over, and the running one {VERSION}; \
                 restart the server"
            ));
        }
        _ => return Err(out_of_turn()),
    }
    let Message::Request(request) = hear(caller, process, ANSWER_PATIENCE)? else {
        return Err(out_of_turn());
    };
    check(&request, process).map(|()| request)
}

fn check(request: &Request, process: &Process) -> Result<(), String> {
    let cannot_change = |flag, value: String| {
        Err(format!(
            "{flag} cannot change this way, and the running server has {value}; pass {flag} {value}, or restart it"
        ))
    };
    if process.vitals().is_draining() {
        return Err(STOPPING.into());
    }
    if request.shards != process.shards() {
        return cannot_change("--shards", process.shards().to_string());
    }
    if !process.metrics_addresses().contains(&request.metrics_listen) {
        let [address, _] = process.metrics_addresses();
        return cannot_change("--metrics-listen", address.map_or("off".into(), |it| it.to_string()));
    }
    // Those players could not get back to their matches once a socket broke.
    let has_web_players = process.link().tallies().iter().any(|shard| shard.web_members.get() > 0);
    if let Some(web) = process.web_port().filter(|web| has_web_players && !keeps(web, request)) {
        return Err(format!(
            "players are on the running server's web port, and settings do not carry over; \
             repeat --web-listen {} and its other flags, or restart it",
            web.address
        ));
    }
    // The directory would have the rooms of only one of the two, or take them for rivals.
    match (process.place_in_fleet(), &request.fleet) {
        (ours, theirs) if ours == *theirs => {}
        (Some([directory, address]), Some([same, _])) if directory == *same => {
            return cannot_change("--advertise", address);
        }
        (Some([directory, _]), _) => return cannot_change("--directory", directory),
        (None, _) => return Err("--directory cannot be added this way; restart the server".into()),
    }
    // A flag is easily forgotten, and this one would open the server to everyone.
    if process.keys().token_key().is_some() && !request.requires_tokens {
        return Err("the running server requires tokens, and settings do not carry over; \
                    repeat its --token-key-file and its other flags, or restart it to admit everyone"
            .into());
    }
    if systemd::is_listening() && !request.is_under_systemd {
        return Err("the running server is systemd's, which would lose track of this one; \
                    use `systemctl reload`, in a unit with NotifyAccess=all"
            .into());
    }
    if std::process::id() == 1 {
        return Err("the running server is its container's first process, whose end would end this one; \
                    replace the container"
            .into());
    }
    Ok(())
}

fn keeps(web: &WebPort, request: &Request) -> bool {
    request.web_listen.is_some_and(|its| [web.wanted, web.address].contains(&its))
}

pub fn hand_over(
    caller: &mut Channel,
    process: &mut Process,
    door: &Listener,
    request: &Request,
) -> Result<Retirement, String> {
    make_offer(caller, process, door, request)
        .map_err(|cause| format!("the sockets cannot be shared: {cause}"))?;
    let Message::Ready = hear(caller, process, START_PATIENCE)? else { return Err(out_of_turn()) };

    let mut retirement = Retirement::new(Instant::now() + request.linger);
    process.link().transport().names().retire();
    retirement.report(caller, process);
    caller.send(&Message::Closed);
    if let Err(problem) = switch_over(caller, process) {
        process.serve_alone();
        return Err(problem);
    }

    if request.unit_main_pid == Some(std::process::id()) {
        process.lineage().unit = Unit::LeftToSuccessor;
    }
    process.set_role(Role::Retired { until: retirement.linger_end() });
    // No count may seem to fall as the new process begins to answer for them.
    caller.send(&process.metrics());
    caller.send(&Message::Retired);
    let (new_pid, rooms, linger_s) = (caller.pid(), process.link().open_rooms(), request.linger.as_secs());
    info!(new_pid, rooms, linger_s, "a new build has taken over; this one stops when its rooms have closed");
    Ok(retirement)
}

fn make_offer(
    caller: &mut Channel,
    process: &mut Process,
    door: &Listener,
    request: &Request,
) -> std::io::Result<()> {
    let has_web_listener = process.web_port().is_some_and(|web| keeps(web, request));
    let pid = std::process::id() as i32;
    let own_process = channel::open_process(pid);
    let pidfd = own_process.iter().map(AsFd::as_fd).collect();
    caller
        .send_files(&[vec![door.as_fd()], process.files_to_hand_over(has_web_listener)?, pidfd].concat())?;
    let transport = process.link().transport();
    let (cookie_epoch, cookie_secret) = transport.cookies().recipe();
    let ended = process.lineage().ended.clone();
    caller.send(&Message::Offer(Offer {
        pid,
        first_socket: process.other_first_socket(),
        key: transport.key().to_file_text(),
        cookie_secret,
        cookie_age: cookie_epoch.elapsed(),
        stop_timeout: process.stop_timeout(),
        watchdog: process.watchdog(),
        ended,
        guesses: process.link().rooms().guesses().export(Instant::now()),
        has_web_listener,
        web_passage: process.web_port().map(|web| web.passage.clone()),
    }));
    Ok(())
}

fn switch_over(caller: &mut Channel, process: &Process) -> Result<(), String> {
    let Message::Prepared = hear(caller, process, ANSWER_PATIENCE)? else { return Err(out_of_turn()) };
    process.steer_to_successor().map_err(|cause| format!("datagrams cannot be steered to it: {cause}"))
}

fn hear(caller: &mut Channel, process: &Process, patience: Duration) -> Result<Message, String> {
    let deadline = Instant::now() + patience;
    loop {
        match caller.receive(Instant::now() + REPORT_INTERVAL) {
            _ if process.vitals().is_stopping() => return Err(STOPPING.into()),
            Ok(Some(Message::Unknown)) => {}
            Ok(Some(message)) => return Ok(message),
            Ok(None) if Instant::now() < deadline => {}
            Ok(None) => return Err(format!("the new process was silent for {} s", patience.as_secs())),
            Err(cause) if channel::has_ended(&cause) => return Err("the new process has ended".into()),
            Err(cause) => return Err(cause.to_string()),
        }
    }
}

fn out_of_turn() -> String {
    "the new process spoke out of turn".into()
}
