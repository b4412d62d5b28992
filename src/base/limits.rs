//! Bounds on what one input may ask of us.

use schemars::JsonSchema;
use serde::Deserialize;

/// JSON is read by recursion, and this many levels fit the stack of any thread that reads it.
pub const DEEPEST_NESTING: usize = 2000;
/// Places within a chunk are kept in 32 bits.
const LARGEST_RECORD_BYTES: usize = 2 << 30;

/// An input that passes one of these fails, with the name of the setting.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The largest row, line or JSON record.
    pub max_record_bytes: usize,
    /// The most levels of objects and arrays in a record.
    pub max_depth: usize,
    /// The most columns in a table, read or written.
    pub max_columns: usize,
    /// How many times larger than itself a compressed input may grow, past its first 256 MiB.
    pub max_decompression_ratio: u64,
    /// The largest Parquet row group once decoded, and the largest Parquet file that arrives
    /// compressed or through a pipe.
    pub max_row_group_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_record_bytes: 256 << 20,
            max_depth: 512,
            max_columns: 100_000,
            max_decompression_ratio: 1000,
            max_row_group_bytes: 4 << 30,
        }
    }
}

impl Limits {
    pub fn check(&self) -> Result<(), String> {
        match () {
            () if self.max_depth > DEEPEST_NESTING => Err(format!("`max_depth` can be at most {DEEPEST_NESTING}")),
            () if self.max_record_bytes > LARGEST_RECORD_BYTES => {
                Err(format!("`max_record_bytes` can be at most {LARGEST_RECORD_BYTES}"))
            }
            () if [self.max_depth, self.max_record_bytes, self.max_columns].contains(&0) => {
                Err("a limit must be above zero".into())
            }
            () => Ok(()),
        }
    }
}
