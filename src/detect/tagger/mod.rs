//! The model that finds names and street addresses in text. `docs/model.md` describes it.
//!
//! This is a port of `scripts/model/tagger.py`, and must give the same results.

mod network;
mod tokens;

use std::cell::RefCell;
use std::ops::Range;

use network::{ADDRESS_BEGIN, NAME_BEGIN, OUTSIDE, Scores, TAGS};
use tokens::{EDGE_TOKENS, Role, Shape, Token};

/// One unit of log-odds.
const NAT: i32 = 4096;
/// The margin of a token that was not scored.
const NEVER: i32 = -(1 << 28);
/// Above this margin, the next token is scored too.
const GO_ON: i32 = -2 * NAT;
/// The words of a name that scores this much, in thousandths, are names wherever their margin is above the second.
const CARRY_SCORE: i64 = 700;
const CARRY_MARGIN: i32 = -5 * NAT;

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub range: Range<usize>,
    pub is_address: bool,
    pub score: f32,
    pub words: usize,
    /// It comes right after "Mr" or the like.
    pub follows_title: bool,
}

#[derive(Default)]
struct Tagger {
    tokens: Vec<Token>,
    /// The scores of the tokens in hand, which follow each other.
    run: Vec<Scores>,
    trail: Vec<[u8; TAGS]>,
    /// Each scored token, with its margin and its tag.
    scored: Vec<(usize, i32, u8)>,
}

/// Calls `add` with each span. They do not overlap, but may be out of order.
pub fn find(text: &str, add: impl FnMut(Span)) {
    thread_local!(static TAGGER: RefCell<Tagger> = RefCell::default());
    TAGGER.with_borrow_mut(|tagger| {
        tagger.score(text);
        if !tagger.scored.is_empty() {
            tagger.spans(add);
        }
    });
}

/// Whether a word is one such as "The", "Dear" or "Dr".
pub fn is_function_word(word: &str) -> bool {
    matches!(network::look_up(tokens::hash(word)) & 7, Role::STOP | Role::CUE | Role::TITLE)
}

/// Whether a name or address might start at the token in the middle of `near`.
#[inline(always)]
fn might_start(near: &[Token; 8]) -> bool {
    let [_, _, before, token, next, ..] = near;
    let role = token.role();
    if token.gap == 0 || token.shape == Shape::CAMEL {
        return false;
    }
    if token.shape >= Shape::DIGITS {
        return token.shape < Shape::DIGITS + 5
            && (next.is_capitalised() && next.gap & 1 == 1
                || near[5].is_capitalised() && near[5].role() != Role::STOP
                || near[4..].iter().any(|after| after.role() >= Role::STREET));
    }
    let is_cued = matches!(before.role(), Role::CUE | Role::TITLE);
    if !token.is_capitalised() {
        return role == Role::NAMELIKE || role >= Role::STREET || is_cued && role != Role::STOP;
    }
    token.shape == Shape::INITIAL && next.gap >> 1 == u32::from(b'.')
        || is_cued
        || !matches!(role, Role::STOP | Role::ORGANISATION | Role::CUE | Role::TITLE)
        || next.role() == Role::STREET
}

impl Tagger {
    fn score(&mut self, text: &str) {
        tokens::read(text, &mut self.tokens);
        self.scored.clear();
        let mut margin = NEVER;
        for index in EDGE_TOKENS..self.tokens.len() - EDGE_TOKENS {
            match self.tokens[index - EDGE_TOKENS..].first_chunk().filter(|near| margin > GO_ON || might_start(near)) {
                Some(near) => {
                    let scores = network::scores(near);
                    margin = scores[1..].iter().fold(i32::MIN, |best, &score| best.max(score)) - scores[0];
                    self.run.push(scores);
                    self.scored.push((index, margin, OUTSIDE));
                }
                None if self.run.is_empty() => {}
                None => {
                    self.decode_run();
                    margin = NEVER;
                }
            }
        }
    }

