//! The inputs of successive steps, in bits. A stick moves little in a step, so each act is written as its
//! difference from its object's last one in the same block.

use std::collections::BTreeMap;

use super::format::MOST_INPUTS_IN_BLOCK;
use crate::world::input::{Act, Input};
use crate::world::wire::bits::{Reader, Writer, unzigzag, zigzag};
use crate::world::wire::inputs::{read_author, read_server_input, write_author, write_server_input};
use crate::world::{Action, Actions, Game, ObjectId};

/// For one block.
pub struct StepCodec<A> {
    /// Each object's last controls and lag.
    last_acts: BTreeMap<ObjectId, (Actions<A>, u16)>,
    inputs_left: u64,
}

impl<A: Action> StepCodec<A> {
    pub fn new() -> Self {
        Self { last_acts: BTreeMap::new(), inputs_left: MOST_INPUTS_IN_BLOCK }
    }

    /// Gives the count back, unless the block has no room for so many more inputs.
    fn reserve(&mut self, count: u64) -> Option<u64> {
        self.inputs_left = self.inputs_left.checked_sub(count)?;
        Some(count)
    }

    /// The inputs are in a timeline's order, with acts last and by id. It gives `None` if they are too many.
    pub fn write<G: Game<Action = A>>(&mut self, bits: &mut Writer, inputs: &[Input<G>]) -> Option<()> {
        self.reserve(inputs.len() as u64)?;
        let (server_inputs, acts) = inputs.split_at(inputs.partition_point(|input| input.act().is_none()));
        bits.small(server_inputs.len() as u64, 0);
        server_inputs.iter().for_each(|input| write_server_input(bits, input));
        bits.small(acts.len() as u64, 0);
        let mut previous = 0;
        for act in acts.iter().filter_map(Input::act) {
            bits.wide(act.object.0 - std::mem::replace(&mut previous, act.object.0));
            write_author(bits, act);
            let (last, last_lag) =
                self.last_acts.insert(act.object, (act.actions, act.lag)).unwrap_or_default();
            bits.flag(act.actions.held != last.held);
            if act.actions.held != last.held {
                bits.bits(act.actions.held.into(), A::DIGITAL.len() as u32);
            }
            for (&value, last) in act.actions.analog[..A::ANALOG.len()].iter().zip(last.analog) {
                bits.small(zigzag(i64::from(value) - i64::from(last)), 2);
            }
            bits.small(zigzag(i64::from(act.lag) - i64::from(last_lag)), 0);
        }
        Some(())
    }

    pub fn read<G: Game<Action = A>>(&mut self, bits: &mut Reader) -> Option<Vec<Input<G>>> {
        let count = self.reserve(bits.small(0)?)?;
        let mut inputs: Vec<_> = (0..count).map(|_| read_server_input(bits)).collect::<Option<_>>()?;
        let mut id = 0u64;
        for _ in 0..self.reserve(bits.small(0)?)? {
            id = id.checked_add(bits.wide()?)?;
            let author = read_author(bits, id)?;
            let (actions, lag) = self.last_acts.entry(ObjectId(id)).or_default();
            if bits.flag()? {
                actions.held = bits.bits(A::DIGITAL.len() as u32)? as u32;
            }
            for value in &mut actions.analog[..A::ANALOG.len()] {
                *value = (i64::from(*value) + unzigzag(bits.small(2)?)).try_into().ok()?;
            }
            *lag = (i64::from(*lag) + unzigzag(bits.small(0)?)).try_into().ok()?;
            actions.is_in_range().then_some(())?;
            inputs.push(Input::Act(Act { object: ObjectId(id), author, actions: *actions, lag: *lag }));
        }
        Some(inputs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::nodes::{Move, Nodes};
    use crate::world::MemberId;

    #[test]
    fn a_block_with_too_many_inputs_is_neither_written_nor_read() {
        let with_room_for = |inputs_left| StepCodec::<Move> { inputs_left, ..StepCodec::new() };
        let act = Act { object: ObjectId(1), author: None, actions: Actions::default(), lag: 0 };
        let step = [Input::<Nodes>::Leave(MemberId(1)), Input::Act(act)];
        let (mut bits, mut bytes, mut codec) = (Writer::default(), Vec::new(), with_room_for(5));
        assert_eq!([(); 3].map(|()| codec.write(&mut bits, &step).is_some()), [true, true, false]);
        bits.finish(&mut bytes);
        for (room, steps) in [(4, 2), (3, 1), (2, 1), (1, 0)] {
            let (mut bits, mut codec) = (Reader::new(&bytes), with_room_for(room));
            assert_eq!((0..2).map_while(|_| codec.read::<Nodes>(&mut bits)).count(), steps);
        }
    }
}
