//! The `expr` action. The engine has no loader, so an expression can reach no file or network.

use std::sync::{Arc, LazyLock};

use minijinja::value::{Object, Value as Jinja, ValueKind};
use minijinja::{Environment, ErrorKind, UndefinedBehavior};
use regex::Regex;

use super::pattern::segments;
use crate::base::value::{Type, Value, Verdict, is_json_number};
use crate::yaml::did_you_mean;

/// Steps of the interpreter for one value.
const FUEL: u64 = 10_000;
const MAX_GROWTH_BYTES: usize = 1 << 20;
const NAMES: [&str; 3] = ["this", "row", "column"];
/// For suggestions.
const COMMON_FILTERS: [&str; 16] = [
    "lower",
    "upper",
    "title",
    "capitalize",
    "trim",
    "replace",
    "split",
    "join",
    "first",
    "last",
    "length",
    "int",
    "float",
    "round",
    "string",
    "default",
];

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    environment
});

pub struct Expression {
    compiled: minijinja::Expression<'static, 'static>,
    pub reads_row: bool,
}

impl Expression {
    pub fn compile(source: &str) -> Result<Self, String> {
        let source = source.trim();
        let source = source.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")).unwrap_or(source);
        let describe = |error: minijinja::Error| {
            format!("invalid expression: {}", error.detail().map_or(error.kind().to_string(), String::from))
        };
        let compiled = ENVIRONMENT.compile_expression_owned(source.to_owned()).map_err(describe)?;
        let names = compiled.undeclared_variables(false);
        if let Some(name) = names.iter().filter(|name| !NAMES.contains(&name.as_str())).min() {
            return Err(format!("unknown name `{name}`{}", did_you_mean(name, NAMES)));
        }
        check_calls(source)?;
        Ok(Self { compiled, reads_row: names.contains("row") })
    }

    /// Only the kind of an error is passed on, since its text may quote a value.
    pub fn evaluate(&self, this: Value, column: &Jinja, row: Jinja, out: &mut String) -> Result<Verdict, ErrorKind> {
        let context = Context { this: to_jinja(Some(this)), row, column: column.clone() };
        let result = self.compiled.eval(Jinja::from_object(context)).map_err(|error| error.kind())?;
        let start = out.len();
        match result.kind() {
            ValueKind::None => return Ok(Verdict::Null),
            ValueKind::Undefined => return Err(ErrorKind::UndefinedError),
            ValueKind::String => out.push_str(result.as_str().unwrap_or_default()),
            ValueKind::Bool => out.push_str(if result.is_true() { "true" } else { "false" }),
            ValueKind::Number => out.push_str(&result.to_string()),
            _ => return Err(ErrorKind::NonPrimitive),
        }
        if out.len() - start > this.text.len() * 4 + MAX_GROWTH_BYTES {
            return Err(ErrorKind::OutOfFuel);
        }
        let is_typed = result.kind() == ValueKind::Bool || result.is_number() && is_json_number(&out[start..]);
        Ok(if is_typed { Verdict::Typed } else { Verdict::Text })
    }
}

/// The engine looks filters and tests up only when it gets to them, so each is tried here.
fn check_calls(source: &str) -> Result<(), String> {
    static CALLS: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(\|\s*|\bis\s+(?:not\s+)?)(\w+)|\.(\w+)\("#)
    });
    for call in CALLS.iter().flat_map(|calls| calls.captures_iter(source)) {
        if let Some(method) = call.get(3) {
            return Err(format!("values have no methods; write a filter, as in `this | {}`", method.as_str()));
        }
        let Some(name) = call.get(2).map(|name| name.as_str()) else { continue };
        let trial = ENVIRONMENT.compile_expression_owned(format!("none {}", &call[0])).and_then(|trial| trial.eval(()));
        match trial.map_err(|error| error.kind()) {
            Err(ErrorKind::UnknownFilter) => {
                return Err(format!("unknown filter `{name}`{}", did_you_mean(name, COMMON_FILTERS)));
            }
            Err(ErrorKind::UnknownTest) => return Err(format!("unknown test `{name}`")),
            _ => {}
        }
    }
    Ok(())
}

pub fn to_jinja(value: Option<Value>) -> Jinja {
    let Some(Value { text, of_type }) = value else { return Jinja::from(()) };
    let number = || {
        text.parse::<i64>()
            .map(Jinja::from)
            .ok()
            .or_else(|| text.parse::<i128>().map(Jinja::from).ok())
            .or_else(|| text.parse::<f64>().map(Jinja::from).ok())
    };
    match of_type {
        Type::Number => number().unwrap_or_else(|| text.into()),
        Type::Boolean => (text == "true").into(),
        Type::Text | Type::Time => text.into(),
    }
}

#[derive(Debug)]
struct Context {
    this: Jinja,
    row: Jinja,
    column: Jinja,
}

impl Object for Context {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Jinja> {
        NAMES.iter().position(|name| *name == key).map(|index| [&self.this, &self.row, &self.column][index].clone())
    }
}

/// `row`, or an object within it. Its keys match as the names in rules do.
#[derive(Debug)]
pub struct RowObject {
    pub values: Arc<[(Arc<[String]>, Jinja)]>,
    pub path: Vec<String>,
}

impl Object for RowObject {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let path: Vec<_> = self.path.iter().cloned().chain(segments(key.as_str()?)).collect();
        let mut found =
            self.values.iter().filter(|(field, _)| **field == path).map(|(_, value)| value.clone()).peekable();
        match (found.next(), found.peek()) {
            (Some(only), None) => Some(only),
            (Some(first), Some(_)) => Some(std::iter::once(first).chain(found).collect()),
            (None, _) => self
                .values
                .iter()
                .any(|(field, _)| field.starts_with(&path))
                .then(|| Jinja::from_object(Self { values: self.values.clone(), path: path.clone() })),
        }
    }
}
