// Undo, redo and restore.
import type { ActionKind, Gap, Run, Thing } from './history.cjs'
import type { Place } from './place.cjs'

export interface ConflictOptions extends Place {
  /** `stop` (the default) changes nothing; `skip` does the rest; `force` saves the later change and overwrites it. */
  onConflict?: 'stop' | 'skip' | 'force'
  /** Take back changes whose author is uncertain too. */
  includeUncertain?: boolean
  /**
   * For an undo or redo: take back what was pushed too, by a forced update where the plan says so. It stands for a
   * person's yes, and is refused inside an agent's call. Without it, git remotes stay as they are.
   */
  remote?: boolean
  /** Look only at this session's work, as the undo key does. */
  inSession?: string
}

export interface ApplyOptions extends ConflictOptions {
  /** Give the plan and change nothing. */
  dryRun?: boolean
  /** The `token` of an earlier plan. Rejects with `refused` if the history has moved on since. */
  expect?: string
}

/** At most one of `id`, `last` and `session`. */
export interface PlanOptions extends ConflictOptions {
  /** An action or a run. */
  id?: string
  /** This many of the newest runs. */
  last?: number
  session?: string
  /** Among the commands that you typed in a terminal. It goes with `last` alone. */
  mine?: boolean
  /** Only these paths. */
  paths?: readonly string[]
  /** Merge around the session's later actions, instead of taking them along. */
  keepLater?: boolean
}

export interface UndoOptions extends PlanOptions, ApplyOptions {}

export interface RedoOptions extends ApplyOptions {}

export interface RestoreOptions extends ApplyOptions {
  /** Default: everything that was saved then. */
  paths?: readonly string[]
  /** Bring back the version that git had staged. */
  staged?: boolean
}

/** A plan, and once applied, how it went. */
export interface Plan {
  operation: Exclude<ActionKind, 'external'>
  /** `ready`: not applied, and could be. With `nothing` or `conflict`, nothing was changed. */
  outcome: 'ready' | 'nothing' | 'conflict' | 'done' | 'partial'
  /** The action that records it, once applied. */
  id: string | null
  /** For the `expect` option. */
  token: string
  project: string
  /** Why there is nothing to do. */
  reason?: string
  runs: Run[]
  /** Newest first. */
  actions: PlannedAction[]
  /** `values` are a few rows of each table: `-` as they are, `+` as they will be. */
  databases: { database: string; summary: string[]; sql: string[]; values: string[] }[]
  changes: PlannedChange[]
  /** What happens in repositories, in words. */
  git: string[]
  /** Calls to MCP servers, in order. `waits_for` says what to start if nothing is connected to the server. */
  calls: { server: string; tool: string; text: string; waits_for: string | null }[]
  /** Calls that an earlier undo left waiting, and that are dropped. */
  withdrawn: string[]
  /** Refs on git remotes, whether or not `remote` was set. */
  pushes: PlannedPush[]
  conflicts: Problem[]
  /** Changes left alone because someone else may have made them. */
  uncertain: Problem[]
  gaps: Gap[]
  failures: Problem[]
}

export interface PlannedAction {
  id: string
  run: string
  tool: string
  summary: string
  /** Not asked for, but built on something that was. */
  taken_along: boolean
}

export interface PlannedPush {
  /** The `path` of a conflict or failure that is about it. */
  address: string
  /** The remote's name, unless it was pushed to by its URL. */
  remote: string | null
  host: string
  /** In full, such as `refs/heads/main`. */
  ref: string
  /** `left`: `remote` was not set. `aside`: the remote refused, and a new branch has the commit. */
  step: 'left' | 'none' | 'revert' | 'restore' | 'remove' | 'force' | 'blocked' | 'aside' | 'failed'
  text: string
  /** Once applied: how the local branch stands, and what to do next. */
  notes: string[]
}

export interface PlannedChange {
  path: string
  kind: Thing
  step: 'restore' | 'revert' | 'merge' | 'reset' | 'remove'
}

export interface Problem {
  path: string
  reason: string
}
