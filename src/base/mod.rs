//! The types that every layer shares. Nothing here imports from another folder.

pub mod counts;
pub mod date;
pub mod entity;
pub mod fault;
pub mod key;
pub mod limits;
pub mod ranges;
pub mod safe_name;
pub mod simd;
pub mod value;
