//! The many ways to write one Windows path: `C:\a`, `c:/a`, `\\?\C:\a`, Git Bash's `/c/a`, WSL's `/mnt/c/a`,
//! Cygwin's `/cygdrive/c/a`, and for a share `\\host\share`, `//host/share` or `\\?\UNC\host\share`.

const SEPARATORS: [char; 2] = ['/', '\\'];
/// Stands for the two slashes before a host, which most code that handles paths would fold into one.
const SHARES: &str = "/unc/";
const WSL_HOST: &str = "wsl.localhost";

#[derive(Debug, PartialEq)]
pub enum Root<'a> {
    /// In upper case.
    Drive(char),
    /// What follows begins with the name of the share.
    Host(&'a str),
}

/// An absolute path in one of Windows's own forms, as its root and the rest.
pub fn split(path: &str) -> Option<(Root<'_>, &str)> {
    let Some(rest) = path.strip_prefix(SEPARATORS).and_then(|rest| rest.strip_prefix(SEPARATORS)) else {
        let (first, rest) = first_part(path);
        return Some((drive(first.strip_suffix(':')?)?, rest));
    };
    match first_part(rest) {
        ("", _) => None,
        ("?" | ".", rest) => match first_part(rest) {
            (unc, rest) if unc.eq_ignore_ascii_case("unc") => Some(host(rest)),
            (first, rest) => Some((drive(first.strip_suffix(':')?)?, rest)),
        },
        _ => Some(host(rest)),
    }
}

/// The same for the forms of Git Bash, WSL and Cygwin, and for what [`posix`] gives.
fn split_posix(path: &str) -> Option<(Root<'_>, &str)> {
    if let Some(rest) = path.strip_prefix(SHARES) {
        return Some(host(rest));
    }
    let (first, rest) =
        first_part(["/mnt/", "/cygdrive/", "/"].iter().find_map(|start| path.strip_prefix(start))?);
    Some((drive(first)?, rest))
}

fn first_part(path: &str) -> (&str, &str) {
    path.split_once(SEPARATORS).unwrap_or((path, ""))
}

fn drive(letter: &str) -> Option<Root<'_>> {
    matches!(letter.as_bytes(), [letter] if letter.is_ascii_alphabetic())
        .then(|| Root::Drive(letter.as_bytes()[0].to_ascii_uppercase().into()))
}

fn host(path: &str) -> (Root<'_>, &str) {
    let (host, rest) = first_part(path);
    let is_wsl = ["wsl$", WSL_HOST].iter().any(|name| host.eq_ignore_ascii_case(name));
    (Root::Host(if is_wsl { WSL_HOST } else { host }), rest)
}

/// The one form in which history knows an absolute path. `None` if it names no drive or host.
pub fn native(path: &str) -> Option<String> {
    let (root, rest) = split(path).or_else(|| split_posix(path))?;
    let parts: Vec<_> = rest.split(SEPARATORS).filter(|part| !part.is_empty()).collect();
    Some(match root {
        Root::Drive(letter) => format!(r"{letter}:\{}", parts.join(r"\")),
        Root::Host(host) => {
            let end = if parts.len() == 1 { r"\" } else { "" };
            format!(r"\\{}\{}{end}", host.to_lowercase(), parts.join(r"\"))
        }
    })
}

/// A path in one of Windows's own forms, as one that begins with a slash. [`native`] is the way back.
pub fn posix(path: &str) -> Option<String> {
    let (root, rest) = split(path)?;
    let rest = rest.replace('\\', "/");
    Some(match root {
        Root::Drive(letter) => format!("/{}/{rest}", letter.to_ascii_lowercase()),
        Root::Host(host) => format!("{SHARES}{host}/{rest}"),
    })
}

/// The same as WSL's `distribution` sees it. `None` for a share that it cannot reach by a path.
pub fn in_wsl(path: &str, distribution: &str) -> Option<String> {
    match split(path)? {
        (Root::Drive(_), _) => Some(format!("/mnt{}", posix(path)?)),
        (Root::Host(host), rest) => {
            let (share, rest) = first_part(rest);
            (host == WSL_HOST && share.eq_ignore_ascii_case(distribution))
                .then(|| format!("/{}", rest.replace('\\', "/")))
        }
    }
}

/// The top of the drive or share that holds a path which begins with a slash.
pub fn top_of(path: &str) -> Option<&str> {
    let rest = match split_posix(path)? {
        (Root::Drive(_), rest) => rest,
        (Root::Host(_), rest) => first_part(rest).1,
    };
    Some(path[..path.len() - rest.len()].trim_end_matches('/'))
}

/// The form in which Windows takes every name as it is, even `nul` or one that ends in a dot.
pub fn verbatim(path: &str) -> Option<String> {
    let path = native(path)?;
    Some(path.strip_prefix(r"\\").map_or_else(|| format!(r"\\?\{path}"), |rest| format!(r"\\?\UNC\{rest}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_path_has_one_name() {
        let all: [(&str, &[&str]); 4] = [
            (
                r"C:\My é\b",
                &[
                    r"c:/My é\\b\",
                    r"\\?\C:\My é\b",
                    "//./c:/My é/b",
                    "/c/My é/b",
                    "/mnt/c/My é/b",
                    "/cygdrive/c/My é/b/",
                ],
            ),
            (r"D:\", &["d:", "D:/", "/d", "/mnt/d/", r"\\?\D:\"]),
            (r"\\nas\work\", &["//NAS/work", r"\\?\UNC\nas\work\"]),
            (r"\\wsl.localhost\Ubuntu\home", &[r"\\wsl$\Ubuntu\home", "//WSL.localhost/Ubuntu/home"]),
        ];
        for (name, forms) in all {
            let own = [name.to_owned(), posix(name).unwrap(), verbatim(name).unwrap()];
            for form in forms.iter().copied().chain(own.iter().map(String::as_str)) {
                assert_eq!(native(form).as_deref(), Some(name), "{form}");
            }
        }
        for other in ["", "/", "//", "a", "c:a", r"\a", "/tmp/a", "/mnt/data", "é:/", r"\\.\pipe\a", "mcp:a"]
        {
            assert_eq!(native(other), None, "{other}");
        }
    }

    #[test]
    fn wsl_reaches_drives_and_its_own_files() {
        assert_eq!(in_wsl(r"C:\a\b", "Ubuntu").unwrap(), "/mnt/c/a/b");
        assert_eq!(in_wsl(r"\\wsl$\ubuntu\home\me", "Ubuntu").unwrap(), "/home/me");
        assert_eq!(in_wsl(r"\\wsl$\Debian\home", "Ubuntu"), None);
        assert_eq!(in_wsl(r"\\nas\Ubuntu\home", "Ubuntu"), None);
        let tops = ["/c/a/b", "/mnt/d", "/unc/nas/work/a", "/home/me"].map(top_of);
        assert_eq!(tops, [Some("/c"), Some("/mnt/d"), Some("/unc/nas/work"), None]);
    }
}
