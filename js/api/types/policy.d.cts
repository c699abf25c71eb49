// The policy, and the calls that it holds.
import type { Place } from './place.cjs'

export interface ApprovalsOptions extends Place {
  /** Also those that were answered, or ran out of time, in the last day. */
  all?: boolean
}

export interface DenyOptions extends Place {
  /** Passed on to the model. */
  note?: string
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

export interface Trial {
  decision: Decision
  reason: string | null
  deeds: Deed[]
  more_deeds: number
}
