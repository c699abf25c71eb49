//! `backstep ui`.

use anstream::{eprintln, println};
use backstep_dashboard::Dashboard;

use crate::output::{self, DIM, paint};
use crate::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The port on localhost; 0 picks a free one
    #[arg(long, default_value_t = 4747)]
    port: u16,
    /// Print the address without opening a browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    // A store that cannot be opened is better heard of here than on a page.
    drop(context.engine_quietly()?);
    let dashboard = Dashboard::bind(context.env.clone(), context.cwd()?, args.port)?;
    if context.json {
        println!("{}", serde_json::json!({ "url": dashboard.address() }));
    } else {
        println!("{}", dashboard.address());
        eprintln!(
            "{}",
            paint(DIM, "Whoever has this address can undo and approve. Ctrl+c stops the dashboard.")
        );
    }
    if !args.no_open
        && let Err(cause) = open::that_detached(dashboard.address_for_one_visit())
    {
        output::warn(&format!("cannot start a browser ({cause}); open the address above"));
    }
    dashboard.serve();
    Ok(Exit::Done)
}
