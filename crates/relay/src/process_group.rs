//! The server with all that it starts. Launchers such as `npx` put the real server a few processes down.

#[cfg(unix)]
pub use unix::*;
#[cfg(not(unix))]
pub use without_groups::*;

pub const SIGKILL: i32 = 9;
pub const SIGTERM: i32 = 15;

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process_group};

    /// Waits for its input to close, which happens even if this process is killed outright, then ends its group.
    const GUARD: &str = "trap '' HUP INT QUIT TERM; read _; kill -TERM 0; sleep 2; kill -KILL 0";

    pub struct Group {
        id: Pid,
        /// Leads the group, so its id cannot pass to another process until the guard has been waited for.
        guard: Option<Child>,
    }

    impl Group {
        pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
            let mut guard = Command::new("/bin/sh");
            guard.args(["-c", GUARD]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            let Ok(guard) = guard.process_group(0).spawn() else {
                let child = command.process_group(0).spawn()?;
                return Ok((Self { id: Pid::from_child(&child), guard: None }, child));
            };
            let group = Self { id: Pid::from_child(&guard), guard: Some(guard) };
            let child = command.process_group(group.id.as_raw_nonzero().get()).spawn()?;
            Ok((group, child))
        }

        pub fn signal(&self, signal: i32) {
            if let Some(signal) = Signal::from_named_raw(signal) {
                let _ = kill_process_group(self.id, signal);
            }
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            self.signal(super::SIGKILL);
            if let Some(guard) = &mut self.guard {
                let _ = guard.wait();
            }
        }
    }
}

#[cfg(not(unix))]
mod without_groups {
    use std::io;
    use std::process::{Child, Command};

    pub struct Group(u32);

    impl Group {
        pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
            command.spawn().map(|child| (Self(child.id()), child))
        }

        pub fn signal(&self, _signal: i32) {
            let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.0.to_string()]).output();
        }
    }
}
