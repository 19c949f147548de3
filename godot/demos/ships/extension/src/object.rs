//! The game's objects, as nodes.

use godot::prelude::*;
use nodestrike::games::ships::Ships;
use nodestrike::world::{Body, DVec3, Object, ObjectId};

/// A ship, a shot or an asteroid, whose transform follows the world's. A script gives it its looks.
#[derive(GodotClass)]
#[class(init, base = Node3D)]
pub struct ShipsObject {
    /// The same in every frame, and on every client.
    #[var]
    id: i64,
    /// `ship`, `shot` or `asteroid`.
    #[var]
    kind: StringName,
    /// Whether it is this player's ship, or one of its shots.
    #[var]
    is_own: bool,
    /// In metres a second, along the world's axes.
    #[var]
    velocity: Vector3,
    /// In metres a second squared, along its own axes.
    #[var]
    thrust: Vector3,
    /// In radians a second, about its own axes.
    #[var]
    spin: Vector3,
    /// An asteroid's size.
    #[var]
    radius: f32,
    /// The hits that a ship has taken.
    #[var]
    damage: u8,
    /// The ships that it has destroyed.
    #[var]
    score: u32,
    base: Base<Node3D>,
}

impl ShipsObject {
    /// Takes what never changes.
    pub fn spawn(object: &Object<Ships>, is_own: bool) -> Gd<Self> {
        let mut node = Self::new_alloc();
        let mut this = node.bind_mut();
        this.id = key(object.id());
        this.kind = StringName::from(match (object.ship, object.shot) {
            (Some(_), _) => "ship",
            (_, Some(_)) => "shot",
            _ => "asteroid",
        });
        this.is_own = is_own;
        this.radius = object.asteroid.unwrap_or_default();
        drop(this);
        node
    }

    /// Takes the rest, in every frame.
    pub fn follow(&mut self, object: &Object<Ships>) {
        if let Some(Body { position, orientation, .. }) = object.body {
            let [x, y, z, w] = orientation.value.as_quat().to_array();
            let basis = Basis::from_quaternion(Quaternion::new(x, y, z, w).normalized());
            self.base_mut().set_transform(Transform3D::new(basis, vector(position.value)));
            self.velocity = vector(position.rate);
            self.thrust = vector(position.acceleration);
            self.spin = vector(orientation.rate);
        }
        if let Some(ship) = object.ship {
            self.damage = ship.damage;
            self.score = ship.score;
        }
    }
}

/// Godot's integers are signed.
pub fn key(id: ObjectId) -> i64 {
    id.to_bits().cast_signed()
}

fn vector(exact: DVec3) -> Vector3 {
    Vector3::from_array(exact.as_vec3().to_array())
}
