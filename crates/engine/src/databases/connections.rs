//! `connections.json`: the one place that holds connection strings and tokens.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use backstep_intent::supabase::{has_placeholder, ref_in_login};
use backstep_model::RawPath;
use backstep_postgres::Address;
use serde::{Deserialize, Serialize};

use crate::supabase::{self, Door, Link, Login};
use crate::{Engine, Environment, Error, Result};

const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Connections {
    version: u32,
    pub postgres: Vec<Connection>,
    /// Projects in which a person does not want to be asked.
    pub declined: Vec<RawPath>,
    /// Supabase's temporary logins, by ref.
    pub(crate) logins: BTreeMap<String, Login>,
}

impl Connections {
    pub(crate) fn forget_unused_logins(&mut self) {
        self.logins
            .retain(|reference, _| self.postgres.iter().any(|one| one.hosted() == Some(reference.as_str())));
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    /// `user@host:port/database` or `supabase:REF`, by which history names it.
    pub name: String,
    /// The project whose calls it covers. Without one, it came from `wrap --pg` and covers that server's.
    pub project: Option<RawPath>,
    url: String,
    /// Where the relative paths in `url` start.
    folder: RawPath,
    /// The variables that filled in what `url` leaves out, when it was given.
    vars: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) supabase: Option<Link>,
}

impl Connection {
    /// Reads a connection string as psql would in this environment. It does not connect.
    pub fn new(url: &str, project: Option<&Path>, folder: &Path, env: &Environment) -> Result<Self> {
        let vars = env
            .vars
            .iter()
            .filter_map(|(name, value)| Some((name.to_str()?.to_owned(), value.to_str()?.to_owned())));
        let vars = vars
            .filter(|(name, _)| name.starts_with("PG") || ["USER", "LOGNAME"].contains(&name.as_str()))
            .collect();
        let connection = Self {
            name: String::new(),
            project: project.map(Into::into),
            url: url.to_owned(),
            folder: folder.into(),
            vars,
            supabase: None,
        };
        let address = connection.address(&env.home)?;
        let (user, place) = (address.user(), address.identity());
        let connection = Self { name: format!("{user}@{place}"), ..connection };
        // Supabase's own tools reach no other database of a project.
        Ok(match ref_in_login(user, &place.host).filter(|_| place.database == "postgres") {
            Some(reference) => connection.linked(Link::to(&reference)),
            None => connection,
        })
    }

    pub(crate) fn linked(self, link: Link) -> Self {
        let name = if link.is_hosted() { supabase::name(&link.reference) } else { self.name };
        Self { name, supabase: Some(link), ..self }
    }

    /// The address to open connections with.
    pub(crate) fn login(&self, env: &Environment) -> Result<Address> {
        let address = self.address(&env.home)?;
        Ok(match self.supabase.as_ref().filter(|link| link.is_hosted()) {
            Some(link) => address.clone().opened_by(Arc::new(Door::new(address, link, env))),
            None => address,
        })
    }

    /// A hosted project stays on another machine, even through a tunnel.
    pub(crate) fn is_local(&self, home: &Path) -> bool {
        self.hosted().is_none() && self.address(home).is_ok_and(|address| address.is_local())
    }

    /// Where its effects and gaps are filed.
    pub(crate) fn place(&self, home: &Path) -> Option<RawPath> {
        Some(super::address(&self.address(home).ok()?.identity(), &self.name))
    }

    pub(crate) fn address(&self, home: &Path) -> Result<Address> {
        Ok(Address::parse(&self.url, &self.vars, Some(home))?.within(&self.folder))
    }

    /// Under any login, though not another tenant's.
    pub(crate) fn is_same_database(&self, other: &Self) -> bool {
        let address = |connection: &Self| Address::parse(&connection.url, &connection.vars, None).ok();
        if let Some((ours, theirs)) = self.hosted().zip(other.hosted()) {
            return ours == theirs;
        }
        self.name == other.name
            || address(self).zip(address(other)).is_some_and(|(a, b)| a.is_same_database(&b))
    }

