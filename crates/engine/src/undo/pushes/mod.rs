//! The remote part of an undo or redo. It comes last, needs a yes of its own, and can be had later.
//!
//! Only an agent's pushes are ever taken back or made again (`wanted`). What Backstep pushes to that end is an
//! effect of the undo, and names them.

mod aside;
mod consent;
mod local;
mod plan;
mod rescue;
mod send;
mod sending;
mod wanted;
mod wording;

use backstep_git::Pushed;
use backstep_git::remote::address;
use backstep_model::{ActionKind, Id, What};

pub(super) use self::wanted::Wanted;
use super::Request;
use super::plan::Plan;
use crate::report::PlannedPush;
use crate::{Engine, Result};

/// The newest [`backstep_model::push::StandIn`]s, in the journal's state.
const STAND_INS: &str = "stand-ins";

/// Each ref of `wanted`, as one that stays as it is.
pub(super) fn left(wanted: &[Wanted]) -> Vec<PlannedPush> {
    plan::by_ref(wanted).iter().map(|wanted| wording::left(wanted)).collect()
}

impl Engine {
    pub(super) fn plan_remote_part(&self, ids: &[String], is_redo: bool, request: &Request) -> Result<Plan> {
        let kind = if is_redo { ActionKind::Redo } else { ActionKind::Undo };
        let mut actions = ids.iter().map(|id| self.action(&Id(id.clone()))).collect::<Result<Vec<_>>>()?;
        let project = actions.last().map_or(request.cwd.clone(), |action| action.project.to_path_buf());
        // One that has been redone since is no longer to be taken back.
        actions.retain(|action| action.undone_by.is_some());
        let mut plan = Plan::new(kind, project, String::new(), &ids.join(" "));
        plan.why_nothing = "no push of it is left to take back".into();
        plan.actions = actions.into_iter().map(|action| (action, false)).collect();
        self.plan_pushes(&mut plan, request)?;
        Ok(plan)
    }

    /// What the local part must know, so as to leave the remotes, and what is known of them, as they are.
    pub(super) fn pushed_by(&self, plan: &Plan) -> Result<Pushed> {
        let (actions, stand_ins) = (&plan.actions, self.store.journal.state(STAND_INS)?.unwrap_or_default());
        let mut pushed = Pushed { stand_ins, ..Pushed::default() };
        if plan.changes_remotes {
            for Wanted { push, .. } in self.pushes_wanted(actions.iter().map(|(action, _)| action), false)? {
                let dir = push.remote.dir.to_path_buf();
                pushed.following.extend(push.tracking.map(|tracking| (dir, push.name, tracking)));
            }
        }
        for (action, _) in actions.iter().filter(|(action, _)| wanted::may_have_pushed(action)) {
            for effect in self.store.journal.effects(&action.id)? {
                let What::Push(push) = effect.what else { continue };
                pushed.refs.extend(push.tracking.map(|name| (push.remote.dir.to_path_buf(), name)));
                // A remote on this machine may have been watched like any other repository.
                pushed.refs.extend(address::folder(&push.remote.url).map(|dir| (dir.to_owned(), push.name)));
            }
        }
        Ok(pushed)
    }
}
