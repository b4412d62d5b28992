//! The test cases that a policy carries.

use super::file::Case;
use super::load::Layer;
use crate::yaml::At;

/// Cases run under this key, so that their hashes and fakes are the same for everyone.
pub const TEST_KEY: &str = "scrubline-test-key-do-not-use-for-data";

#[derive(Default)]
pub struct Cases {
    /// The file that holds them.
    pub file: String,
    pub list: Vec<At<Case>>,
}

impl Cases {
    pub(super) fn of(layer: &Layer) -> Self {
        Self { file: layer.document.name.clone(), list: layer.file.tests.to_vec() }
    }
}
