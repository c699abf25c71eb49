// The JS API. Results are the reports that the command line prints with `--json`; paths in them are absolute.

/** Saves what `work` may change, runs it, and records what it changed, even if it throws. */
export function protect<T>(work: () => T, options?: ProtectOptions): Promise<Protected<Awaited<T>>>

/** Runs a program, without a shell, as a run of its own. A status other than 0 is a result, not an error. */
export function exec(program: string, args?: readonly string[], options?: ExecOptions): Promise<Executed>

/** The project's actions, newest first. */
export function log(options?: LogOptions): Promise<Action[]>

/** One action, or a run with its actions, in full. */
export function show(id: string, options?: Place): Promise<Action | RunEntry>

/** What changed: by default, in the newest run that changed something. */
export function diff(options?: DiffOptions): Promise<FileDiff[]>

/** What {@link undo} would do. Changes nothing. */
export function plan(options?: PlanOptions): Promise<Plan>

/** Takes back the newest run that changed something, or what `options` names. Check the result's `outcome`. */
export function undo(options?: UndoOptions): Promise<Plan>

/** Takes back the newest undo. */
export function redo(options?: RedoOptions): Promise<Plan>

/** Saves the project now, with no time limit. */
export function snapshot(options?: SnapshotOptions): Promise<Action>

/** Brings back paths as they were at a snapshot, or before an action or run. */
export function restore(id: string, options?: RestoreOptions): Promise<Plan>

/** The user's policy, with the files that tighten it in the project. */
export function policy(options?: Place): Promise<Policy>

/** Replaces the user's policy: with an object, or with the text of the file. Refused inside an agent. */
export function setPolicy(policy: NewPolicy | string, options?: Place): Promise<Policy>

/** The calls that wait for a person, oldest first. */
export function approvals(options?: ApprovalsOptions): Promise<Approval[]>

/** Lets a waiting call run, once. Refused inside an agent, and if the call's files have changed since it was held. */
export function approve(id: string, options?: Place): Promise<Approval>

/** Stops a waiting call. */
export function deny(id: string, options?: DenyOptions): Promise<Approval>

export class BackstepError extends Error {
  constructor(code: ErrorCode, message: string, options?: { cause?: unknown })
  readonly code: ErrorCode
}

export type ErrorCode =
  | 'usage'
  | 'unknown_id'
  | 'unfinished'
  | 'refused'
  | 'unprotected'
  | 'cannot_run'
  | 'store'
  | 'git'
  | 'database'
  | 'not_built'
  | 'internal'

export interface Place {
  /** Chooses the project, and anchors relative paths. Default: `process.cwd()`. */
  cwd?: string
  /** Used in place of `process.env`. `BACKSTEP_HOME` in it chooses the store. */
  env?: Record<string, string | undefined>
}

export interface ProtectOptions extends Place {
  /** A name to know it by in the log. Default: the function's name. */
  label?: string
  /** Files and folders to save besides the project. */
  paths?: readonly string[]
  /** Reject with `unprotected`, running nothing, if there is any notice before the work starts. */
  strict?: boolean
}

export interface ExecOptions extends Place {
  /** As for `child_process.spawn`. With `pipe`, output is collected and input is empty. Default: `inherit`. */
  stdio?: 'inherit' | 'pipe' | 'ignore'
  /** Reject with `unprotected`, running nothing, if there is any notice before the program starts. */
  strict?: boolean
}

export interface LogOptions extends Place {
  /** Every project. */
  all?: boolean
  session?: string
  /** Only actions that changed this path. */
  path?: string
  limit?: number
  /** Include each action's `effects`. */
  effects?: boolean
}

export interface DiffOptions extends Place {
  /** An action or run, for what it changed; a snapshot, for what has changed since. */
  id?: string
  /** Compare the moment of `id` with the moment of this id. */
  to?: string
  paths?: readonly string[]
  /** Compare what git had staged, instead of the files. */
  staged?: boolean
  /** Show secrets as they are. */
  reveal?: boolean
}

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
  /** Only these paths. */
  paths?: readonly string[]
  /** Merge around the session's later actions, instead of taking them along. */
  keepLater?: boolean
}

export interface UndoOptions extends PlanOptions, ApplyOptions {}

export interface RedoOptions extends ApplyOptions {}

export interface SnapshotOptions extends Place {
  label?: string
  /** Paths to save whole, though they are rebuildable, excluded or outside the project. */
  include?: string[]
}

export interface RestoreOptions extends ApplyOptions {
  /** Default: everything that was saved then. */
  paths?: readonly string[]
  /** Bring back the version that git had staged. */
  staged?: boolean
}

export interface ApprovalsOptions extends Place {
  /** Also those that were answered, or ran out of time, in the last day. */
  all?: boolean
}

