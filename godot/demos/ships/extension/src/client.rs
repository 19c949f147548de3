//! The connection and the replica, as a node that has a child for each object.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use godot::prelude::*;
use nodestrike::client::Client;
use nodestrike::games::ships::Control::{Back, Down, Fire, Forward, Left, Pitch, Right, Roll, Up, Yaw};
use nodestrike::games::ships::Ships;
use nodestrike::sim::Conditions;
use nodestrike::world::{MemberId, Mode, Notice, Object, ObjectId, Replica};

use crate::object::{ShipsObject, key};

/// A player of `ships`. In each frame, call `steer` and then `update`.
#[derive(GodotClass)]
#[class(init, base = Node3D)]
pub struct ShipsClient {
    link: Option<Client>,
    replica: Replica<Ships>,
    nodes: HashMap<i64, Gd<ShipsObject>>,
    base: Base<Node3D>,
}

#[godot_api]
impl ShipsClient {
    /// An object has come into view, as a child of this node. It is freed when it goes.
    #[signal]
    fn spawned(object: Gd<ShipsObject>);

    /// A shot has struck. It comes as soon as it is predicted, and not again when the server agrees.
    #[signal]
    fn hit(shot: i64, target: i64);

    /// A predicted hit did not happen after all.
    #[signal]
    fn hit_cancelled(shot: i64);

    /// The client could not join, or the connection has ended.
    #[signal]
    fn closed(reason: GString);

    /// Starts to join a room at `"host:port"`, without blocking.
    #[func]
    fn join(&mut self, address: String, room: String) {
        self.leave();
        match Client::connect(&address, Replica::<Ships>::join(&room)) {
            Ok(link) => self.link = Some(link),
            Err(error) => self.close(&error.to_string()),
        }
    }

    /// Sets the controls. Thrust is along the ship's own axes, and torque about them, from -1 to 1.
    #[func]
    fn steer(&mut self, thrust: Vector3, torque: Vector3, fire: bool) {
        let Some(member) = self.member() else { return };
        let Vector3 { x, y, z } = thrust;
        let pushes = [(Right, x), (Left, -x), (Up, y), (Down, -y), (Back, z), (Forward, -z)];
        let pushes = pushes.map(|(control, push)| (control, f32::from(push > 0.0)));
        let rest = [(Pitch, torque.x), (Yaw, torque.y), (Roll, torque.z), (Fire, f32::from(fire))];
        for (control, value) in pushes.into_iter().chain(rest) {
            if let Err(refusal) = self.replica.set(ObjectId::of(member), control, value) {
                godot_error!("cannot set {control:?} to {value}: {refusal}");
            }
        }
    }

    /// Receives, predicts up to now, sends, emits the signals, and moves the children.
    #[func]
    fn update(&mut self) {
        if let Some(link) = &mut self.link {
            link.poll();
            self.replica.update(Instant::now(), link);
            link.flush();
        }
        while let Some(notice) = self.replica.next_notice() {
            match notice {
                Notice::Provisional(hit) | Notice::Event(hit) => {
                    self.signals().hit().emit(key(hit.shot), key(hit.target));
                }
                Notice::Cancelled(hit) => self.signals().hit_cancelled().emit(key(hit.shot)),
                Notice::Closed(reason) => self.close(&reason.to_string()),
                _ => {}
            }
        }
        self.place_nodes();
    }

    /// The object with this id, or null.
    #[func]
    fn get_object(&self, id: i64) -> Option<Gd<ShipsObject>> {
        self.nodes.get(&id).cloned()
    }

    /// This player's ship, or null.
    #[func]
    fn get_own_ship(&self) -> Option<Gd<ShipsObject>> {
        self.get_object(key(ObjectId::of(self.member()?)))
    }

    /// Makes this connection worse: adds to its round trip, and loses a share of its datagrams each way.
    #[func]
    fn set_conditions(&mut self, delay_msec: u16, loss: f64) {
        if let Some(link) = &mut self.link {
            link.set_conditions(Conditions::round_trip(Duration::from_millis(delay_msec.into())).loss(loss));
        }
    }

    /// What the connection has measured, and the replica has counted. Empty until the server has spoken.
    #[func]
    fn get_stats(&self) -> VarDictionary {
        let (Some(link), Some(settings)) = (&self.link, self.replica.settings()) else { return vdict! {} };
        let (is_away, link, replica) = (link.is_away(), link.stats(), self.replica.stats());
        vdict! {
            "is_away" => is_away,
            "mode" => if settings.mode == Mode::State { "state" } else { "actions" },
            "round_trip_msec" => link.round_trip.as_secs_f64() * 1e3,
            "loss" => link.loss,
            "bytes_down_per_second" => link.receive_rate,
            "bytes_up_per_second" => link.send_rate,
            "rewinds" => replica.rewinds.cast_signed(),
            "replayed_steps" => replica.replayed_steps.cast_signed(),
        }
    }

    /// A sample is the world at this very moment, between two steps, with corrections eased in.
    fn place_nodes(&mut self) {
        let (mut gone, mut new) = (std::mem::take(&mut self.nodes), Vec::new());
        for object in self.replica.sample(Instant::now()) {
            let id = key(object.id());
            let mut node = gone.remove(&id).unwrap_or_else(|| {
                let node = self.spawn(&object);
                new.push(node.clone());
                node
            });
            node.bind_mut().follow(&object);
            self.nodes.insert(id, node);
        }
        gone.into_values().for_each(|mut node| node.queue_free());
        // Only now, so that a handler finds every object in its place.
        new.iter().for_each(|node| self.signals().spawned().emit(node));
    }

    fn spawn(&mut self, object: &Object<Ships>) -> Gd<ShipsObject> {
        let node = ShipsObject::spawn(object, object.owner == self.member());
        self.base_mut().add_child(&node);
        node
    }

    fn member(&self) -> Option<MemberId> {
        self.link.as_ref()?.member()
    }

    fn leave(&mut self) {
        self.link = None;
        self.replica = Replica::new().with_early_events();
        // Shots fly in this player's own time, so their targets are drawn in it too. Ships turn slowly enough for that.
        self.replica.set_view_delay(Duration::ZERO);
        self.place_nodes();
    }

    fn close(&mut self, reason: &str) {
        self.leave();
        self.signals().closed().emit(reason);
    }
}
