//! The clients' sources travel inside this program. Each is built in the user's cache on first use.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use cli::say;
use evolution::clients::Client;
use include_dir::{Dir, include_dir};

struct Kit {
    name: &'static str,
    sources: Dir<'static>,
    toolchain: &'static str,
    /// What must be on the PATH to run it, and then to build it.
    programs: (&'static [&'static str], &'static [&'static str]),
    steps: &'static [&'static str],
}

static JAVA: Kit = Kit {
    name: "java",
    sources: include_dir!("$CARGO_MANIFEST_DIR/clients/java"),
    toolchain: "a JDK of Java 25 and Maven",
    programs: (&["java"], &["javac", "jar", "mvn"]),
    steps: &[
        "mvn -q -B dependency:copy-dependencies -DoutputDirectory=jars",
        "javac -cp jars/* -d classes AvroConsumer.java",
        "jar --create --file jars/consumer.jar -C classes .",
    ],
};
static PYTHON: Kit = Kit {
    name: "python",
    sources: include_dir!("$CARGO_MANIFEST_DIR/clients/python"),
    toolchain: "Python 3.15 with venv",
    programs: (&[], &["python3"]),
    steps: &["python3 -m venv venv", "venv/bin/python -m pip install --quiet --no-deps -r requirements.txt"],
};
static NODE: Kit = Kit {
    name: "avsc",
    sources: include_dir!("$CARGO_MANIFEST_DIR/clients/avsc"),
    toolchain: "Node.js 26 with npm",
    programs: (&["node"], &["npm"]),
    steps: &["npm ci --ignore-scripts --no-audit --no-fund"],
};
static GO: Kit = Kit {
    name: "hamba",
    sources: include_dir!("$CARGO_MANIFEST_DIR/clients/hamba"),
    toolchain: "Go 1.27",
    programs: (&[], &["go"]),
    steps: &["go build -buildvcs=false -o consumer"],
};

/// Where a client is, once it is installed. apache-avro needs no folder.
pub fn folder_of(client: Client) -> Result<PathBuf> {
    let kit = match client {
        Client::Java => &JAVA,
        Client::Fastavro | Client::PythonAvro => &PYTHON,
        Client::Avsc => &NODE,
        Client::Hamba => &GO,
        Client::ApacheAvro => return Ok(PathBuf::new()),
    };
    kit.installed().with_context(|| format!("the client {client} needs {}", kit.toolchain))
}

impl Kit {
    fn installed(&self) -> Result<PathBuf> {
        require(self.programs.0)?;
        let cache = dirs::cache_dir().context("there is no cache folder; set XDG_CACHE_HOME")?.join("schema-lab");
        let cannot_write = || format!("cannot write to {}; set XDG_CACHE_HOME to another folder", cache.display());
        let folder = cache.join(format!("{}-{}", self.name, self.digest()));
        let done = folder.join("installed");
        if done.exists() {
            return Ok(folder);
        }
        require(self.programs.1)?;
        // Two runs may come at once. The second waits here, and then finds the work done.
        let lock = fs::create_dir_all(&cache).and_then(|()| File::create(folder.with_extension("lock")));
        let lock = lock.with_context(cannot_write)?;
        lock.lock()?;
        if !done.exists() {
            say(&format!("installing into {}, which is needed only once", folder.display()));
            fs::remove_dir_all(&folder).ok(); // What an interrupted install has left, if anything.
            fs::create_dir(&folder).and_then(|()| self.sources.extract(&folder)).with_context(cannot_write)?;
            self.steps.iter().try_for_each(|step| run(step, &folder))?;
            File::create(done)?;
        }
        Ok(folder)
    }

    /// Other sources or versions get another folder.
    fn digest(&self) -> String {
        let contents = self.sources.files().map(|file| file.contents());
        let all: Vec<&[u8]> = contents.chain(self.steps.iter().map(|step| step.as_bytes())).collect();
        hex::encode(&md5::compute(all.concat())[..6])
    }
}

fn require(programs: &[&str]) -> Result<()> {
    match programs.iter().find(|program| which::which(program).is_err()) {
        Some(missing) => {
            bail!("there is no {missing} on the PATH. Install it, or use `check --client`, which needs none.")
        }
        None => Ok(()),
    }
}

fn run(step: &str, folder: &Path) -> Result<()> {
    let words: Vec<&str> = step.split(' ').collect();
    let program = if words[0].contains('/') { folder.join(words[0]) } else { words[0].into() };
    let mut command = Command::new(program);
    // A Go workspace around the cache must not take this module in.
    command.args(&words[1..]).current_dir(folder).env("GOWORK", "off");
    let output = sources::run_with_input(&mut command, &[])?;
    if !output.status.success() {
        let said = [output.stdout, output.stderr].concat();
        bail!("`{step}` failed. Check the version, and the network.\n{}", String::from_utf8_lossy(&said).trim());
    }
    Ok(())
}
