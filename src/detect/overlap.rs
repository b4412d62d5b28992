//! The one place where overlapping findings are settled.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Finding, Search};
use crate::base::entity::{Kind, Scope};

/// Lower goes first.
fn rank(finding: &Finding, search: &Search) -> u8 {
    match (finding.entity.kind(), finding.entity.spec().scope) {
        (Kind::FullName | Kind::GivenName | Kind::FamilyName | Kind::Street, _) => 2,
        (Kind::Postcode, _) | (Kind::Other, Scope::OnRequest) => 3,
        // An e-mail address that is to be kept still shields the name within it.
        _ => u8::from(!search.wants(finding.entity)),
    }
}

/// Puts findings in order and makes them disjoint. Of two that overlap, the surer kind or else the
/// longer one wins, and the other keeps whatever sticks out, so that no fragment is left in clear.
pub fn settle(text: &str, search: &Search, found: &mut Vec<Finding>) {
    found.sort_by_key(|finding| finding.range.start);
    if found.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start) {
        return;
    }
    found.sort_by_key(|finding| {
        (
            rank(finding, search),
            Reverse(finding.range.len()),
            !finding.entity.is_custom(),
            Reverse(finding.score.to_bits()),
        )
    });
    let mut settled: BTreeMap<usize, Finding> = BTreeMap::new();
    for finding in found.drain(..) {
        let mut end = finding.range.end;
        let winners = settled.range(..end).rev().map(|(_, winner)| winner.range.clone());
        let winners: Vec<_> = winners.take_while(|winner| winner.end > finding.range.start).collect();
        if winners.is_empty() {
            settled.insert(finding.range.start, finding);
            continue;
        }
        for winner in winners.into_iter().chain(std::iter::once(finding.range.start..finding.range.start)) {
            let rest = text.get(winner.end..end).unwrap_or_default();
            let core = rest.trim_matches(|c: char| !c.is_alphanumeric());
            // The model takes `IBAN DE89 3704…` for a street. A word with no number is no part of an address to hide.
            let is_label = finding.entity.kind() == Kind::Street && core.chars().all(|c| c.is_ascii_uppercase());
            if !core.is_empty() && !is_label {
                let start = end - rest.trim_start_matches(|c: char| !c.is_alphanumeric()).len();
                settled.insert(start, Finding { range: start..start + core.len(), ..finding.clone() });
            }
            end = winner.start;
        }
    }
    found.extend(settled.into_values());
}
