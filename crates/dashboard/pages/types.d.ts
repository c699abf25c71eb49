// What the routes give, beyond the reports of the JS API.
import type { Action, Decision, Deed, FileDiff, Run } from '../../../js/api.cjs'

export type {
  Action,
  Approval,
  Deed,
  Gap,
  Plan,
  PlannedChange,
  Policy,
  PolicyFile,
  Problem,
} from '../../../js/api.cjs'

export interface Outline extends Run {
  seq: number
  kind: 'agent' | 'exec' | 'own'
  pinned: boolean
  counts: Action['counts']
  totals: Record<'all' | 'open' | 'standing' | 'undone' | 'partial' | 'none', number>
  actions: Action[]
  found: string[]
}

export interface Sides<T> {
  before: T | null
  after: T | null
}

export type Row = Sides<{ column: string; value: string | null }[]>
export type Image = { content: string; extension: string; bytes: number }
/** A path that is not UTF-8 comes as its bytes. */
export type Exact = string | number[]

export interface Change extends FileDiff {
  only: Exact | null
  uncertain: string | null
  rows: Row[] | null
  image: Sides<Image> | null
}

export interface Wish {
  id: string
  operation: 'undo' | 'redo' | 'restore'
  only?: Exact[]
  keep_later?: boolean
  include_uncertain?: boolean
  on_conflict?: 'stop' | 'skip' | 'force'
  remote?: boolean
}

export interface Pulse {
  revision: string
  paused: boolean
  unfinished: string | null
  progress: string | null
  /** The ids of the calls that wait for an answer. */
  waiting: string[]
}

export interface Facets {
  projects: string[]
  agents: string[]
  home: string
}

export interface Check {
  name: string
  verdict: 'passed' | 'warning' | 'failed'
  detail: string
  next?: string
}

export interface Connections {
  connected: {
    kind: string
    name: string
    watched: string
    gaps: string[]
    health: { state: 'ok' } | { state: 'failing'; cause: string; next: string } | null
  }[]
  found: { kind: string; title: string; source: string }[]
  problems: string[]
}

export interface Setting {
  key: string
  value: boolean | number | string | string[]
  source: string
  description: string
}

export interface Status {
  version: string
  store: string
  store_bytes: number
  free_bytes: number
  project: string
  sessions: number
  runs: number
  actions: number
  limits: { max_store_bytes: number; min_free_bytes: number; keep_days: number }
  pinned_runs: string[]
  held_apart: { action: string; bytes: number; until: string }[]
  waiting: string[]
}

export interface Collection {
  bytes_before: number
  bytes_after: number
  removed: unknown[]
  freed_held: string[]
  rebuildable_folders: string[]
}

export interface Trial {
  decision: Decision
  reason: string | null
  deeds: Deed[]
  more_deeds: number
}

/** A page of the dashboard. */
export interface Page {
  element: HTMLElement
  /** Called when the address changes within the page, and when it is first shown. */
  navigate?(): void
  /** Called when the store has changed. */
  refresh?(): void
  keys?: Record<string, () => void>
}