    /// Viterbi's algorithm, for a run that lies between two tokens outside any span.
    fn decode_run(&mut self) {
        let mut best = [i64::from(NEVER); TAGS];
        best[usize::from(OUTSIDE)] = 0;
        self.trail.clear();
        for scores in self.run.iter().chain([&[0; TAGS]]) {
            // Of equally good ways, the one from the lowest tag wins.
            let ways: [_; TAGS] = std::array::from_fn(|to| {
                let way = |from: usize| (best[from] + i64::from(network::transition(from, to)), from as u8);
                (1..TAGS).map(way).fold(way(0), |kept, other| if other.0 > kept.0 { other } else { kept })
            });
            self.trail.push(ways.map(|(_, from)| from));
            best = std::array::from_fn(|tag| ways[tag].0 + i64::from(scores[tag]));
        }
        let mut tag = OUTSIDE;
        for (back, scored) in self.trail[1..].iter().rev().zip(self.scored.iter_mut().rev()) {
            tag = back[usize::from(tag)];
            scored.2 = tag;
        }
        self.run.clear();
    }

    fn spans(&self, mut add: impl FnMut(Span)) {
        let tokens = &self.tokens;
        let span = |first: usize, last: usize, is_address, thousandths: i64| Span {
            range: tokens[first].start as usize..tokens[last].end as usize,
            is_address,
            score: thousandths as f32 / 1000.0,
            words: last - first + 1,
            follows_title: tokens[first - 1].role() == Role::TITLE,
        };
        let mut known = Vec::new();
        for (at, &(first, _, tag)) in
            self.scored.iter().enumerate().filter(|(_, (.., tag))| matches!(*tag, NAME_BEGIN | ADDRESS_BEGIN))
        {
            let length = 1 + self.scored[at + 1..]
                .iter()
                .zip(first + 1..)
                .take_while(|((index, _, own), expected)| index == expected && *own == tag + 1)
                .count();
            let total =
                self.scored[at..at + length].iter().map(|(_, margin, _)| i64::from(*margin)).sum::<i64>().max(0);
            let thousandths = 500 + 500 * total / (total + 2 * i64::from(NAT) * length as i64);
            add(span(first, first + length - 1, tag == ADDRESS_BEGIN, thousandths));
            if tag == NAME_BEGIN && thousandths >= CARRY_SCORE {
                let is_word =
                    |token: &&Token| matches!(token.shape, Shape::LOWER | Shape::TITLE | Shape::UPPER | Shape::MIXED);
                known.extend(
                    tokens[first..first + length].iter().filter(is_word).map(|token| (token.hash, -thousandths)),
                );
            }
        }
        known.sort_unstable();
        for &(index, ..) in self.scored.iter().filter(|(_, margin, tag)| *tag == OUTSIDE && *margin > CARRY_MARGIN) {
            let best = known.get(known.partition_point(|(hash, _)| *hash < tokens[index].hash));
            best.filter(|(hash, _)| *hash == tokens[index].hash)
                .into_iter()
                .for_each(|(_, thousandths)| add(span(index, index, false, -thousandths)));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn the_port_agrees_with_the_reference() {
        for line in include_str!("golden.jsonl").lines() {
            let golden: Value = serde_json::from_str(line).unwrap();
            let (text, mut spans) = (golden["text"].as_str().unwrap(), Vec::new());
            super::find(text, |span| spans.push(span));
            spans.sort_by_key(|span| span.range.start);
            let points = |at: usize| text[..at].chars().count();
            let ours = spans.iter().map(|span| {
                json!([
                    points(span.range.start),
                    points(span.range.end),
                    span.is_address,
                    (span.score * 1000.0).round()
                ])
            });
            let theirs = golden["spans"].as_array().unwrap().iter();
            let theirs = theirs.map(|span| {
                json!([
                    span["start"],
                    span["end"],
                    span["label"] == "street_address",
                    (span["score"].as_f64().unwrap() * 1000.0).round()
                ])
            });
            assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>(), "{text}");
        }
    }
}
