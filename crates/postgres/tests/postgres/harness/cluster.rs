//! Throwaway servers, started once and gone when the tests' process is.

use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

const ROLES: &str = "CREATE ROLE owner LOGIN CREATEDB; CREATE ROLE anon; CREATE ROLE reader; CREATE ROLE team; \
    GRANT team TO owner; CREATE ROLE secure LOGIN PASSWORD 'pass word' NOINHERIT IN ROLE owner; \
    GRANT SET ON PARAMETER session_replication_role TO owner";

/// The server stops when its standard input closes, however the tests end.
const SERVE: &str = r#""$0/initdb" -D "$1/data" -U admin -N -E UTF8 --locale=C -A trust >"$1/log" 2>&1 || exit
    cp "$1/pg_hba.conf" "$1"/server.* "$1/data"
    "$0/postgres" -D "$1/data" -p "$2" -k "$1" -h 127.0.0.1 -F -c ssl=on -c max_connections=200 >>"$1/log" 2>&1 &
    read _; kill -QUIT $!; wait; rm -rf "$1""#;

pub struct Cluster {
    bin: PathBuf,
    pub folder: PathBuf,
    pub port: u16,
    _server: Child,
}

pub static CLUSTERS: LazyLock<Vec<Cluster>> = LazyLock::new(|| {
    let folders: Vec<_> = match std::env::var_os("BACKSTEP_TEST_POSTGRES") {
        Some(list) => std::env::split_paths(&list).collect(),
        None => std::fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path().join("bin"))
            .collect(),
    };
    let folders: Vec<_> = folders.into_iter().filter(|bin| bin.join("initdb").exists()).collect();
    assert!(
        !folders.is_empty(),
        "no Postgres server found: install one, or name its bin folder in BACKSTEP_TEST_POSTGRES"
    );
    folders.into_iter().map(Cluster::start).collect()
});

impl Cluster {
    fn start(bin: PathBuf) -> Self {
        let folder = tempfile::Builder::new().prefix("backstep-pg").tempdir_in("/tmp").unwrap().keep();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let rules = "hostssl all secure 127.0.0.1/32 scram-sha-256\nhost all secure 127.0.0.1/32 reject\n\
            host all all 127.0.0.1/32 trust\nlocal all all trust\n";
        std::fs::write(folder.join("pg_hba.conf"), rules).unwrap();
        write_certificates(&folder);
        let mut server = Command::new("sh");
        server.args(["-c", SERVE]).arg(&bin).arg(&folder).arg(port.to_string()).current_dir("/");
        server
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // Postgres refuses to run as root.
        if rustix::process::geteuid().is_root() {
            const NOBODY: u32 = 65534;
            let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
            files.chain([folder.clone()]).for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)).unwrap());
            server.uid(NOBODY).gid(NOBODY);
        }
        let cluster = Self { bin, folder, port, _server: server.spawn().unwrap() };
        for _ in 0..1200 {
            if cluster
                .tool("psql", "admin")
                .args(["-d", "postgres", "-c", ROLES])
                .output()
                .unwrap()
                .status
                .success()
            {
                return cluster;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        panic!("Postgres did not start: {:?}", std::fs::read_to_string(cluster.folder.join("log")));
    }

    pub fn tool(&self, name: &str, user: &str) -> Command {
        let mut command = Command::new(self.bin.join(name));
        command
            .env_clear()
            .env("PGHOST", "127.0.0.1")
            .env("PGPORT", self.port.to_string())
            .env("PGUSER", user);
        command.env("PGSSLMODE", "disable").env("PGGSSENCMODE", "disable").env("PGCLIENTENCODING", "UTF8");
        command
    }
}

/// `root.crt` vouches for the server under the name `localhost`, and `stranger.crt` for nobody.
fn write_certificates(folder: &Path) {
    let authority = |name: &str| {
        let mut parameters = rcgen::CertificateParams::default();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
        let issuer =
            rcgen::CertifiedIssuer::self_signed(parameters, rcgen::KeyPair::generate().unwrap()).unwrap();
        std::fs::write(folder.join(format!("{name}.crt")), issuer.pem()).unwrap();
        issuer
    };
    let (root, _, key) = (authority("root"), authority("stranger"), rcgen::KeyPair::generate().unwrap());
    let server = rcgen::CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &root).unwrap();
    std::fs::write(folder.join("root.der"), root.der()).unwrap();
    std::fs::write(folder.join("server.crt"), server.pem() + &root.pem()).unwrap();
    std::fs::write(folder.join("server.key"), key.serialize_pem()).unwrap();
    std::fs::set_permissions(folder.join("server.key"), std::fs::Permissions::from_mode(0o600)).unwrap();
}
