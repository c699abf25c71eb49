class BackstepError extends Error {
  /**
   * @param {import('./api.cjs').ErrorCode} code
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(code, message, options) {
    super(message, options)
    this.name = 'BackstepError'
    this.code = code
  }
}

module.exports = { BackstepError }
