//! Running the `avdl` crate on files that may be anywhere, such as in git.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::{fs, io, panic::catch_unwind};

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde_json::{Map, Value};

use super::outline::full_name;

/// The compiler spells out a chain of types by recursion.
const STACK_BYTES: usize = 128 << 20;

/// Each named type apart: it only names those that it uses.
#[derive(Default)]
pub struct Compiled {
    pub types: Vec<(String, Map<String, Value>)>,
    /// What the `schema` declaration says.
    pub main: Option<Value>,
}

pub struct Refusal {
    /// The number of a file, and a range in it.
    pub place: Option<(usize, Range<usize>)>,
    pub message: String,
    pub help: Option<String>,
}

/// Compiles the first text. Each import in the texts must have the number of another as its path.
pub fn run(texts: Vec<String>, has_main: bool) -> Result<Arc<Compiled>, Refusal> {
    // Most files are the same on both sides of a check.
    static KNOWN: LazyLock<Mutex<HashMap<Vec<String>, Arc<Compiled>>>> = LazyLock::new(Mutex::default);
    static THREADS: LazyLock<Option<ThreadPool>> =
        LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());
    if let Some(known) = KNOWN.lock().ok().and_then(|known| known.get(&texts).cloned()) {
        return Ok(known);
    }
    let threads = THREADS.as_ref().ok_or_else(|| io::Error::other("no thread can be started"))?;
    // A channel, since a thread that waits in `install` takes on other work, and so ever more of its stack.
    let (sender, receiver) = mpsc::channel();
    threads.spawn(move || {
        let compiled = catch_unwind(|| compile(&texts, has_main)).map(|compiled| compiled.map(Arc::new));
        if let (Ok(Ok(compiled)), Ok(mut known)) = (&compiled, KNOWN.lock()) {
            known.insert(texts, compiled.clone());
        }
        sender.send(compiled.ok()).ok();
    });
    receiver.recv().ok().flatten().ok_or_else(|| io::Error::other("the compiler failed"))?
}

fn compile(texts: &[String], has_main: bool) -> Result<Compiled, Refusal> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().canonicalize()?;
    for (number, text) in texts.iter().enumerate() {
        fs::write(path.join(number.to_string()), text)?;
    }
    // A protocol lists every type once, whichever syntax its imports have.
    fs::write(path.join("all"), r#"protocol All { import idl "0"; }"#)?;

    let convert = |file: &str| {
        avdl::Idl::new().convert(path.join(file)).map(|output| output.json).map_err(|report| {
            let prefix = format!("{}/", path.display());
            let place = report.labels().and_then(|mut labels| labels.next()).and_then(|label| {
                let excerpt = report.source_code()?.read_span(label.inner(), 0, 0).ok()?;
                let number = excerpt.name()?.strip_prefix(&prefix)?.parse().ok()?;
                Some((number, label.offset()..label.offset() + label.len()))
            });
            // For a fault in an imported JSON file, the last cause only names the import, which the place shows.
            let causes = report.chain().map(|cause| cause.to_string()).filter(|cause| !cause.starts_with("import "));
            let mut message = causes.last().unwrap_or_default();
            if let Some((before, after)) = message.split_once(&prefix) {
                message = format!("{before}this import{}", after.trim_start_matches(|c: char| c.is_ascii_digit()));
            }
            Refusal { place, message, help: report.help().map(|help| help.to_string()) }
        })
    };
    let mut compiled = Compiled::default();
    set_apart(&mut convert("all")?["types"], "", &mut compiled);
    if has_main {
        let mut main = convert("0")?;
        set_apart(&mut main, "", &mut Compiled::default());
        compiled.main = Some(main);
    }
    Ok(compiled)
}

/// Moves each definition in a type to `compiled`, and leaves its name.
fn set_apart(ty: &mut Value, around: &str, compiled: &mut Compiled) {
    for branch in ty.as_array_mut().into_iter().flatten() {
        set_apart(branch, around, compiled);
    }
    let Value::Object(members) = ty else { return };
    // The compiler gives annotations in another order each time.
    members.sort_keys();
    let text = |key: &str| members.get(key).and_then(Value::as_str);
    let (inner, name) = match text("type") {
        Some("array") => ("items", None),
        Some("map") => ("values", None),
        Some("record" | "error" | "enum" | "fixed") => ("fields", text("name")),
        _ => return,
    };
    let Some(name) = name.map(|name| full_name(name, text("namespace").unwrap_or(around))) else {
        return members.get_mut(inner).map_or((), |inner| set_apart(inner, around, compiled));
    };
    let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
    let fields = members.get_mut(inner).and_then(Value::as_array_mut).into_iter().flatten();
    for field in fields.filter_map(Value::as_object_mut) {
        field.sort_keys();
        if let Some(ty) = field.get_mut("type") {
            set_apart(ty, namespace, compiled);
        }
    }
    members.shift_remove("namespace");
    members.insert("name".into(), name.clone().into());
    compiled.types.push((name.clone(), std::mem::take(members)));
    *ty = name.into();
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Refusal {
        let help = "check that TMPDIR names a folder that can be written to".to_owned();
        Refusal { place: None, message: format!("cannot compile IDL: {error}"), help: Some(help) }
    }
}
