//! State mode's revisions. They are shared, so an object is extrapolated and encoded once for all clients.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use glam::DVec3;
use slab::Slab;

use crate::world::revision::{KEPT, Revision, quantise};
use crate::world::wire::bits::Writer;
use crate::world::wire::{LARGEST_OBJECT, update};
use crate::world::{Components, Fault, Game, MemberId, Nearby, Object, ObjectId, Settings, Step, World};

/// The most that one part's motion can take.
const LARGEST_PART: usize = 76;

/// All that is needed to decide whether to send an object. It is small, since each client's tick scans many.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub slot: u32,
    pub owner: Option<MemberId>,
    /// Whether anyone has acted for it.
    pub is_steered: bool,
    pub position: Option<DVec3>,
    pub importance: f32,
    /// The step of its latest revision.
    pub revision: Step,
    id: ObjectId,
}

struct Record<G: Game> {
    /// Oldest first.
    revisions: VecDeque<Revision<G>>,
    /// This tick's entries, by their baselines.
    entries: Vec<(Option<Step>, Writer)>,
}

pub struct RevisionStore<G: Game> {
    pub settings: Arc<Settings>,
    step: Step,
    records: Slab<Record<G>>,
    /// Slots whose objects have gone, each with its step. They are not reused for a second. Otherwise a client
    /// would learn of a removal only with the slot's next object, which a short budget may hold back.
    resting: VecDeque<(Step, usize)>,
    /// In slot order.
    candidates: Vec<Candidate>,
    /// Indices into `candidates`: by position, and by owner. Those with no position come under no owner.
    by_position: Nearby<usize>,
    by_owner: Vec<(Option<MemberId>, usize)>,
    pub viewpoints: BTreeMap<MemberId, DVec3>,
    /// The world as it was published, if the game hides things.
    world: Option<World<G>>,
}

