//! Acts on their way up, and everyone's inputs on their way down.

use super::bits::{Reader, Writer, unzigzag, zigzag};
use super::{decode, encode};
use crate::world::input::{Act, Input};
use crate::world::{Action, Actions, Game, MemberId, ObjectId, Step};

/// The most acts in one message from a client. They fit a datagram.
pub const MOST_ACTS: usize = 32;

pub type Stamped<A> = (Step, Act<A>);

/// A client's unacknowledged acts, of which the first has the number `first`.
pub fn write_acts<A: Action>(first: u64, acts: &[Stamped<A>]) -> Vec<u8> {
    let (mut bits, mut out, mut previous) = (Writer::default(), Vec::new(), 0);
    bits.wide(first);
    bits.small(acts.len() as u64, 0);
    for (step, act) in acts {
        bits.wide(offset(*step, std::mem::replace(&mut previous, *step)));
        bits.wide(act.object.0);
        write_controls(&mut bits, act);
    }
    bits.finish(&mut out);
    out
}

pub fn read_acts<A: Action>(bytes: &[u8]) -> Option<(u64, Vec<Stamped<A>>)> {
    let (mut bits, mut step) = (Reader::new(bytes), 0u64);
    let (first, count) = (bits.wide()?, bits.small(0).filter(|&count| count <= MOST_ACTS as u64)?);
    first.checked_add(count)?;
    let acts = (0..count).map(|_| {
        step = step.wrapping_add_signed(unzigzag(bits.wide()?));
        let object = ObjectId(bits.wide()?);
        Some((step, read_controls(&mut bits, object)?))
    });
    Some((first, acts.collect::<Option<_>>()?))
}

/// Inputs near the step `now`. No inputs take no bytes.
pub fn write_log<'a, G: Game>(
    now: Step,
    inputs: impl Iterator<Item = (Step, &'a Input<G>)>,
    out: &mut Vec<u8>,
) {
    let mut inputs = Vec::from_iter(inputs);
    if inputs.is_empty() {
        return;
    }
    inputs.sort_by_key(|(_, input)| input.act().map(|act| act.object));
    let (mut bits, mut previous) = (Writer::default(), 0);
    bits.wide(inputs.iter().filter(|(_, input)| input.act().is_none()).count() as u64);
    bits.wide(inputs.len() as u64);
    for (step, input) in inputs {
        bits.small(offset(step, now), 2);
        let Some(act) = input.act() else {
            write_server_input(&mut bits, input);
            continue;
        };
        bits.wide(act.object.0 - std::mem::replace(&mut previous, act.object.0));
        write_author(&mut bits, act);
        write_controls(&mut bits, act);
    }
    bits.finish(out);
}

pub fn read_log<G: Game>(now: Step, bytes: &[u8]) -> Option<Vec<(Step, Input<G>)>> {
    if bytes.is_empty() {
        return Some(Vec::new());
    }
    let (mut bits, mut object) = (Reader::new(bytes), 0u64);
    let (others, count) = (bits.wide()?, bits.wide()?);
    let inputs = (0..count).map(|index| {
        let step = now.checked_add_signed(unzigzag(bits.small(2)?))?;
        if index >= others {
            object = object.checked_add(bits.wide()?)?;
            let author = read_author(&mut bits, object)?;
            return Some((step, Input::Act(Act { author, ..read_controls(&mut bits, ObjectId(object))? })));
        }
        Some((step, read_server_input(&mut bits)?))
    });
    inputs.collect()
}

/// For a join, a leave or a command.
pub fn write_server_input<G: Game>(bits: &mut Writer, input: &Input<G>) {
    match input {
        Input::Join(player, None) | Input::Leave(player) => {
            bits.bits(matches!(input, Input::Leave(_)).into(), 2);
            bits.wide(player.0.into());
        }
        Input::Command(command) => {
            bits.bits(2, 2);
            bits.bytes(&encode(command));
        }
        Input::Join(player, Some(admitted)) => {
            bits.bits(3, 2);
            bits.wide(player.0.into());
            bits.bytes(admitted);
        }
        Input::Act(_) => unreachable!("acts are written apart"),
    }
}

pub fn read_server_input<G: Game>(bits: &mut Reader) -> Option<Input<G>> {
    let member = |bits: &mut Reader| Some(MemberId(bits.wide()?.try_into().ok()?));
    Some(match bits.bits(2)? {
        0 => Input::Join(member(bits)?, None),
        1 => Input::Leave(member(bits)?),
        2 => Input::Command(decode(&bits.bytes()?)?),
        _ => Input::Join(member(bits)?, Some(bits.bytes()?.into())),
    })
}

fn offset(step: Step, from: Step) -> u64 {
    zigzag(step.wrapping_sub(from) as i64)
}

/// Most are the server, or the player that the object stands for.
pub fn write_author<A>(bits: &mut Writer, act: &Act<A>) {
    let code = match act.author {
        None => 0,
        Some(player) if ObjectId::of(player) == act.object => 1,
        Some(player) => u64::from(player.0) + 2,
    };
    bits.small(code, 1);
}

pub fn read_author(bits: &mut Reader, object: u64) -> Option<Option<MemberId>> {
    let player = match bits.small(1)? {
        0 => return Some(None),
        1 => object,
        code => code - 2,
    };
    Some(Some(MemberId(player.try_into().ok()?)))
}

fn write_controls<A: Action>(bits: &mut Writer, act: &Act<A>) {
    bits.bits(act.actions.held.into(), A::DIGITAL.len() as u32);
    for &value in &act.actions.analog[..A::ANALOG.len()] {
        bits.flag(value != 0);
        if value != 0 {
            bits.bits(zigzag(value.into()), A::ANALOG_BITS);
        }
    }
    bits.small(act.lag.into(), 0);
}

fn read_controls<A: Action>(bits: &mut Reader, object: ObjectId) -> Option<Act<A>> {
    let mut actions = Actions::default();
    actions.held = bits.bits(A::DIGITAL.len() as u32)? as u32;
    for value in &mut actions.analog[..A::ANALOG.len()] {
        if bits.flag()? {
            *value = unzigzag(bits.bits(A::ANALOG_BITS)?) as i16;
        }
    }
    Some(Act { object, author: None, actions, lag: bits.small(0)?.try_into().ok()? })
}
