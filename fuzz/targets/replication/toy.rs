//! A world that has one of everything, and so few objects that a run is quick.

use nodestrike::link::Reason;
use nodestrike::world::{
    Body, DVec3, Game, Host, Level, MemberId, Mode, ObjectId, Orientation, Scalar, Settings, Vector, World,
    actions, components,
};

components! {
    pub struct Parts {
        integrable { body: Body, place: Vector, turn: Orientation, fuel: Scalar }
        shared { name: String }
    }
}

actions! {
    pub enum Control {
        digital { Shoot, Shout }
        analog(bits = 6) { Push }
    }
}

pub struct Toy(pub Mode);

impl Game for Toy {
    type Components = Parts;
    type Action = Control;
    type Event = (ObjectId, bool);
    type Message = String;
    type Command = String;

    const NAME: &str = "toy";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        (settings.mode, settings.step_hz, settings.lag_compensation) = (self.0, 20, true);
        settings.level = Level::new(&vec![9u8; 3]).ok();
        settings
    }

    fn admit(&mut self, host: &mut Host<Self>, _: MemberId, _: &[u8]) -> Result<(), Reason> {
        host.pass_to_join(&String::from("a player"))
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        let (body, fuel) = (Some(Body::default()), Some(Scalar::default()));
        let name = world.admitted();
        world.spawn(ObjectId::of(player), Some(player), Parts { body, fuel, name, ..Parts::default() });
    }

    fn command(world: &mut World<Self>, name: &String) {
        let (place, turn) = (Some(Vector::at(world.random().point(9.0))), Some(Orientation::default()));
        world.spawn(
            ObjectId::numbered(0),
            None,
            Parts { place, turn, name: Some(name.clone()), ..Parts::default() },
        );
    }

    fn step(world: &mut World<Self>) {
        let (mut shooters, walls) = (Vec::new(), world.level::<Vec<u8>>().map_or(0, Vec::len));
        for object in world.objects_mut() {
            let (id, Some(controls), Some(body)) = (object.id(), object.actions(), &mut object.body) else {
                continue;
            };
            body.position.acceleration = DVec3::X * controls.value(Control::Push) * walls as f64;
            body.orientation.acceleration = DVec3::Y * controls.value(Control::Shout);
            shooters.extend(controls.was_pressed(Control::Shoot).then_some(id));
        }
        for shooter in shooters {
            world.emit((shooter, world.seen_by(shooter, ObjectId::numbered(0)).is_some()));
            world.remove(ObjectId::numbered(0));
        }
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        if host.world().step_number() % 8 == 1 {
            host.command("a target".into());
            host.broadcast(&"look".into()).unwrap();
        }
    }
}
