//! Whom to trust as the registry, and the certificate to show it.

use anyhow::{Context, Result, bail};
use native_tls::{Certificate, Identity, TlsConnector};
use openssl::pkey::PKey;

use crate::Settings;

pub fn connector(settings: &Settings) -> Result<TlsConnector> {
    let mut tls = TlsConnector::builder();
    if let Some(path) = settings.get(Settings::REGISTRY_CA) {
        let found =
            Certificate::stack_from_pem(&read(path, Settings::REGISTRY_CA)?).ok().filter(|found| !found.is_empty());
        for authority in found.with_context(|| format!("{path} holds no PEM certificate"))? {
            tls.add_root_certificate(authority);
        }
    }
    if let Some(identity) = identity(settings)? {
        tls.identity(identity);
    }
    tls.build().context("the registry's client certificate is refused. Check that the key is its own")
}

/// Confluent's Python client takes PEM files, and its Java and .NET clients a keystore.
fn identity(settings: &Settings) -> Result<Option<Identity>> {
    let (certificate, keystore) = (Settings::REGISTRY_CERTIFICATE, Settings::REGISTRY_KEYSTORE);
    let password = |key| settings.get(key).unwrap_or_default();
    match (settings.get(certificate), settings.get(Settings::REGISTRY_KEY), settings.get(keystore)) {
        (None, None, None) => Ok(None),
        (Some(path), key_path, None) => {
            let (chain, key_path) = (read(path, certificate)?, key_path.unwrap_or(path));
            let secret = password(Settings::REGISTRY_KEY_PASSWORD).as_bytes();
            let key = PKey::private_key_from_pem_passphrase(&read(key_path, Settings::REGISTRY_KEY)?, secret)
                .ok()
                .with_context(|| {
                    let (location, password) = (Settings::REGISTRY_KEY, Settings::REGISTRY_KEY_PASSWORD);
                    format!("{key_path} holds no PEM key that opens. Check {location} and {password}.")
                })?;
            let identity = Identity::from_pkcs8(&chain, &key.private_key_to_pem_pkcs8()?);
            identity.ok().with_context(|| format!("{path} holds no PEM certificate. Check {certificate}.")).map(Some)
        }
        (None, None, Some(path)) => {
            let secret = Settings::REGISTRY_KEYSTORE_PASSWORD;
            let identity = Identity::from_pkcs12(&read(path, keystore)?, password(secret)).ok();
            let advice =
                || format!("{path} is no PKCS12 keystore that opens. Check {secret}; a JKS must be converted.");
            identity.with_context(advice).map(Some)
        }
        _ => bail!("for the registry, set either {certificate}, with its key, or {keystore}."),
    }
}

fn read(path: &str, setting: &str) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {path}, for {setting}"))
}
