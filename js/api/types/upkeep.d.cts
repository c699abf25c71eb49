// The store, settings, services and installation.
import type { Action } from './history.cjs'
import type { Place } from './place.cjs'

export interface Status {
  version: string
  store: string
  format: number
  store_bytes: number
  free_bytes: number
  paused: boolean
  project: string
  sessions: number
  runs: number
  actions: number
  limits: Record<
    'hook_seconds' | 'destructive_seconds' | 'min_free_bytes' | 'max_store_bytes' | 'keep_days',
    number
  >
  /** Null if the watcher helped with the project's last scan. */
  full_scan_because: string | null
  pinned_runs: string[]
  held_apart: { action: string; bytes: number; until: string }[]
  connections: Connection[]
  /** The project's recent actions whose coverage is not full. */
  gaps: Action[]
  /** An undo that was cut short. */
  unfinished: string | null
  waiting: string[]
  problems: string[]
}

export interface Examination {
  ok: boolean
  checks: { name: string; verdict: 'passed' | 'warning' | 'failed'; detail: string; next?: string }[]
}

export interface Verification {
  ok: boolean
  read_content: boolean
  actions: number
  /** In the journal itself. */
  faults: string[]
  damaged: { action: string; count: number; paths: string[] }[]
}

export interface CollectOptions extends Place {
  dryRun?: boolean
  /** Such as `12h` or `7d`. */
  maxAge?: string
  /** Such as `500MB`. */
  maxSize?: string
  /** Keep at most this many runs. */
  maxCount?: number
  /** Free large deletes that are held apart; they can then not be undone. */
  held?: boolean
}

export interface Collected {
  dry_run: boolean
  bytes_before: number
  bytes_after: number
  removed: { id: string; project: string; time: string; actions: number }[]
  freed_held: string[]
  rebuildable_folders: string[]
  /** What no limit removes. */
  protected_runs: number
  protected_bytes: number
}

export interface Pin {
  id: string
  run: string
  pinned: boolean
}

export interface Purged {
  /** Null for all of history. */
  path: string | null
  versions: number
  /** Other paths under which the same bytes are still saved. */
  copies: string[]
  /** If so, the next scan saves it again. */
  is_on_disk: boolean
  bytes_before: number
  bytes_after: number
}

export type SettingValue = boolean | number | readonly string[]

export interface Setting {
  key: string
  value: SettingValue
  /** `default`, `config.toml`, or the variable that overrides both. */
  source: string
  description: string
}

export type ServiceKind = 'supabase' | 'postgres' | 'firebase'

/** With none of these, the one that the project names is connected. */
export interface ConnectOptions extends Place {
  /** A project's ref or URL. */
  name?: string
  /** A connection string or an access token. It is never put on a command line. */
  secret?: string
  /** Names from `services`. */
  found?: readonly string[]
}

export interface Findings {
  found: {
    kind: ServiceKind
    name: string
    title: string
    source: string
    is_local: boolean
    is_connected: boolean
    /** The secret to give, if the login that was found does not work. */
    needs: string | null
  }[]
  problems: string[]
}

export interface Connection {
  kind: ServiceKind
  name: string
  project: string | null
  /** When it is watched, in words. */
  watched: string
  gaps: string[]
  health: { state: 'ok' } | { state: 'failing'; cause: string; next: string } | null
}

export interface SetupOptions extends Place {
  /** Default: those that are found. */
  agents?: readonly ('claude-code' | 'codex' | 'cursor' | 'gemini' | 'opencode' | 'pi')[]
  /** Protect only this project. */
  project?: boolean
  /** Add the shell alias that makes ctrl+z undo, or remove it. Default: leave it as it is. */
  ctrlZ?: boolean
}

/** A step that failed does not reject, since the others were taken. */
export interface Steps {
  steps: {
    what: string
    path: string
    change: 'installed' | 'removed' | 'unchanged' | 'failed'
    note?: string
  }[]
}

export interface Dashboard {
  /** With its token: whoever has it can undo and approve. */
  url: string
  close(): Promise<void>
}
