// Actions, runs and what they changed.
import type { Place } from './place.cjs'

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

export interface SnapshotOptions extends Place {
  label?: string
  /** Paths to save whole, though they are rebuildable, excluded or outside the project. */
  include?: string[]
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

export interface SessionSummary {
  id: string
  agent: string
  project: string
  started: string
  last_active: string
  runs: number
  first_prompt: string
}
