//! Where things stand in an IDL file. The compiler gives no places, and would read imports from the disk alone.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Default)]
pub struct Outline {
    pub imports: Vec<Import>,
    pub types: Vec<Declared>,
    /// The `schema` declaration.
    pub main: Option<Range<usize>>,
    /// How deep its brackets nest.
    pub depth: usize,
}

pub struct Import {
    /// `idl`, `protocol` or `schema`.
    pub kind: String,
    /// The path, with its quotes.
    pub literal: Range<usize>,
}

pub struct Declared {
    pub full_name: String,
    pub heading: Range<usize>,
    /// By name: from the field's type to its name.
    pub fields: HashMap<String, Range<usize>>,
}

/// A comment, a string, a name, or any other character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?s)//[^\r\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|[-.`0-9A-Z_a-z[^\x00-\x7f]]+|[!-~]"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Takes any text. What is not IDL is left for the compiler to refuse.
pub fn outline(text: &str) -> Outline {
    let is_comment = |token: &str| token.starts_with("//") || token.starts_with("/*");
    let tokens: Vec<_> = TOKEN.find_iter(text).filter(|token| !is_comment(token.as_str())).collect();
    let word = |at: usize| tokens.get(at).map_or("", |token| token.as_str());
    let name = |at: usize| word(at).replace('`', "");

    let mut found = Outline::default();
    let (mut namespace, mut annotated) = (String::new(), None);
    // `body` is the depth inside the type that is being declared, and `start` the statement's first token.
    let (mut depth, mut body, mut start) = (0_usize, None, 0);
    for (at, token) in tokens.iter().enumerate() {
        match (token.as_str(), word(at + 2)) {
            ("{" | "(" | "[" | "<", _) => {
                depth += 1;
                found.depth = found.depth.max(depth);
                start = if body == Some(depth) && word(at) == "{" { at + 1 } else { start };
            }
            ("}" | ")" | "]" | ">", _) => {
                depth = depth.saturating_sub(1);
                body = body.filter(|body| *body <= depth);
            }
            (";", _) => start = at + 1,
            _ if body == Some(depth) => {
                let is_field = matches!(word(at + 1), ";" | "," | "=") && word(at - 1) != "=";
                if let (true, Some(record)) = (is_field, found.types.last_mut()) {
                    record.fields.entry(name(at)).or_insert(tokens[start].start()..token.end());
                }
            }
            _ if body.is_some_and(|body| depth > body) => {}
            ("@", "(") if word(at + 1) == "namespace" => annotated = Some(name(at + 3).replace('"', "")),
            ("namespace", ";") if at == 0 => namespace = name(1),
            ("schema", _) if at == 0 || at == 3 && word(0) == "namespace" => found.main = Some(token.range()),
            ("import", path) if path.starts_with('"') && path.len() > 1 => {
                found.imports.push(Import { kind: name(at + 1), literal: tokens[at + 2].range() });
            }
            ("protocol", "{") => {
                let own = name(at + 1).rsplit_once('.').map(|(own, _)| own.to_owned());
                namespace = own.or(annotated.take()).unwrap_or_default();
            }
            ("record" | "error" | "enum", "{") | ("fixed", "(") => {
                let (name, namespace) = (name(at + 1), annotated.take().unwrap_or_else(|| namespace.clone()));
                let heading = token.start()..tokens[at + 1].end();
                found.types.push(Declared { full_name: full_name(&name, &namespace), heading, fields: HashMap::new() });
                body = Some(depth + 1);
            }
            _ => {}
        }
    }
    found
}

pub fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}
