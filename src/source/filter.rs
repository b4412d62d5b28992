//! Which keys a source takes.

use globset::{GlobBuilder, GlobMatcher};

#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// A plain prefix, as in S3: `sandbox` also admits `sandbox2/`.
    pub prefix: String,
    globs: Vec<GlobMatcher>,
}

impl Filter {
    pub fn under(prefix: &str) -> Self {
        Self { prefix: prefix.into(), globs: Vec::new() }
    }

    pub fn add_glob(&mut self, glob: &str) -> Result<(), String> {
        let glob = GlobBuilder::new(glob)
            .literal_separator(true)
            .build()
            .map_err(|error| format!("invalid glob: {}", error.kind()))?;
        self.globs.push(glob.compile_matcher());
        Ok(())
    }

    /// A glob without a `/` tests the base name; one with, the key after the prefix.
    pub fn admits(&self, key: &str) -> bool {
        let Some(rest) = key.strip_prefix(&self.prefix) else { return false };
        let base_name = key.rsplit('/').next().unwrap_or(key);
        let fits = |glob: &GlobMatcher| {
            if glob.glob().glob().contains('/') {
                glob.is_match(rest.trim_start_matches('/')) || glob.is_match(rest)
            } else {
                glob.is_match(base_name)
            }
        };
        self.globs.is_empty() || self.globs.iter().any(fits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefix_and_glob_follow_the_manual() {
        for (glob, key, admits) in [
            ("*.csv", "sandbox/a/b.csv", true),
            ("*.csv", "sandbox2/b.csv", true),
            ("*.csv", "other/b.csv", false),
            ("*.csv", "sandbox/b.csv.gz", false),
            ("*.csv", "sandbox/b.CSV", false),
            ("a/*.csv", "sandbox/a/b.csv", true),
            ("a/*.csv", "sandbox/a/x/b.csv", false),
            ("**/*.csv", "sandbox/b.csv", true),
        ] {
            let mut filter = Filter::under("sandbox");
            filter.add_glob(glob).unwrap();
            assert_eq!(filter.admits(key), admits, "{glob} on {key}");
        }
    }
}
