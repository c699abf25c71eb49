// `backstep setup` writes its own version of this file, with the absolute paths and the tools that it knows.

export const EXECUTABLE = 'backstep'
export const STORE = '~/.backstep'
export const WATCHED_TOOLS = ['Bash']
