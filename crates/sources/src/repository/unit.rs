//! What has a subject of its own: an .avsc file, or each type of an IDL file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use evolution::{Mode, Schema, SchemaError, schema::Span};

use super::snapshot::Snapshot;
use super::{Status, Subject, Task, nearest};
use crate::idl::is_idl;
use crate::is_key;
use crate::order::version_number;

#[derive(Clone)]
pub struct Unit {
    pub file: String,
    pub subject: String,
    pub schema: Arc<Schema>,
    /// The other files that it takes types from.
    pub uses: Vec<String>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The file stands for it, whatever it is called.
    Declared,
    /// The main type of an IDL file that does not declare one.
    Inferred,
    Other,
}

impl Unit {
    pub fn all_in(snapshot: &Snapshot, file: &str) -> Result<Vec<Unit>, SchemaError> {
        let Some(source) = snapshot.source(file).transpose()? else { return Ok(Vec::new()) };
        let unit = |schema: Arc<Schema>, uses, mut role| {
            let subject = snapshot.repository.config.subject(file, type_name(&schema), role != Role::Other);
            if role == Role::Inferred && is_of_topic(&subject) {
                role = Role::Declared; // A topic has the file's main type, whichever that is.
            }
            Unit { file: file.into(), subject, schema, uses, role }
        };
        if !is_idl(file.as_ref()) {
            let (schema, uses) = nearest::load(snapshot, file, &source)?;
            return Ok(vec![unit(schema, uses, Role::Declared)]);
        }

        let idl = snapshot.compile(file, &source)?;
        let uses: Vec<String> = idl.imports.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        let mut others: Vec<_> = idl.own.iter().map(|(_, source)| source).collect();
        let main = idl.main.as_ref().or(others.first().copied().filter(|_| others.len() == 1));
        others.retain(|other| main.is_none_or(|main| !Arc::ptr_eq(main, other)));
        let main = main.map(|main| (main, if idl.is_main_declared { Role::Declared } else { Role::Inferred }));
        let all = main.into_iter().chain(others.into_iter().map(|other| (other, Role::Other)));
        all.map(|(source, role)| Ok(unit(Schema::load(source, &idl.library)?, uses.clone(), role))).collect()
    }

    /// Whether it is the type that its file stands for. That one comes first.
    pub fn is_main(&self) -> bool {
        self.role != Role::Other
    }

    /// For the first type of an IDL file that has no main one, though `subject` needs it.
    pub fn without_main(&self, subject: &str) -> SchemaError {
        let message =
            format!("{} has several records that no other uses, so none has the subject {subject}", self.file);
        let help = "say which with a `schema` declaration, or move the others to another file";
        Span::start_of(&self.schema.source).error(message, help)
    }

    pub fn type_name(&self) -> Option<&str> {
        type_name(&self.schema)
    }

    /// Its type's full name, and those that it had before.
    pub fn type_names(&self) -> impl Iterator<Item = &String> {
        self.schema[self.schema.root].name.iter().flat_map(|name| [&name.full].into_iter().chain(&name.aliases))
    }

    /// The folder, if the file is one of its versions.
    pub fn history(&self) -> Option<&Path> {
        history_of(&self.file)
    }

    /// What it was among the types of an `earlier` copy of its file. `siblings` are the types beside it now.
    pub fn counterpart<'a>(&self, siblings: &[Unit], earlier: &'a [Unit]) -> Option<&'a Unit> {
        let main = earlier.first().filter(|old| old.is_main());
        let is_gone = |old: &&Unit| siblings.iter().all(|sibling| sibling.type_name() != old.type_name());
        let named = self.type_names().find_map(|name| earlier.iter().find(|old| old.type_name() == Some(name)));
        // As in Avro's resolution, another namespace makes no other type.
        let short = |unit: &Unit| unit.schema[unit.schema.root].name.as_ref().map(|name| name.short().to_owned());
        let named = named.or_else(|| earlier.iter().filter(|old| short(old) == short(self)).find(is_gone));
        match self.role {
            Role::Declared => main.or(named),
            Role::Inferred => named.or(main.filter(is_gone)),
            Role::Other => named,
        }
    }

    pub fn to_subject(&self, status: Status, mode: Mode, task: Task) -> Subject {
        // IDL finds its own imports.
        let includes = self.uses.iter().filter(|_| !is_idl(self.file.as_ref())).map(PathBuf::from).collect();
        Subject { includes, ..Subject::new(self.subject.clone(), &self.file, status, mode, task) }
    }
}

pub fn is_of_topic(subject: &str) -> bool {
    is_key(subject) || subject.ends_with("-value")
}

pub fn history_of(file: &str) -> Option<&Path> {
    version_number(file.as_ref()).and(Path::new(file).parent())
}

fn type_name(schema: &Schema) -> Option<&str> {
    schema[schema.root].name.as_ref().map(|name| name.full.as_str())
}
