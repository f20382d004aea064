//! A tool's parameters and their JSON Schema. The schema is built here and not derived from a type, because providers
//! reject some of the keywords that generators write.

use serde_json::{Map, Value, json};

/// The parameter that names the file of `read_file`, `write_file` and `edit_file`.
pub(super) const FILE_PATH: Parameter = Parameter::required("path", Kind::String, "Relative to the project's root.");

pub(super) struct Parameter {
    name: &'static str,
    kind: Kind,
    description: &'static str,
    is_required: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    String,
    Integer,
    Boolean,
    Strings,
}

impl Parameter {
    pub const fn required(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, kind, description, is_required: true }
    }

    pub const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, kind, description, is_required: false }
    }

    fn schema(&self) -> Value {
        match self.kind {
            Kind::String => json!({"type": "string", "description": self.description}),
            Kind::Integer => json!({"type": "integer", "description": self.description}),
            Kind::Boolean => json!({"type": "boolean", "description": self.description}),
            Kind::Strings => json!({"type": "array", "description": self.description, "items": {"type": "string"}}),
        }
    }
}

/// The schema of an object that has these parameters and no others.
pub(super) fn input_schema(parameters: &[Parameter]) -> Value {
    let mut properties = Map::new();
    let mut required: Vec<&str> = Vec::new();
    for parameter in parameters {
        properties.insert(parameter.name.to_owned(), parameter.schema());
        if parameter.is_required {
            required.push(parameter.name);
        }
    }
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
