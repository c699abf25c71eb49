//! `backstep unwrap`: put every MCP server back as it was.

use anstream::println;
use backstep_agents::Change;

use super::setup::report;
use crate::{Context, Exit};

pub fn run(context: &Context) -> anyhow::Result<Exit> {
    let steps = backstep_agents::unwrap(&context.env);
    let exit = report(&steps, context)?;
    if context.json {
        return Ok(exit);
    }
    if exit != Exit::Done {
        println!("\nSome servers are still wrapped. Fix the above, then run `backstep unwrap` again.");
        return Ok(exit);
    }
    println!("\nNo server is wrapped again until you run `backstep setup`.");
    if steps.iter().any(|step| step.change == Change::Removed) {
        println!("Restart any agent that is running.");
    }
    Ok(exit)
}
