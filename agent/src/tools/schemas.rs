//! What models are told about the tools. Written by hand, because providers reject some generated keywords.

use serde_json::{Map, Value, json};
use siesta_events::ToolSchema;

pub const NAMES: [&str; 6] = ["read_file", "write_file", "edit_file", "list_files", "search_files", "run_command"];

pub fn schemas() -> Vec<ToolSchema> {
    let [read, write, edit, list, search, run] = NAMES;
    let path = ("path", "string", "Relative to the project's root.");
    let folder = ("path?", "string", "A folder or file, relative to the project's root. Default: the whole project.");
    vec![
        tool(
            read,
            "Read a text file. Each line comes after its number and a tab, which are not part of the file.",
            &[
                path,
                ("offset?", "integer", "The first line to read, counted from 1."),
                ("limit?", "integer", "How many lines to read. Default: 2000."),
            ],
        ),
        tool(
            write,
            "Create a file, with its folders, or replace all of one. To change part of a file, use edit_file.",
            &[path, ("content", "string", "The file's whole content, with nothing left out.")],
        ),
        tool(
            edit,
            "Replace exact text in a file.",
            &[
                path,
                ("old_string", "string", "Text from the file, indentation included, long enough to occur only once."),
                ("new_string", "string", "What takes its place."),
                ("replace_all?", "boolean", "Replace every occurrence. Default: false."),
            ],
        ),
        tool(list, "List files at every depth, leaving out ignored ones.", &[folder]),
        tool(
            search,
            "Find lines that match a regular expression, as path:line: text. Ignored files are left out.",
            &[("pattern", "string", "A regular expression. Start it with (?i) to ignore case."), folder],
        ),
        tool(
            run,
            "Run a bash command in the project's root, such as installing a package, running a check, or moving or \
             deleting files. There is no terminal and no input. Long output keeps its start and end. Background \
             processes are ended when your turn is.",
            &[
                ("command", "string", "The command."),
                ("timeout_seconds?", "integer", "Default: 120. At most 600."),
                ("hosts?", "array", "Outside hosts that it needs besides the npm registry, as host or host:port."),
            ],
        ),
    ]
}

/// Each parameter is a name (ending in `?` if optional), a type and a description. An array is of strings.
fn tool(name: &str, description: &str, parameters: &[(&str, &str, &str)]) -> ToolSchema {
    let properties: Map<String, Value> = (parameters.iter())
        .map(|(name, kind, about)| {
            let mut schema = json!({"type": kind, "description": about});
            if *kind == "array" {
                schema["items"] = json!({"type": "string"});
            }
            (name.trim_end_matches('?').into(), schema)
        })
        .collect();
    let required: Vec<_> = parameters.iter().map(|(name, ..)| name).filter(|name| !name.ends_with('?')).collect();
    ToolSchema {
        name: name.into(),
        description: description.into(),
        input_schema: json!({
            "type": "object", "properties": properties, "required": required, "additionalProperties": false,
        }),
    }
}
