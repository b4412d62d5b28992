//! Redacts standard input to standard output: `cargo run --example transform < people.csv`

use scrubline::{Key, Scrubline};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let transformer = Scrubline::new(Key::random()?).transformer("transform/redact")?;
    let counts = transformer.transform("", std::io::stdin(), std::io::stdout())?;
    eprintln!("records: {}; changes: {}", counts.records_out, counts.changes);
    Ok(())
}