impl<G: Game> RevisionStore<G> {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            step: 0,
            records: Slab::new(),
            resting: VecDeque::new(),
            candidates: Vec::new(),
            by_position: Nearby::from_iter([]),
            by_owner: Vec::new(),
            viewpoints: BTreeMap::new(),
            world: None,
        }
    }

    /// Makes a new revision of each object that clients could no longer extrapolate from its last one.
    pub fn publish(&mut self, world: &World<G>) -> Result<(), Fault> {
        let mut slots = BTreeMap::new();
        for candidate in self.candidates.drain(..) {
            match world.get(candidate.id) {
                Some(_) => _ = slots.insert(candidate.id, candidate.slot as usize),
                None => self.resting.push_back((world.step_number(), candidate.slot as usize)),
            }
        }
        let is_rested =
            |(since, _): &mut (Step, _)| *since + Step::from(self.settings.step_hz) <= world.step_number();
        while let Some((_, slot)) = self.resting.pop_front_if(is_rested) {
            self.records.remove(slot);
        }
        self.viewpoints.clear();
        (self.step, self.world) = (world.step_number(), G::HIDE.map(|_| world.clone()));
        let mut description = Vec::new();
        for object in world.objects() {
            let blank = || Record { revisions: VecDeque::new(), entries: Vec::new() };
            let slot = slots.get(&object.id).copied().unwrap_or_else(|| self.records.insert(blank()));
            description.clear();
            object.describe(&mut description);
            let revision = self.records[slot].revise(object, &description, self.step, &self.settings)?;
            let (owner, position) = (object.owner, object.position());
            if let Some((owner, position)) = owner.zip(position) {
                self.viewpoints.entry(owner).or_insert(position);
            }
            let importance = G::importance(object);
            let importance = if importance.is_nan() { 1.0 } else { importance.clamp(0.01, 100.0) };
            self.candidates.push(Candidate {
                slot: slot as u32,
                owner,
                is_steered: object.actions.is_some(),
                position,
                importance,
                revision,
                id: object.id,
            });
        }
        self.candidates.sort_unstable_by_key(|candidate| candidate.slot);
        let listed = || self.candidates.iter().zip(0..);
        self.by_position = listed().filter_map(|(it, index)| Some((it.position?, index))).collect();
        self.by_owner.clear();
        self.by_owner.extend(listed().filter_map(|(it, index)| match it.position {
            Some(_) => Some((Some(it.owner?), index)),
            None => Some((None, index)),
        }));
        self.by_owner.sort_unstable();
        Ok(())
    }

    /// In slot order: what is within `reach` of a player, what is its own, and what has no position.
    pub fn around<'a>(
        &'a self,
        player: MemberId,
        reach: f64,
        marks: &'a mut Vec<u64>,
    ) -> impl Iterator<Item = &'a Candidate> {
        let of = |owner| {
            let rest = &self.by_owner[self.by_owner.partition_point(|&(other, _)| other < owner)..];
            rest.iter().take_while(move |&&(other, _)| other == owner).map(|&(_, index)| index)
        };
        marks.clear();
        marks.resize(self.candidates.len().div_ceil(64), 0);
        let near = self.by_position.within(self.viewpoint(player), reach).map(|&(_, index)| index);
        near.chain(of(None)).chain(of(Some(player))).for_each(|index| marks[index / 64] |= 1 << (index % 64));
        marks.iter_mut().zip(self.candidates.chunks(64)).flat_map(|(word, candidates)| {
            std::iter::from_fn(move || {
                let candidate = (*word != 0).then(|| &candidates[word.trailing_zeros() as usize])?;
                *word &= *word - 1;
                Some(candidate)
            })
        })
    }

    /// Where a player sees from.
    pub fn viewpoint(&self, player: MemberId) -> DVec3 {
        self.viewpoints.get(&player).copied().unwrap_or_default()
    }

    pub fn is_hidden(&self, candidate: &Candidate, player: MemberId) -> bool {
        let Some((hide, world)) = G::HIDE.zip(self.world.as_ref()) else { return false };
        world.get(candidate.id).is_some_and(|object| hide(world, player, object))
    }

    /// A slot's latest revision, for a client that has acknowledged the one of the step `acknowledged`.
    pub fn entry(&mut self, slot: u32, acknowledged: Option<Step>) -> &Writer {
        let Record { revisions, entries } = &mut self.records[slot as usize];
        let index = entries.iter().position(|&(other, _)| other == acknowledged).unwrap_or_else(|| {
            let (latest, earlier) = revisions.make_contiguous().split_last_mut().expect("it was published");
            let baseline = earlier.iter_mut().rev().find(|revision| Some(revision.step) == acknowledged);
            entries.push((acknowledged, update::revised(self.step, latest, baseline, &self.settings)));
            entries.len() - 1
        });
        &entries[index].1
    }
}

impl<G: Game> Record<G> {
    /// Gives the step of the latest revision.
    fn revise(
        &mut self,
        object: &Object<G>,
        description: &[u8],
        step: Step,
        settings: &Settings,
    ) -> Result<Step, Fault> {
        self.entries.clear();
        if let Some(latest) = self.revisions.back_mut().filter(|latest| latest.description == description) {
            let (revised, theirs) = (latest.step, latest.at(step, settings).components.parts());
            if object.components.parts().zip(theirs).all(|(ours, theirs)| ours.is_close_to(theirs, settings))
            {
                return Ok(revised);
            }
        }
        let motion = quantise(object, settings);
        if description.len() + motion.len() * LARGEST_PART > LARGEST_OBJECT {
            return Err(Fault::TooLarge { object: object.id });
        }
        let blank = Object::from_description(object.id, description).ok_or(Fault::NotRestorable { step })?;
        if self.revisions.len() == KEPT {
            self.revisions.pop_front();
        }
        self.revisions.push_back(Revision::new(step, blank, description.into(), motion, settings));
        Ok(step)
    }
}
