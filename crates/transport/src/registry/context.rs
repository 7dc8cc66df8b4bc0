//! Contexts: the subject `:.qa:trips-value` lies in `.qa`, where ids count from 1 again.

/// A subject's context as its prefix, such as `:.qa:`, and the rest. The default context has none.
pub fn split(subject: &str) -> (&str, &str) {
    let end = subject.strip_prefix(":.").and_then(|rest| rest.find(':')).map_or(0, |colon| colon + 3);
    let (prefix, name) = subject.split_at(end);
    (if prefix == ":.:" { "" } else { prefix }, name)
}

/// The subject that `name` means beside `parent`: it is in the same context, unless it names its own.
pub fn beside(parent: &str, name: &str) -> String {
    if name.starts_with(":.") { name.to_owned() } else { format!("{}{name}", split(parent).0) }
}

/// The subjects of a topic's values and of its keys. The keys' is in the context of the values'.
pub fn of_topic(topic: &str, value_subject: Option<&str>) -> (String, String) {
    let values = value_subject.map_or_else(|| format!("{topic}-value"), String::from);
    let keys = beside(&values, &format!("{topic}-key"));
    (values, keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_takes_its_parents_context_unless_it_has_one() {
        assert_eq!(
            [":.qa:a:b", ":.:a", "a:b", ":.qa:"].map(split),
            [(":.qa:", "a:b"), ("", "a"), ("", "a:b"), (":.qa:", "")]
        );
        assert_eq!(
            ["geo", ":.:geo", ":.eu:geo"].map(|name| beside(":.qa:trips", name)),
            [":.qa:geo", ":.:geo", ":.eu:geo"]
        );
    }
}
