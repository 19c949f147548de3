//! Handing the port to a new build, while the old one finishes its matches. `docs/architecture.md` has the steps.
//!
//! | File | Job |
//! | --- | --- |
//! | `channel`, `messages` | How the two processes find each other, and what they say |
//! | `taking`, `giving` | The hand-over itself, as the new process and the old one see it |
//! | `predecessor`, `successor` | How each deals with the other afterwards, until one of them ends |
//! | `process` | What those read and change in this process |

mod channel;
mod giving;
mod messages;
mod predecessor;
mod process;
mod successor;
mod taking;

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use tracing::{info, warn};

use self::channel::{Channel, Listener};
use self::messages::Message;
use self::predecessor::Predecessor;
use self::process::Process;
use self::successor::Successor;
use self::taking::Taking;
use super::bind::{self, Ports};
use super::parts::Parts;
use super::placement::Placement;
use super::threads::Threads;
use super::{Error, Settings, TakeOver};

/// The package's scripts look for a thread of this name, to tell whether a running server can be taken over.
const THREAD_NAME: &str = "hand-over";

/// A socket's place in the group is one byte on the wire, and each shard needs two.
const MOST_SHARDS: usize = 128;

/// How long a process that has stopped waits for its shards' farewells, before it lets the other have their sockets.
const FAREWELL_PATIENCE: Duration = Duration::from_millis(600);

/// A server's start, which may be a take-over.
pub struct Start(Option<Taking>);

impl Start {
    /// Gets the ports from the server that has them, if that was asked for, and otherwise binds them.
    pub fn open_ports(settings: &mut Settings, placement: &mut Placement) -> Result<(Self, Ports), Error> {
        if settings.take_over == TakeOver::No {
            return Ok((Self(None), bind::ports(settings, placement)?));
        }
        // Of two that start at once, the one that loses the port finds the other at its second try.
        for _ in 0..2 {
            if let Some((taking, ports)) = Taking::begin(settings, placement.shards.len())? {
                return Ok((Self(Some(taking)), ports));
            }
            match bind::ports(settings, placement) {
                Ok(ports) => {
                    info!("no running server has this --listen, so there is nothing to take over");
                    return Ok((Self(None), ports));
                }
                Err(Error::Bind { cause, .. }) if cause.kind() == ErrorKind::AddrInUse => {}
                Err(error) => return Err(error),
            }
        }
        Err(Error::TakeOver(format!(
            "no server that can be taken over has --listen {}, and that port or --metrics-listen's is in use. Its \
             holder has another --listen, which cannot change this way, or is another program, on --io portable or \
             of release 0.1.0; give the same --listen, or stop it first",
            settings.listen
        )))
    }

    pub fn is_take_over(&self) -> bool {
        self.0.is_some()
    }

    /// For when the shards are running. Once it returns, this process serves the port, and can be taken over in turn.
    pub fn finish(self, settings: &Settings, parts: Parts, threads: &mut Threads) -> Result<(), Error> {
        if settings.is_portable() || parts.ports.own.len() > MOST_SHARDS {
            return Ok(());
        }
        let mut process = Process::new(settings, parts);
        let (door, other) = match self.0 {
            Some(taking) => {
                let (door, predecessor) = taking.finish(&mut process)?;
                (door, predecessor.map_or(Other::None, Other::Predecessor))
            }
            None => match Listener::open((settings.listen.ip(), process.address().port()).into()) {
                Ok(door) => (door, Other::None),
                Err(cause) => {
                    warn!(%cause, "no later build can take this server over, as its Unix socket was refused");
                    return Ok(());
                }
            },
        };
        threads.spawn(THREAD_NAME, move || HandOver { process, door, other }.run())
    }
}

/// The other process on the port.
enum Other {
    None,
    Predecessor(Predecessor),
    Successor(Successor),
}

struct HandOver {
    process: Process,
    door: Listener,
    other: Other,
}

impl HandOver {
    fn run(mut self) -> io::Result<()> {
        while !self.process.vitals().has_stopped() {
            match self.other {
                Other::None => self.door.wait(self.process.vitals().longest_sleep())?,
                _ => self.talk(),
            }
            // Both processes have the Unix listener, and it is the newer one's to answer.
            if !matches!(self.other, Other::Successor(_))
                && let Some(caller) = self.door.accept()
            {
                self.attend_to(caller);
            }
        }
        let deadline = Instant::now() + FAREWELL_PATIENCE;
        while !matches!(self.other, Other::None)
            && !self.process.have_shards_ended()
            && Instant::now() < deadline
        {
            self.talk();
        }
        match self.other {
            Other::None => {}
            Other::Predecessor(mut predecessor) => predecessor.pass_on_orders(&self.process),
            Other::Successor(successor) => successor.say_farewell(&self.process),
        }
        Ok(())
    }

    /// Waits for up to the time between two reports.
    fn talk(&mut self) {
        let is_there = match &mut self.other {
            Other::None => return,
            Other::Predecessor(predecessor) => predecessor.talk(&self.process),
            Other::Successor(successor) => successor.talk(&self.process),
        };
        if !is_there {
            self.other = Other::None;
        }
    }

    fn attend_to(&mut self, mut caller: Channel) {
        let outcome = giving::hear_request(&mut caller, &self.process).and_then(|request| {
            self.see_off_predecessor(&mut caller, request.is_forced)?;
            giving::hand_over(&mut caller, &mut self.process, &self.door, &request)
        });
        match outcome {
            Ok(retirement) => self.other = Other::Successor(Successor::new(caller, retirement)),
            Err(problem) => {
                warn!(new_pid = caller.pid(), problem, "a new build has not taken over");
                caller.refuse(problem);
            }
        }
    }

    /// There are two sets of sockets, so a third build must wait for the first to end.
    fn see_off_predecessor(&mut self, caller: &mut Channel, is_forced: bool) -> Result<(), String> {
        let Other::Predecessor(predecessor) = &mut self.other else { return Ok(()) };
        let patience = predecessor.make_way(&self.process, is_forced)?;
        caller.send(&Message::Wait { time: patience, rooms: predecessor.rooms() });
        let deadline = Instant::now() + patience;
        while !matches!(self.other, Other::None) {
            if Instant::now() >= deadline || self.process.vitals().is_stopping() {
                return Err("the build before the running one has not ended yet; try again".into());
            }
            self.talk();
        }
        Ok(())
    }
}
