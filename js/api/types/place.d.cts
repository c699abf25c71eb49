// What every function takes.

export interface Place {
  /** Chooses the project, and anchors relative paths. Default: `process.cwd()`. */
  cwd?: string
  /** Used in place of `process.env`. `BACKSTEP_HOME` in it chooses the store. */
  env?: Record<string, string | undefined>
}
