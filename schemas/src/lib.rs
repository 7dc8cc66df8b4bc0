//! The four versions of the User schema, a struct for each, and sample users.
//!
//! The names are the tutorial's steps, not verdicts: both added fields have defaults, so every version reads every other.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Initial,
    Backward,
    Forward,
    Full,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "User")]
pub struct Initial {
    pub name: String,
    pub age: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "User")]
pub struct Backward {
    pub name: String,
    pub age: i32,
    pub email: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "User")]
pub struct Forward {
    pub name: String,
    pub age: i32,
    pub country: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "User")]
pub struct Full {
    pub name: String,
    pub age: i32,
    pub email: Option<String>,
    pub country: String,
}

/// They include a real email, a null one and countries other than the default, so a default never looks like data.
pub fn sample_users() -> [Full; 3] {
    let user = |name: &str, age, email: Option<&str>, country: &str| Full {
        name: name.into(),
        age,
        email: email.map(String::from),
        country: country.into(),
    };
    [
        user("Ada", 36, Some("ada@example.com"), "UK"),
        user("Bo", 28, None, "Sweden"),
        user("Zoë", 52, Some("zoe@example.com"), "France"),
    ]
}

impl Version {
    pub const ALL: [Version; 4] = [Version::Initial, Version::Backward, Version::Forward, Version::Full];

    pub fn named(name: &str) -> Option<Version> {
        Version::ALL.into_iter().find(|version| version.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Version::Initial => "initial",
            Version::Backward => "backward",
            Version::Forward => "forward",
            Version::Full => "full",
        }
    }

    /// The `.avsc` file.
    pub fn text(self) -> &'static str {
        match self {
            Version::Initial => include_str!("../avsc/initial.avsc"),
            Version::Backward => include_str!("../avsc/backward.avsc"),
            Version::Forward => include_str!("../avsc/forward.avsc"),
            Version::Full => include_str!("../avsc/full.avsc"),
        }
    }

    pub fn one_line(self) -> String {
        self.text().lines().map(|line| line.trim().to_owned() + if line.ends_with(',') { " " } else { "" }).collect()
    }

    /// The sample users, with only this version's fields.
    pub fn samples(self) -> [Value; 3] {
        sample_users().map(|Full { name, age, email, country }| match self {
            Version::Initial => json!(Initial { name, age }),
            Version::Backward => json!(Backward { name, age, email }),
            Version::Forward => json!(Forward { name, age, country }),
            Version::Full => json!(Full { name, age, email, country }),
        })
    }
}
