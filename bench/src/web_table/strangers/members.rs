//! Members of a relay room that have stopped: in the middle of a frame, or with much still to read.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nodestrike::client::Client;
use nodestrike::games::relay::{self, Options, Session, To};
use nodestrike::link::{ClientEnd, Delivery, Join};

use super::Kinds;
use crate::testbed::Server;
use crate::web_table::rig::{PATIENCE, Port, TlsStream, read_head};

const ROOM: &str = "stuck";

/// What each client that never reads is sent, reliably.
const OWED_BYTES: usize = 256 << 10;

const UPGRADE: &str = "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
                       Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";

pub struct StuckMembers {
    _host: Host,
    _sockets: Vec<TlsStream>,
}

impl StuckMembers {
    pub fn join(server: &Server, port: &Port, kinds: Kinds) -> Result<Self> {
        let join = Join::create(relay::NAME, ROOM, ROOM).payload(Options::new().size(kinds.seats() as u16));
        let mut host =
            Host { client: Client::connect(&server.address().to_string(), join)?, session: Session::new() };
        host.run_until(|host| host.session.member().is_some())?;

        let mut sockets = (0..kinds.never_reading).map(|_| enter(port)).collect::<Result<Vec<_>>>()?;
        host.run_until(|host| host.session.others().len() == sockets.len())?;
        for member in Vec::from_iter(host.session.others()) {
            host.session.send(
                &mut host.client,
                To::One(member),
                0,
                Delivery::ReliableOrdered,
                &vec![0; OWED_BYTES],
            )?;
            let mark = host.client.mark();
            host.run_until(|host| host.client.has_reached(mark))?;
        }

        for joined in 1..=kinds.half_sent_frames {
            let mut socket = enter(port)?;
            // Until it is a member, anything after its Hello would be out of turn.
            host.run_until(|host| host.session.others().len() == (kinds.never_reading + joined) as usize)?;
            let whole = frame(&[0; 1100]);
            socket.get_mut().write_all(&whole[..whole.len() / 2])?;
            sockets.push(socket);
        }
        Ok(Self { _host: host, _sockets: sockets })
    }
}

/// It is on UDP, and falls silent once the others are in place.
struct Host {
    client: Client,
    session: Session,
}

impl Host {
    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(self) {
            ensure!(Instant::now() < deadline, "the strangers' room did not fill: {:?}", self.client);
            self.client.wait(Duration::from_millis(10));
            self.client.poll();
            while self.session.next_event(&mut self.client).is_some() {}
        }
        Ok(())
    }
}

/// Opens a WebSocket and asks to join the room. It never reads the answer.
fn enter(port: &Port) -> Result<TlsStream> {
    let (now, mut socket) = (Instant::now(), port.connect()?);
    socket.get_mut().write_all(UPGRADE.as_bytes())?;
    read_head(&mut socket, "101")?;
    let mut client = ClientEnd::on_web(now, Join::existing(relay::NAME, ROOM, ROOM))?;
    let hello = client.socket_opened(now).context("a new client has no Hello")?;
    socket.get_mut().write_all(&frame(&hello))?;
    Ok(socket)
}

/// A binary frame from a client. Its mask is zero, which leaves the packet as it is.
fn frame(packet: &[u8]) -> Vec<u8> {
    const FINAL_BINARY: u8 = 0x82;
    const MASKED: u8 = 0x80;
    const TWO_BYTE_LENGTH: u8 = 126;
    let length = match u8::try_from(packet.len()) {
        Ok(short) if short < TWO_BYTE_LENGTH => vec![MASKED | short],
        _ => [&[MASKED | TWO_BYTE_LENGTH][..], &(packet.len() as u16).to_be_bytes()].concat(),
    };
    [&[FINAL_BINARY][..], &length, &[0; 4], packet].concat()
}
