//! `scrubline entities`

use serde_json::json;

use super::{Exit, print};
use crate::action::has_fake;
use crate::base::entity::{Entity, Scope, Spec};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    json: bool,
    /// As the table in the manual
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

fn by_default(spec: &Spec) -> &'static str {
    match spec.scope {
        Scope::Always => "yes",
        Scope::WithPerson => "with a person",
        Scope::OnRequest => "no",
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Exit> {
    let yes_or_no = |is: bool| if is { "yes" } else { "no" };
    if arguments.json {
        let describe = |(entity, spec): (Entity, &Spec)| json!({"name": spec.name, "description": spec.about, "within": spec.parent, "default": by_default(spec), "has_fake": has_fake(entity), "example": spec.example});
        return print(format!("{:#}", Entity::built_in().map(describe).collect::<serde_json::Value>()));
    }
    if arguments.markdown {
        print("| Entity | What | Within | Covered by default | Has a fake |\n|---|---|---|---|---|")?;
        return Entity::built_in().try_for_each(|(entity, spec)| {
            let parent = spec.parent.map(|parent| format!("`{parent}`")).unwrap_or_default();
            print(format!(
                "| `{}` | {} | {parent} | {} | {} |",
                spec.name,
                spec.about,
                by_default(spec),
                yes_or_no(has_fake(entity))
            ))
        });
    }
    print(format!("{:32}{:15}WHAT", "ENTITY", "BY DEFAULT"))?;
    Entity::built_in().try_for_each(|(_, spec)| print(format!("{:32}{:15}{}", spec.name, by_default(spec), spec.about)))
}