export interface DenyOptions extends Place {
  /** Passed on to the model. */
  note?: string
}

export interface Recorded {
  /** Null if nothing was recorded; `notices` then says why. */
  action: Action | null
  /** What is not protected and why, and what was destroyed. Each is also a process warning named `BackstepWarning`. */
  notices: string[]
}

export interface Protected<T> extends Recorded {
  value: T
}

export interface Executed extends Recorded {
  /** Null if a signal ended the program. */
  status: number | null
  signal: string | null
  /** Empty unless `stdio` is `pipe`. */
  stdout: string
  stderr: string
}

export type ActionKind = 'tool' | 'snapshot' | 'undo' | 'redo' | 'restore' | 'external'
export type Thing = 'file' | 'folder' | 'link' | 'git' | 'database' | 'call' | 'push'
export type Happened = 'added' | 'changed' | 'deleted'

export interface Action {
  id: string
  run: string
  session: string
  agent: string
  via: string
  project: string
  prompt: string
  kind: ActionKind
  tool: string
  summary: string
  /** RFC 3339. */
  time: string
  status: 'running' | 'background' | 'done' | 'failed' | 'interrupted' | 'undone'
  coverage: 'full' | 'partial' | 'none'
  /** Why coverage is not full. */
  reason?: string
  /** For an MCP call, what decided how it is saved. */
  basis?: string
  undone_by: string | null
  /** Its run is kept whatever the limits. */
  pinned: boolean
  counts: {
    added: number
    changed: number
    deleted: number
    git: number
    rows: number
    objects: number
    calls: number
    pushes: number
    uncertain: number
  }
  gaps: Gap[]
  /** Left out of the log unless asked for. */
  effects?: Effect[]
}

export interface Effect {
  path: string
  kind: Thing
  change: Happened
  /** For a repository, what changed in it; for a folder, how much it holds. */
  detail?: string
  /** Why this may be someone else's doing. */
  uncertain?: string
}

/** Something that was not saved. */
export interface Gap {
  path: string | null
  reason: string
  /** Rebuildable or untouched: listed, but no loss. */
  harmless: boolean
}

export interface Run {
  id: string
  session: string
  agent: string
  project: string
  prompt: string
  time: string
}

export interface RunEntry extends Run {
  actions: Action[]
}

export interface FileDiff {
  path: string
  kind: Thing
  change: Happened
  /** Unified hunks, for text. */
  patch: string | null
  /** What a patch cannot show: a mode, a link's target, that the file is binary. */
  notes: string[]
  /** The values in a file of secrets are hidden. */
  masked: boolean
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

export type Decision = 'allow' | 'ask' | 'deny'
export type Preset = 'default' | 'careful'
export type Resource = 'file' | 'command' | 'git' | 'database' | 'service'
export type Operation = 'read' | 'create' | 'write' | 'delete' | 'run' | 'push'

/** Every condition that it has must hold, and a list holds if any of its entries does. */
export interface Rule {
  decision: Decision
  agent?: string | readonly string[]
  server?: string | readonly string[]
  tool?: string | readonly string[]
  command?: string | readonly string[]
  resource?: Resource | readonly Resource[]
  operation?: Operation | readonly Operation[]
  path?: string | readonly string[]
  table?: string | readonly string[]
  undoable?: boolean
  /** Told to the model and the person. */
  reason?: string
}

export interface NewPolicy {
  preset?: Preset
  rules?: readonly Rule[]
}

export interface PolicyFile {
  path: string
  exists: boolean
  /** As it is written, or a template if there is no file. */
  text: string
  preset: Preset
  /** Their conditions come as lists, and `text` is the rule on one line. */
  rules: (Rule & { text: string })[]
  /** Why it cannot be used. */
  problem: string | null
}

export interface Policy extends PolicyFile {
  /** The project's own files, which can only tighten it. */
  repository: PolicyFile[]
  presets: { name: Preset; description: string }[]
  /** What is asked about under every preset. */
  questions: string[]
  fail_closed: boolean
}

/** One thing that a call would do. */
export interface Deed {
  resource: Resource
  operation: Operation
  /** A path from the project, a table, a program or a tool. */
  target: string | null
  undoable: boolean
}

export interface Approval {
  id: string
  /** `used`: the call has taken its approval up. `changed`: denied, since its target changed while it waited. */
  status: 'waiting' | 'approved' | 'used' | 'denied' | 'expired' | 'changed'
  agent: string
  via: string
  session: string
  project: string
  server: string | null
  tool: string
  summary: string
  /** Why it is asked about. */
  reason: string
  undoable: boolean
  deeds: Deed[]
  /** How many deeds are not listed. */
  more_deeds: number
  time: string
  /** When it is denied for want of an answer, or when its approval lapses. */
  expires: string
  answered_via: string | null
  note: string | null
}
