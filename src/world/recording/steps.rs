//! The inputs of successive steps, in bits. A stick moves little in a step, so each act is written as its
//! difference from its object's last one in the same block.

use std::collections::BTreeMap;

use crate::world::input::{Act, Input};
use crate::world::wire::bits::{Reader, Writer, unzigzag, zigzag};
use crate::world::wire::inputs::{read_author, read_order, write_author, write_order};
use crate::world::{Action, Actions, Game, ObjectId};

/// Each object's last controls and lag.
pub struct StepCodec<A>(BTreeMap<ObjectId, (Actions<A>, u16)>);

impl<A: Action> StepCodec<A> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// The inputs are in a timeline's order, with acts last and by id.
    pub fn write<G: Game<Action = A>>(&mut self, bits: &mut Writer, inputs: &[Input<G>]) {
        let (orders, acts) = inputs.split_at(inputs.partition_point(|input| input.act().is_none()));
        bits.small(orders.len() as u64, 0);
        orders.iter().for_each(|order| write_order(bits, order));
        bits.small(acts.len() as u64, 0);
        let mut previous = 0;
        for act in acts.iter().filter_map(Input::act) {
            bits.wide(act.object.0 - std::mem::replace(&mut previous, act.object.0));
            write_author(bits, act);
            let (last, last_lag) = self.0.insert(act.object, (act.actions, act.lag)).unwrap_or_default();
            bits.flag(act.actions.held != last.held);
            if act.actions.held != last.held {
                bits.bits(act.actions.held.into(), A::DIGITAL.len() as u32);
            }
            for (&value, last) in act.actions.analog[..A::ANALOG.len()].iter().zip(last.analog) {
                bits.small(zigzag(i64::from(value) - i64::from(last)), 2);
            }
            bits.small(zigzag(i64::from(act.lag) - i64::from(last_lag)), 0);
        }
    }

    pub fn read<G: Game<Action = A>>(&mut self, bits: &mut Reader) -> Option<Vec<Input<G>>> {
        let mut inputs: Vec<_> = (0..bits.small(0)?).map(|_| read_order(bits)).collect::<Option<_>>()?;
        let mut id = 0u64;
        for _ in 0..bits.small(0)? {
            id = id.checked_add(bits.wide()?)?;
            let author = read_author(bits, id)?;
            let (actions, lag) = self.0.entry(ObjectId(id)).or_default();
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