    pub(crate) fn has_placeholder(&self) -> bool {
        has_placeholder(&self.url)
    }

    pub(crate) fn is_pooled(&self) -> bool {
        ["pgbouncer=true", ":6543/", "-pooler."].iter().any(|sign| self.url.contains(sign))
    }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Engine {
    pub fn connections(&self) -> Result<Connections> {
        let path = self.connections_path();
        let bytes = match std::fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Connections::default()),
            other => other.map_err(backstep_store::Error::io(&path))?,
        };
        let refuse = |why: String| Error::Refused(format!("{} {why}", path.display()));
        // The parser's own words could quote a password.
        match serde_json::from_slice::<Connections>(
            bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes),
        ) {
            Ok(found) if found.version > VERSION => {
                Err(refuse("is from a newer Backstep; upgrade this one".into()))
            }
            Ok(found) => Ok(found),
            Err(cause) => Err(refuse(format!(
                "is damaged at line {}; mend it, or delete it and connect again",
                cause.line()
            ))),
        }
    }

    /// Adds it, in place of one for the same database and project.
    pub fn remember(&self, connection: &Connection) -> Result<()> {
        self.edit_connections(|all| {
            let is_same = |known: &&mut Connection| {
                known.project == connection.project && known.is_same_database(connection)
            };
            match all.postgres.iter_mut().find(is_same) {
                Some(known) => *known = connection.clone(),
                None => all.postgres.push(connection.clone()),
            }
        })
    }

    pub(crate) fn edit_connections<T>(&self, change: impl FnOnce(&mut Connections) -> T) -> Result<T> {
        let turn = self.store.lock("connections", Duration::from_secs(10))?;
        let _turn =
            turn.ok_or_else(|| Error::Refused("another Backstep process is editing the connections".into()))?;
        let old = self.connections()?;
        let mut new = old.clone();
        let value = change(&mut new);
        if new != old {
            let json = serde_json::to_vec_pretty(&Connections { version: VERSION, ..new });
            backstep_store::private::replace(
                &self.connections_path(),
                &json.map_err(|cause| Error::Refused(cause.to_string()))?,
            )?;
        }
        Ok(value)
    }

    /// Those of a project, or of a project that holds it.
    pub(crate) fn connections_of(&self, project: &Path) -> Result<Vec<Connection>> {
        let mut all = self.connections()?.postgres;
        all.retain(|connection| connection.project.as_ref().is_some_and(|own| project.starts_with(own)));
        // Watched twice, a change would be taken back twice. The nearest project's login stands.
        all.sort_by_key(|connection| Reverse(connection.project.as_ref().map(|own| own.as_os_str().len())));
        let mut distinct: Vec<Connection> = Vec::new();
        for connection in all {
            if !distinct.iter().any(|known| known.is_same_database(&connection)) {
                distinct.push(connection);
            }
        }
        Ok(distinct)
    }

    /// The login for an undo. Another user's login to the same database will do, but not another tenant's.
    pub(crate) fn address_of(&self, name: &str, project: &Path) -> Result<Address> {
        let place = |name: &str| {
            let (user, database) = name.split_once('@')?;
            Some((user.rsplit_once('.').map(|(_, tenant)| tenant.to_owned()), database.to_owned()))
        };
        let mut all = self.connections()?.postgres;
        all.retain(|one| one.name == name || place(name).is_some() && place(&one.name) == place(name));
        let best = all.iter().max_by_key(|connection| {
            (connection.name == name, connection.project.as_deref() == Some(project))
        });
        let missing = || {
            let what =
                supabase::reference_in(name).map_or("postgres URL".into(), |name| format!("supabase {name}"));
            Error::Refused(format!("{name} is no longer connected; run `backstep connect {what}` first"))
        };
        best.ok_or_else(missing)?.login(&self.env)
    }

    fn connections_path(&self) -> PathBuf {
        self.env.store.join("connections.json")
    }
}
