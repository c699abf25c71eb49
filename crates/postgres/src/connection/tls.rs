//! libpq's rules for checking a server: not at all, by its issuer, or by its issuer and name.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::address::{SslMode, Tls};
use crate::{Error, Result};

pub fn connector(tls: &Tls) -> Result<MakeRustlsConnect> {
    let refused = |cause: rustls::Error| Error::Address(format!("its certificates cannot be used: {cause}"));
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no CMake or NASM to build")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier::new(tls, provider.signature_verification_algorithms)?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(refused)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match &tls.client {
        Some((certificate, key)) if tls.mode != SslMode::Disable => {
            let key = PrivateKeyDer::from_pem_file(key).map_err(unreadable(key))?;
            builder.with_client_auth_cert(certificates(certificate)?, key).map_err(refused)?
        }
        _ => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

fn unreadable(path: &Path) -> impl Fn(pem::Error) -> Error {
    move |cause| Error::Address(format!("{} cannot be read as PEM: {cause}", path.display()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(unreadable(path))
}

fn fingerprint(certificate: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, certificate))
}

#[derive(Debug)]
struct Verifier {
    /// `None` takes any certificate.
    roots: Option<RootCertStore>,
    /// The roots that the user named. A self-signed server presents one of them as its own.
    named: Vec<CertificateDer<'static>>,
    fingerprints: Vec<String>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(tls: &Tls, algorithms: WebPkiSupportedAlgorithms) -> Result<Self> {
        let mut named = Vec::new();
        if let Some(file) = tls.root_file.as_ref().filter(|_| tls.mode >= SslMode::Require) {
            named = certificates(file)?;
        }
        for pem in &tls.roots {
            let extra: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
            named.extend(extra.map_err(unreadable(Path::new("a root certificate")))?);
        }
        let has_roots = tls.root_file.is_some() || !tls.roots.is_empty();
        if tls.mode == SslMode::VerifyCa && !has_roots && tls.fingerprints.is_empty() {
            return Err(Error::Address(
                "sslmode=verify-ca needs a root certificate; add sslrootcert=FILE".into(),
            ));
        }
        let checks_name = tls.mode == SslMode::VerifyFull;
        let roots = (tls.mode >= SslMode::VerifyCa || tls.mode >= SslMode::Require && has_roots).then(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(named.iter().cloned());
            // Anyone can get a certificate from a public issuer, so those count only with the name.
            if checks_name && tls.root_file.is_none() {
                roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            }
            roots
        });
        Ok(Self { roots, named, fingerprints: tls.fingerprints.clone(), checks_name, algorithms })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(own)?;
            if !self.named.contains(own) {
                let mut roots = roots.clone();
                let is_pinned = |one: &&CertificateDer| self.fingerprints.contains(&fingerprint(one));
                roots.add_parsable_certificates(chain.iter().filter(is_pinned).cloned());
                verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, self.algorithms.all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
