//! Policies: parsed, compiled to one [`Plan`], and applied to the values of any format.
//!
//! A `Plan` is a checked policy. With a key it is a [`Policy`]; with the columns of one input, a
//! [`Session`]; and on one thread, a [`Scrubber`].

mod actions;
pub mod cases;
mod compile;
mod consulting;
mod expression;
mod field;
pub mod file;
pub mod gretel;
mod known;
mod load;
mod pairs;
mod passages;
mod pattern;
mod plan;
mod record;
mod row;
mod scrubber;
mod session;
mod tally;
mod uniform;

#[cfg(test)]
mod tests;

pub use load::{DEFAULT_MODEL, Loader};
pub use pattern::{FieldPattern, segments as name_segments};
pub use plan::{Plan, Policy};
pub use scrubber::Scrubber;
pub use session::Session;
pub use tally::{Change, Listing};
