//! Running code once a frame, for objects that are not nodes.

use godot::classes::Engine;
use godot::prelude::*;

use crate::failure::BadCall;

/// Calls a function with an object once a frame, until it is dropped.
pub struct FrameHook {
    frame: Signal,
    callable: Callable,
}

impl FrameHook {
    pub fn new<T: GodotClass>(
        object: &Gd<T>,
        mut call: impl FnMut(Gd<T>) + Send + Sync + 'static,
    ) -> Result<Self, BadCall> {
        let tree = Engine::singleton().get_main_loop().and_then(|main| main.try_cast::<SceneTree>().ok());
        let tree = tree.ok_or_else(|| BadCall::System("there is no scene tree yet".into()))?;
        // A reference would keep a peer for ever.
        let id = object.instance_id();
        let callable = Callable::from_sync_fn("nodestrike_frame", move |_| {
            Gd::try_from_instance_id(id).map_or((), &mut call)
        });
        let frame = Signal::from_object_signal(&tree, "process_frame");
        frame.connect(&callable);
        Ok(Self { frame, callable })
    }
}

impl Drop for FrameHook {
    fn drop(&mut self) {
        if self.frame.object().is_some() {
            self.frame.disconnect(&self.callable);
        }
    }
}
