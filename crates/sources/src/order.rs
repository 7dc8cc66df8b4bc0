//! What the names of files and folders say about versions.

use std::cmp::Ordering;
use std::path::{Component, Path, PathBuf};

/// v2 before v10, and v1 before v1.1, in each part of the path.
pub fn natural_order(a: &Path, b: &Path) -> Ordering {
    let parts = |path: &Path| {
        let has_extension = path.extension().is_some_and(|end| end.to_string_lossy().chars().all(char::is_alphabetic));
        let path = if has_extension { path.with_extension("") } else { path.to_owned() };
        // natord takes digits after a zero for a fraction, which would put v010 before v9.
        path.iter().map(|part| without_leading_zeros(&part.to_string_lossy())).collect::<Vec<_>>()
    };
    let (left, right) = (parts(a), parts(b));
    let first_difference =
        left.iter().zip(&right).map(|(a, b)| natord::compare_ignore_case(a, b)).find(|order| order.is_ne());
    first_difference.unwrap_or_else(|| left.len().cmp(&right.len()).then_with(|| a.cmp(b)))
}

fn without_leading_zeros(name: &str) -> String {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_utf8_lossy);
    runs.map(|run| run.parse::<u128>().map_or_else(|_| run.to_string(), |number| number.to_string())).collect()
}

/// Such as `v2`, `1.10` or `version_3`.
pub fn is_version_folder(name: Component) -> bool {
    let name = name.as_os_str().to_string_lossy();
    name.contains(|c: char| c.is_ascii_digit()) && matches!(&*letters(&name), "" | "v" | "version" | "release")
}

/// The numbers in a file's name such as `v2.avsc` or `v1.10.avdl`.
pub fn version_number(file: &Path) -> Option<Vec<u64>> {
    let numbers = file.file_stem()?.to_str()?.strip_prefix(['v', 'V'])?;
    numbers.split(['.', '_', '-']).map(|number| number.parse().ok()).collect()
}

/// A file's stem, or the folder's name for a version such as `v2.avsc`.
pub fn default_subject(file: &Path) -> String {
    let folder = version_number(file).and_then(|_| file.parent()?.file_name());
    folder.or(file.file_stem()).unwrap_or_default().to_string_lossy().into_owned()
}

/// A path with no `.`, and with `..` only at its start. The file need not be on the disk.
pub fn normal(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && whole.file_name().is_some() {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    whole
}

/// Whether names differ only in a version's number, as `order-v1` and `order-v2` do, or all start with one.
pub fn are_numbered_alike(names: &[impl AsRef<Path>]) -> bool {
    let stems: Vec<String> = names.iter().map(|name| name.as_ref().to_string_lossy().to_lowercase()).collect();
    let stems: Vec<&str> = stems.iter().map(|name| name.trim_end_matches(".avsc").trim_end_matches(".avdl")).collect();
    // In `table1` the digit is part of a word.
    let is_number = |word: &str| word.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    let has_number = |stem: &&str| stem.split(|c: char| !c.is_alphanumeric()).any(is_number);
    stems.iter().all(has_number) && stems.windows(2).all(|pair| letters(pair[0]) == letters(pair[1]))
        || stems.iter().all(|stem| stem.starts_with('v') && is_number(stem) && !stem.contains('/'))
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "")
}

/// A shell expands `v*/order.avsc` with v10 before v9. Any other order of such arguments is the user's own.
pub fn is_shell_order(arguments: &[String]) -> bool {
    let without_marks = |argument: &String| argument.replace(|c: char| !c.is_alphanumeric(), "");
    are_numbered_alike(arguments)
        && (arguments.is_sorted() || arguments.is_sorted_by_key(without_marks))
        && !arguments.is_sorted_by(|a, b| natural_order(a.as_ref(), b.as_ref()).is_le())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_by_value_in_files_and_folders() {
        let sorted =
            ["1.2/a.avsc", "1.10/a.avsc", "v1.avsc", "v1/a.avsc", "v1.1.avsc", "v9/a.avsc", "v010/a.avsc", "V11.avsc"];
        let mut names = sorted;
        names.reverse();
        names.sort_by(|a, b| natural_order(a.as_ref(), b.as_ref()));
        assert_eq!(names, sorted);
    }

    #[test]
    fn only_a_shells_order_is_mended() {
        let rows: [(&str, &[&str], bool); 5] = [
            ("sorted by bytes", &["v1/a.avsc", "v10/a.avsc", "v9/a.avsc"], true),
            ("sorted without punctuation", &["v10/a.avsc", "v1/a.avsc", "v9/a.avsc"], true),
            ("in order already", &["v9.avsc", "v10.avsc"], false),
            ("reversed on purpose", &["v2.avsc", "v1.avsc"], false),
            ("unrelated names", &["a-10.avsc", "b-9.avsc"], false),
        ];
        for (name, arguments, expected) in rows {
            let owned: Vec<String> = arguments.iter().map(|argument| argument.to_string()).collect();
            assert_eq!(is_shell_order(&owned), expected, "{name}");
        }
    }
}
