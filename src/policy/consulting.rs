//! The findings of a policy's outside detectors.
//!
//! They work in batches, so each chunk is gone through twice: a rehearsal collects its texts.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;

use super::Plan;
use crate::base::fault::Fault;
use crate::base::value::Basis;
use crate::detect::Finding;
use crate::format::json;
use crate::outside::{Outside, Trouble};

/// The entity of a finding whose own name the policy does not know.
pub const UNNAMED_ENTITY: &str = "personal_data";

#[derive(Deserialize)]
struct Reported {
    entity: String,
    start: usize,
    end: usize,
    score: Option<f32>,
}

#[derive(Default)]
pub(super) struct Consulting {
    pub is_rehearsing: bool,
    /// Of the chunk in hand.
    findings: HashMap<Box<str>, Vec<Finding>>,
}

impl Consulting {
    pub fn rehearse(&mut self) {
        self.is_rehearsing = true;
        self.findings.clear();
    }

    pub fn note(&mut self, text: &str) {
        self.findings.entry(text.into()).or_default();
    }

    /// Ends the rehearsal.
    pub fn consult(&mut self, plan: &Plan) -> Result<(), Fault> {
        self.is_rehearsing = false;
        ask(plan, self.findings.iter_mut().map(|(text, found)| (&**text, found)).collect())
    }

    /// A text that no rehearsal met, such as a title, is asked about alone.
    pub fn add_findings(&self, plan: &Plan, text: &str, found: &mut Vec<Finding>) -> Result<(), Fault> {
        match self.findings.get(text) {
            Some(known) => found.extend_from_slice(known),
            None if self.is_rehearsing => {}
            None => ask(plan, vec![(text, found)])?,
        }
        Ok(())
    }
}

fn ask(plan: &Plan, mut texts: Vec<(&str, &mut Vec<Finding>)>) -> Result<(), Fault> {
    // The same input gives the same batches.
    texts.sort_unstable_by_key(|(text, _)| *text);
    let as_json = |(text, _): &(&str, _)| {
        let mut item = String::new();
        json::push_string(text, &mut item);
        item
    };
    let items: Vec<_> = texts.iter().map(as_json).collect();
    for detector in &plan.outside_detectors {
        let replies = detector.ask(&items)?;
        for ((text, found), answer) in texts.iter_mut().zip(replies.iter().flat_map(|reply| reply.answers())) {
            read(plan, detector, text, answer, found)?;
        }
    }
    Ok(())
}

fn read(plan: &Plan, detector: &Arc<Outside>, text: &str, answer: &str, found: &mut Vec<Finding>) -> Result<(), Fault> {
    let wrong = |problem: &str| detector.fault(Trouble::Lasting(problem.into()));
    let all: Vec<Reported> = serde_json::from_str(answer)
        .map_err(|_| wrong("sent findings that are no list of `entity`, `start`, `end` and `score`"))?;
    let offsets: Vec<_> =
        text.char_indices().map(|(at, _)| at).chain([text.len()]).filter(|_| !all.is_empty()).collect();
    for Reported { entity, start, end, score } in all {
        let (&start, &end) = offsets
            .get(start)
            .zip(offsets.get(end))
            .filter(|(start, end)| start < end)
            .ok_or_else(|| wrong("reported a span that is out of range"))?;
        let entity = plan.entity_named(&entity).or_else(|| plan.entity_named(UNNAMED_ENTITY));
        found.extend(entity.map(|entity| Finding {
            range: start..end,
            entity,
            score: score.unwrap_or(1.0),
            basis: Basis::Model,
        }));
    }
    Ok(())
}
