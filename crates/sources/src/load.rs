//! SCHEMA arguments: a built-in name, a file, `FILE.avdl#TYPE`, a folder, `registry:SUBJECT[@VERSION]` or `git:REF:PATH`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use evolution::schema::closest;
use transport::{Registry, Settings};

use crate::idl::is_idl;
use crate::order::{normal, version_number};
use crate::tree::{Depth, Tree};
use crate::types::Types;
use crate::version::{Origin, Series, Version};
use crate::{built_in, folder};

pub struct Loader<'a> {
    types: Types,
    /// Called only if an argument names a subject.
    settings: Box<dyn Fn() -> Result<Settings> + 'a>,
    registry: Option<Registry>,
}

impl<'a> Loader<'a> {
    /// `includes` are files and folders of named types.
    pub fn new(includes: &[PathBuf], settings: impl Fn() -> Result<Settings> + 'a) -> Self {
        Loader { types: Types::new(includes.to_vec()), settings: Box::new(settings), registry: None }
    }

    /// One schema as history may have it: of a folder or a subject, the latest.
    pub fn one(&mut self, argument: &str) -> Result<Version> {
        let latest = self.series(argument, false)?.versions.pop();
        latest.with_context(|| format!("{argument} holds no schema"))
    }

    /// One schema to write or read with.
    pub fn pinned(&mut self, argument: &str) -> Result<Version> {
        let version = self.one(argument)?;
        version.check_for_use()?;
        Ok(version)
    }

    /// Says which arguments will be compared, so that none takes its named types from another's folder.
    pub fn comparing(&mut self, arguments: &[impl AsRef<Path>]) {
        let paths = arguments.iter().filter_map(|argument| argument.as_ref().canonicalize().ok());
        self.types.peers =
            paths.filter_map(|path| if path.is_dir() { Some(path) } else { path.parent().map(Into::into) }).collect();
        self.types.peers.dedup();
    }

    pub(crate) fn registry(&mut self) -> Result<&Registry> {
        Ok(match &mut self.registry {
            Some(registry) => registry,
            none => none.insert(Registry::new(&(self.settings)()?)?),
        })
    }

    /// Without `every_version`, a subject gives only its latest.
    pub(crate) fn series(&mut self, argument: &str, every_version: bool) -> Result<Series> {
        let (place, type_name) = match argument.rsplit_once('#') {
            Some((file, type_name)) if is_idl(file.as_ref()) => (file, Some(type_name)),
            _ => (argument, None),
        };
        if let Some(version) = schemas::Version::named(argument) {
            Ok(Series { versions: vec![Version::given(built_in(version)?)], ..Series::default() })
        } else if let Some(subject) = argument.strip_prefix("registry:") {
            self.registered(subject, every_version)
        } else if let Some(rest) = place.strip_prefix("git:") {
            let (revision, path) = rest.split_once(':').context("write git:REF:PATH, such as git:main:user.avsc")?;
            let path = Path::new(if path.is_empty() { "." } else { path });
            self.files(argument, &Tree::Git(revision.to_owned()), path, type_name)
        } else {
            self.types.includes.iter().map(PathBuf::as_path).chain([Path::new(place)]).try_for_each(must_exist)?;
            self.files(argument, &Tree::Disk, Path::new(place), type_name)
        }
    }

    pub(crate) fn files(
        &mut self,
        argument: &str,
        tree: &Tree,
        path: &Path,
        type_name: Option<&str>,
    ) -> Result<Series> {
        let mut listing = tree.find(path, Depth::Versions)?;
        if listing.files.is_empty() {
            bail!(
                "there is no .avsc file at {argument}, nor an .avdl file. Check the path; \
                 only Avro is read, not Protobuf or JSON Schema."
            );
        }
        if let Some(folder) = &listing.folder {
            folder::leave_out_spare_idl(folder, &mut listing.files);
        }
        let (mut loaded, mut imported) = (Vec::new(), Vec::new());
        for (file, source) in listing.files.iter().zip(tree.read(&listing.files)?) {
            if file.is_idl() {
                let idl = tree.compile(file, &source, &self.types.includes)?;
                loaded.push((file, idl.load(type_name)));
                imported.extend(idl.imports.into_iter().filter(|path| version_number(path).is_none()));
            } else {
                loaded.push((file, Ok(self.types.load(tree, file, &source)?)));
            }
        }
        loaded.retain(|(file, _)| !imported.contains(&normal(&file.path)));
        let mut versions = Vec::new();
        for (file, schema) in loaded {
            let origin = Origin::File { absolute: file.absolute.clone(), is_committed: *tree != Tree::Disk };
            versions.push(Version { schema: schema?, origin });
        }
        if let Some(folder) = &listing.folder {
            versions = folder::history(argument, folder, versions)?;
        }
        Ok(Series { versions, folder: listing.folder, unloadable: Vec::new() })
    }

    fn registered(&mut self, argument: &str, every_version: bool) -> Result<Series> {
        let registry = self.registry()?;
        let (subject, entries) =
            match argument.rsplit_once('@').map(|(subject, version)| (subject, version, version.parse())) {
                Some((subject, _, Ok(number))) => (subject, Vec::from_iter(registry.version(subject, Some(number))?)),
                Some((subject, "latest", _)) => (subject, Vec::from_iter(registry.version(subject, None)?)),
                _ if every_version => (argument, registry.versions(argument)?),
                _ => (argument, Vec::from_iter(registry.version(argument, None)?)),
            };
        let (count, mut series) = (entries.len(), Series::default());
        for (number, entry) in (1..).zip(entries) {
            match entry.schema.clone() {
                Ok(schema) => series
                    .versions
                    .push(Version { schema, origin: Origin::Registered { subject: subject.to_owned(), entry } }),
                Err(unloadable) => series.unloadable.push((unloadable, number == count)),
            }
        }
        if !series.versions.is_empty() {
            return Ok(series);
        }
        match series.unloadable.pop() {
            Some((unloadable, _)) => {
                bail!("{unloadable}. `schema-lab subjects {subject}` lists that subject's versions.")
            }
            None => bail!(
                "the registry at {} has no {argument}. `schema-lab subjects` lists what it holds.",
                registry.url()
            ),
        }
    }
}

fn must_exist(path: &Path) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    let names = schemas::Version::ALL.map(schemas::Version::name);
    let hint = match path.to_str().and_then(|word| closest(word, names.into_iter()).filter(|_| !word.contains('.'))) {
        Some(meant) => format!("Did you mean {meant}?"),
        None => {
            format!("A schema is a file, a folder, registry:SUBJECT, git:REF:PATH, or one of {}.", names.join(", "))
        }
    };
    bail!("there is no file or folder {}. {hint}", path.display())
}
