//! The password file: lines of `host:port:database:user:password`, of which the first match counts.

use std::path::Path;

use super::{Endpoint, is_socket};

pub fn find(file: &Path, endpoint: &Endpoint, database: &str, user: &str) -> Option<String> {
    // psql ignores a file that others can read, so its password may be one that is not in use.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
        return None;
    }
    let text = std::fs::read_to_string(file).ok()?;
    let fits = |field: &str, wanted: &str| field == "*" || field == wanted;
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| match &fields(line)[..] {
        [host, port, name, login, password, ..]
            if (fits(host, &endpoint.host) || host == "localhost" && is_socket(&endpoint.host))
                && fits(port, &endpoint.port.to_string())
                && fits(name, database)
                && fits(login, user) =>
        {
            Some(password.clone())
        }
        _ => None,
    })
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => field.extend(characters.next()),
            ':' => fields.push(std::mem::take(&mut field)),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
