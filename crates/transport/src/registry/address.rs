//! The registry's addresses, each with its login.

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use reqwest::{Client, Url};

use super::tls;
use crate::settings::{Settings, is_loopback};

const INVALID: &str = "the registry's URL is not valid. Write it like http://localhost:8081, without quotes, \
                       and several each like that, with commas between them.";

pub struct Address {
    /// Without credentials or a final slash.
    pub url: String,
    pub basic: Option<(String, String)>,
    pub client: Client,
}

/// At least one.
pub fn all(settings: &Settings) -> Result<Vec<Address>> {
    let tls = tls::connector(settings)?;
    let address = |given: &str| {
        let parsed = Url::parse(&if given.contains("://") { given.to_owned() } else { format!("http://{given}") });
        let mut url = parsed.ok().filter(|url| matches!(url.scheme(), "http" | "https")).context(INVALID)?;
        let basic = login(settings, &url)?;
        url.set_username("").and(url.set_password(None)).ok();
        let client = Client::builder().tls_backend_preconfigured(tls.clone());
        let client = if is_loopback(url.authority()) { client.no_proxy() } else { client };
        Ok(Address { url: url.as_str().trim_end_matches('/').to_owned(), basic, client: client.build()? })
    };
    split(settings.registry_url()?).into_iter().map(address).collect()
}

/// A password may hold commas, and an address after an https one must not become http. So where there is a login
/// or a scheme, the next address starts with a scheme.
fn split(list: &str) -> Vec<&str> {
    let (list, mut found, mut start) = (list.trim().trim_end_matches(','), Vec::new(), 0);
    let is_plain = !list.contains("://") && !list.contains('@');
    for (comma, _) in list.match_indices(',') {
        let rest = list[comma + 1..].trim_start();
        if is_plain || rest.starts_with("http://") || rest.starts_with("https://") {
            found.push(list[start..comma].trim());
            start = comma + 1;
        }
    }
    found.push(list[start..].trim());
    found
}

fn login(settings: &Settings, url: &Url) -> Result<Option<(String, String)>> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let in_url = url.password().map(|password| (decoded(url.username()), decoded(password)));
    let owned = |(user, password): (&str, &str)| (user.to_owned(), password.to_owned());
    let basic = match settings.get(Settings::BASIC_SOURCE) {
        Some("URL") => in_url,
        Some("SASL_INHERIT") => settings.get("sasl.username").zip(settings.get("sasl.password")).map(owned),
        _ => {
            settings.get(Settings::BASIC_AUTH).map(|pair| owned(pair.split_once(':').unwrap_or((pair, "")))).or(in_url)
        }
    };
    if basic.is_some() && settings.get(Settings::BEARER_TOKEN).is_some() {
        bail!("the registry takes one login, but both basic.auth.user.info and bearer.auth.token are given. Keep one.");
    }
    Ok(basic)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_part_addresses_but_not_passwords() {
        let rows: [(&str, &[&str]); 5] = [
            ("http://a:1", &["http://a:1"]),
            ("a:1, b:2,", &["a:1", "b:2"]),
            ("http://u:p@q,r@a", &["http://u:p@q,r@a"]),
            ("http://a,https://u:p,q@b", &["http://a", "https://u:p,q@b"]),
            ("https://a:1,b:2", &["https://a:1,b:2"]),
        ];
        for (list, addresses) in rows {
            assert_eq!(split(list), addresses);
        }
    }
}
