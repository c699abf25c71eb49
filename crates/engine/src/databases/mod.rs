//! Databases: which are connected, which a call is watched for, and what it did to them.
//!
//! The keeper does the watching, since a snapshot has to outlive the hook that asked for it.

mod connect;
mod connections;
mod found;
mod record;
mod watch;

use std::path::PathBuf;

use backstep_model::RawPath;
use backstep_postgres::Identity;

pub use backstep_intent::database::urls_in;

pub use self::connections::{Connection, Connections};
pub use self::found::Found;
pub(crate) use self::record::in_words;
pub(crate) use self::watch::{DatabaseWatch, LOST};

/// One for each database, however it is reached. Behind a shared pooler, only the user in the connection's
/// `name` tells two apart.
pub(crate) fn address(database: &Identity, name: &str) -> RawPath {
    if crate::supabase::reference_in(name).is_some() {
        return PathBuf::from(name).into();
    }
    let user = name.rsplit_once('@').map_or(name, |(user, _)| user);
    let place = match user.rsplit_once('.') {
        _ if database.is_local() => Identity { host: "localhost".into(), ..database.clone() }.to_string(),
        Some((_, tenant)) => format!("{tenant}@{database}"),
        None => database.to_string(),
    };
    PathBuf::from(format!("postgres:{place}")).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_stands_for_one_database() {
        let at = |host: &str, user| {
            address(&Identity { host: host.into(), port: 5432, database: "shop".into() }, user)
        };
        assert_eq!(at("127.0.0.1", "app"), at("/tmp", "ada.lovelace"));
        assert_eq!(at("pooler.invalid", "app.staging"), at("pooler.invalid", "admin.staging"));
        assert_ne!(at("pooler.invalid", "app.staging"), at("pooler.invalid", "app.production"));
    }
}
