//! A stand-in for Agones' sidecar, written from its `sdk.proto`, `beta.proto` and SDK server.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};

use super::wait_until;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// It answers 200 and does nothing, as when it restarts with changes queued.
    Forgets,
    /// It fails the requests that start so.
    Refuses(&'static str),
    Answers(&'static [u8]),
    Hangs,
    /// Its answer never ends. It comes in pieces of this size.
    Streams(usize),
}

#[derive(Default)]
pub struct Cluster {
    pub state: &'static str,
    pub is_deleted: bool,
    pub allocations: u32,
    pub labels: BTreeMap<String, String>,
    /// Counts and capacities.
    pub counters: BTreeMap<String, (i64, i64)>,
    pub fault: Option<Fault>,
    /// The method and path of every request.
    pub heard: Vec<String>,
    /// The requests that the real one would have refused.
    violations: Vec<String>,
}

impl Cluster {
    pub fn allocate(&mut self) {
        (self.state, self.allocations) = ("Allocated", self.allocations + 1);
    }

    pub fn is_accepting(&self) -> bool {
        self.labels.get("agones.dev/sdk-accepting").is_some_and(|value| value == "true")
    }

    pub fn times_heard(&self, route: &str) -> usize {
        self.heard.iter().filter(|heard| *heard == route).count()
    }

    fn answer(&mut self, route: &str, body: &[u8]) -> Option<Value> {
        if route == "GET /gameserver" {
            return Some(self.record());
        }
        let body: Value = serde_json::from_slice(body).ok().filter(Value::is_object)?;
        let is_final = self.is_deleted || matches!(self.state, "Shutdown" | "Unhealthy");
        match route {
            _ if matches!(self.fault, Some(Fault::Forgets)) => {}
            "POST /ready" | "POST /allocate" | "POST /shutdown" if is_final => {}
            "POST /ready" => self.state = "RequestReady",
            "POST /allocate" => self.allocate(),
            "POST /shutdown" => self.state = "Shutdown",
            "POST /health" => {}
            "PUT /metadata/label" => {
                let label = format!("agones.dev/sdk-{}", body["key"].as_str()?);
                self.labels.insert(label, body["value"].as_str()?.into());
            }
            _ => {
                let name = route.strip_prefix("PATCH /v1beta1/counters/")?;
                let counter = self.counters.get_mut(name)?;
                let field = |name| body[name].as_str()?.parse().ok();
                let count = field("count")?;
                let capacity = field("capacity").unwrap_or(counter.1);
                *counter = (0..=capacity).contains(&count).then_some((count, capacity))?;
                return Some(
                    json!({"name": name, "count": count.to_string(), "capacity": capacity.to_string()}),
                );
            }
        }
        Some(json!({}))
    }

    /// Fields have their protobuf names, 64-bit integers are strings, and empty fields are sent too.
    fn record(&mut self) -> Value {
        let counter = |(count, capacity): (i64, i64)| json!({"count": count.to_string(), "capacity": capacity.to_string()});
        let counters: BTreeMap<_, _> =
            self.counters.iter().map(|(name, &values)| (name, counter(values))).collect();
        let annotations = match self.allocations {
            0 => json!({}),
            n => json!({"agones.dev/last-allocated": format!("2026-01-01T00:00:00.{n:09}Z")}),
        };
        let record = json!({
            "object_meta": {
                "name": "nodestrike-abcde", "namespace": "default", "generation": "3",
                "deletion_timestamp": if self.is_deleted { "1767225600" } else { "0" },
                "annotations": annotations, "labels": self.labels,
            },
            "spec": {"health": {"disabled": false, "period_seconds": 5}},
            "status": {"state": self.state, "ports": [], "players": null, "counters": counters, "lists": {}},
        });
        // The controller takes a moment over this step.
        if self.state == "RequestReady" {
            self.state = "Ready";
        }
        record
    }
}

pub struct Sidecar {
    socket: Socket,
    cluster: Arc<Mutex<Cluster>>,
    thread: Option<JoinHandle<()>>,
}

impl Sidecar {
    /// It holds its port, but refuses connections until it is told to `listen`.
    pub fn not_yet_started() -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
        let counters = [("clients".into(), (0, 1000)), ("rooms".into(), (0, 1000))].into();
        let cluster = Cluster { state: "Scheduled", counters, ..Cluster::default() };
        Self { socket, cluster: Arc::new(Mutex::new(cluster)), thread: None }
    }

    pub fn start() -> Self {
        let mut sidecar = Self::not_yet_started();
        sidecar.listen();
        sidecar
    }

    pub fn listen(&mut self) {
        self.socket.listen(128).unwrap();
        let socket = self.socket.try_clone().unwrap();
        let cluster = self.cluster.clone();
        self.thread = Some(std::thread::spawn(move || {
            while let Ok((stream, _)) = socket.accept() {
                // The server may hang up at any point.
                let _ = serve(stream.into(), &cluster);
            }
        }));
    }

    pub fn port(&self) -> String {
        self.socket.local_addr().unwrap().as_socket().unwrap().port().to_string()
    }

    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock().unwrap()
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, is_so: impl Fn(&Cluster) -> bool) {
        wait_until(what, || is_so(&self.cluster()));
    }

    /// Waits until `route` has been asked for so many more times.
    #[track_caller]
    pub fn wait_for(&self, times: usize, route: &str) {
        let before = self.cluster().times_heard(route);
        self.wait_until(route, |cluster| cluster.times_heard(route) >= before + times);
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        if !std::thread::panicking() {
            self.thread.take().into_iter().for_each(|thread| thread.join().unwrap());
            assert_eq!(self.cluster().violations, [""; 0]);
        }
    }
}

fn serve(mut stream: TcpStream, cluster: &Mutex<Cluster>) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some((route, version)) = head.first().and_then(|line| line.rsplit_once(' ')) else { return Ok(()) };
    let length =
        head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;

    let mut cluster = cluster.lock().unwrap();
    cluster.heard.push(route.into());
    let (status, answer) = match cluster.fault {
        Some(Fault::Answers(bytes)) => return stream.write_all(bytes),
        Some(Fault::Hangs) => {
            drop(cluster);
            return reader.read(&mut [0]).map(drop);
        }
        Some(Fault::Streams(piece)) => {
            drop(cluster);
            stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n")?;
            loop {
                stream.write_all(&vec![b' '; piece])?;
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        Some(Fault::Refuses(start)) if route.starts_with(start) => (500, json!({"code": 2, "message": "no"})),
        _ => cluster.answer(route, &body).map(|answer| (200, answer)).unwrap_or_else(|| {
            cluster.violations.push(format!("{route} {}", String::from_utf8_lossy(&body)));
            (400, json!({"code": 3}))
        }),
    };
    write!(stream, "{version} {status} -\r\nContent-Type: application/json\r\n\r\n{answer}")
}
