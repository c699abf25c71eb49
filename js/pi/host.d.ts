// The part of Pi's extension API that is used here.

export interface Message {
  role: string
  timestamp: number
  content: string | { type: string; text?: string }[]
}

export interface Entry {
  id: string
  type: string
  message?: Message
  customType?: string
  data?: { leaf: string; turns: string[] }
}

export interface Context {
  cwd: string
  mode: 'tui' | 'rpc' | 'json' | 'print'
  hasUI: boolean
  signal?: AbortSignal
  abort(): void
  ui: {
    select(title: string, options: string[], settings?: { signal?: AbortSignal }): Promise<string | undefined>
    notify(message: string, type?: 'info' | 'warning' | 'error'): void
    setStatus(key: string, text: string | undefined): void
    theme: { fg(colour: string, text: string): string }
  }
  sessionManager: {
    getSessionId(): string
    getLeafId(): string | null
    getBranch(from?: string): Entry[]
    getEntries(): Entry[]
  }
}

export interface CommandContext extends Context {
  waitForIdle(): Promise<void>
  navigateTree(id: string): Promise<{ cancelled: boolean }>
  newSession(options: { withSession(context: Context): Promise<void> }): Promise<{ cancelled: boolean }>
}

export interface ToolEvent {
  toolCallId: string
  toolName: string
  input: object
}

interface Events {
  session_start: unknown
  session_shutdown: unknown
  session_tree: { oldLeafId: string | null }
  before_agent_start: unknown
  message_start: { message: Message }
  agent_end: unknown
  tool_call: ToolEvent
  tool_result: ToolEvent & { content: object[]; structuredContent?: unknown; isError: boolean }
}

export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void
  registerCommand(
    name: string,
    command: { description: string; handler(args: string, context: CommandContext): Promise<void> },
  ): void
  appendEntry(type: string, data?: object): void
  getAllTools(): { name: string; annotations?: object; sourceInfo: { path: string; source: string } }[]
  events: {
    emit(channel: string, data: object): void
    on(channel: string, handler: (data: object) => void): void
  }
}
