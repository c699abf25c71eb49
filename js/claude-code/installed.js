// `backstep setup` writes its own version of this file, with the absolute path and the tools that it knows.

export const EXECUTABLE = 'backstep'
export const WATCHED_TOOLS = ['Bash']
