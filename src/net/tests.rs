//! Both back ends against real loopback sockets.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use super::*;
use crate::datagram::MAX_PAYLOAD;

macro_rules! on_both_back_ends {
    ($($test:ident),* $(,)?) => {
        mod on_uring {
            $(#[test] fn $test() { super::$test(|socket| super::Uring::new(socket).unwrap()) })*
        }
        mod on_mmsg {
            $(#[test] fn $test() { super::$test(|socket| super::Mmsg::new(socket, super::MAX_PAYLOAD)) })*
        }
    };
}

on_both_back_ends!(
    a_datagram_reports_its_true_length_even_when_empty_or_truncated,
    a_reply_comes_from_the_address_that_was_dialled,
    a_failed_send_is_reported_and_the_rest_of_the_batch_goes,
    a_burst_arrives_whole_and_in_bounded_batches,
    without_waiting_it_reads_all_there_is_before_it_says_so,
    the_port_is_free_once_the_back_end_is_dropped,
);

fn bind(address: &str) -> (Socket, SocketAddr) {
    let socket = Socket::bind(address.parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

fn client() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    socket
}

fn collect(backend: &mut impl Backend, count: usize) -> Vec<(Path, Vec<u8>, usize)> {
    let (mut all, started) = (Vec::new(), Instant::now());
    while all.len() < count {
        assert!(started.elapsed() < Duration::from_secs(10), "got {} of {count} datagrams", all.len());
        backend.wait(Duration::from_millis(100)).unwrap();
        let before = all.len();
        backend.receive(|got| all.push((got.path, got.bytes.to_vec(), got.len))).unwrap();
        assert!(all.len() - before <= RECEIVE_BATCH);
    }
    all
}

fn send(backend: &mut impl Backend, datagrams: &[(Path, &[u8])]) -> Vec<Result<usize, DropReason>> {
    let (mut out, mut reports) = (Outbox::new(), Vec::new());
    datagrams.iter().for_each(|(to, bytes)| out.push(*to, bytes));
    backend.send(&out, |report| reports.push(report)).unwrap();
    reports
}

/// Sends numbered datagrams, as many as the socket is sure to hold, and returns their payloads.
fn burst(socket: &Socket) -> Vec<Vec<u8>> {
    let (client, count) = (client(), socket.queue_capacity().min(3000) as u16);
    let payloads: Vec<_> = (0..count).map(|number| number.to_le_bytes().to_vec()).collect();
    for payload in &payloads {
        client.send_to(payload, socket.local_addr().unwrap()).unwrap();
    }
    payloads
}

fn assert_arrives(backend: &mut impl Backend, sent: Vec<Vec<u8>>) {
    let arrived: Vec<_> = collect(backend, sent.len()).into_iter().map(|(_, bytes, _)| bytes).collect();
    assert_eq!(arrived, sent);
}

fn a_datagram_reports_its_true_length_even_when_empty_or_truncated<B: Backend>(open: fn(Socket) -> B) {
    let ((socket, address), client) = (bind("127.0.0.1:0"), client());
    let mut backend = open(socket);
    for len in [0, 1, 0, MAX_PAYLOAD, MAX_PAYLOAD + 1, 65_507, 14] {
        client.send_to(&vec![7; len], address).unwrap();
        let path = Path { remote: client.local_addr().unwrap(), local: None };
        assert_eq!(collect(&mut backend, 1), [(path, vec![7; len.min(MAX_PAYLOAD)], len)]);
    }
}

fn a_reply_comes_from_the_address_that_was_dialled<B: Backend>(open: fn(Socket) -> B) {
    let has_ipv6 = UdpSocket::bind("[::1]:0").is_ok();
    for wildcard in ["0.0.0.0:0"].into_iter().chain(has_ipv6.then_some("[::]:0")) {
        let ((socket, address), client) = (bind(wildcard), client());
        let mut backend = open(socket);
        let dialled = SocketAddr::from(([127, 9, 8, 7], address.port()));
        client.send_to(b"hi", dialled).unwrap();
        let path = collect(&mut backend, 1)[0].0;
        assert_eq!(path, Path { remote: client.local_addr().unwrap(), local: Some(dialled.ip()) });
        assert_eq!(send(&mut backend, &[(path, b"hello")]), [Ok(5)]);
        assert_eq!(client.recv_from(&mut [0; 16]).unwrap(), (5, dialled));
    }
}

fn a_failed_send_is_reported_and_the_rest_of_the_batch_goes<B: Backend>(open: fn(Socket) -> B) {
    let (mut backend, client) = (open(bind("127.0.0.1:0").0), client());
    let good = Path { remote: client.local_addr().unwrap(), local: None };
    let port_zero = Path { remote: "127.0.0.1:0".parse().unwrap(), local: None };
    let mut reports = send(&mut backend, &[(good, b"a"), (port_zero, b"bb"), (good, b"ccc")]);
    reports.sort_by_key(|report| report.ok());
    assert_eq!(reports, [Err(DropReason::SendFailed), Ok(1), Ok(3)]);
    assert_eq!([(); 2].map(|()| client.recv(&mut [0; 16]).unwrap()), [1, 3]);
}

fn a_burst_arrives_whole_and_in_bounded_batches<B: Backend>(open: fn(Socket) -> B) {
    let (socket, _) = bind("127.0.0.1:0");
    assert_arrives(&mut open(socket.clone()), burst(&socket));
}

fn without_waiting_it_reads_all_there_is_before_it_says_so<B: Backend>(open: fn(Socket) -> B) {
    let ((socket, address), client) = (bind("127.0.0.1:0"), client());
    let mut backend = open(socket);
    for (count, one_empty_in) in [(1, 1), (33, 1000), (300, 1000), (0, 1), (300, 7), (100, 1)] {
        for waits_first in [true, false, false] {
            if waits_first {
                backend.wait(Duration::ZERO).unwrap();
            }
            let sent: Vec<_> = (1..=count).map(|number| usize::from(number % one_empty_in != 0)).collect();
            sent.iter().for_each(|&len| assert_eq!(client.send_to(&[7][..len], address).unwrap(), len));
            let mut lengths = Vec::new();
            while backend.receive(|got| lengths.push(got.len)).unwrap() {}
            assert_eq!(lengths, sent);
        }
    }
}

fn the_port_is_free_once_the_back_end_is_dropped<B: Backend>(open: fn(Socket) -> B) {
    // An address of its own, where no other test can take the port in between.
    let (socket, address) = bind("127.3.0.1:0");
    let mut backend = open(socket);
    backend.wait(Duration::from_millis(1)).unwrap();
    assert_eq!(Socket::bind_group(address, 2).unwrap_err().kind(), io::ErrorKind::AddrInUse);
    drop(backend);
    assert_eq!(Socket::bind_group(address, 2).unwrap().len(), 2);
}

#[test]
fn receiving_goes_on_after_the_buffer_ring_runs_out() {
    let (socket, _) = bind("127.0.0.1:0");
    let mut backend = Uring::with_sizes(socket.clone(), 4, 512).unwrap();
    for _ in 0..2 {
        assert_arrives(&mut backend, burst(&socket));
    }
}

#[test]
fn receiving_and_sending_go_on_after_the_completion_queue_overflows() {
    let (socket, address) = bind("127.0.0.1:0");
    let mut backend = Uring::with_sizes(socket.clone(), 4096, 512).unwrap();
    let sink = client();
    let batch = [(Path { remote: sink.local_addr().unwrap(), local: None }, &b"x"[..]); Outbox::CAPACITY];
    for _ in 0..2 {
        backend.overflow_completions(|| assert_eq!(sink.send_to(b"y", address).unwrap(), 1));
        assert_eq!(send(&mut backend, &batch), [Ok(1); Outbox::CAPACITY]);
        // The 513th is the one whose completion did not fit.
        assert_arrives(&mut backend, vec![b"y".to_vec(); 513]);
        assert_arrives(&mut backend, burst(&socket));
    }
}

#[test]
fn a_second_group_cannot_join_the_first() {
    let group = Socket::bind_group("127.0.0.1:0".parse().unwrap(), 4).unwrap();
    let address = group[0].local_addr().unwrap();
    assert!(group.iter().all(|socket| socket.local_addr().unwrap() == address));
    assert_eq!(Socket::bind_group(address, 4).unwrap_err().kind(), io::ErrorKind::AddrInUse);
}

#[test]
fn the_kernels_drops_are_the_datagrams_that_did_not_fit() {
    let ((socket, address), client) = (bind("127.0.0.1:0"), client());
    socket.request_buffers(4096).unwrap();
    for _ in 0..100 {
        client.send_to(b"x", address).unwrap();
    }
    let dropped = KernelDrops::default().since_last_asked(&socket) as usize;
    assert!((1..100).contains(&dropped));
    assert_eq!(collect(&mut Mmsg::new(socket, 16), 100 - dropped).len(), 100 - dropped);
}
