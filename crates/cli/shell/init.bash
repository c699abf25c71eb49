# Has Backstep save what each command may change. `backstep undo --mine` takes the last one back.
if [[ $- != *i* ]]; then
  :
elif (( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404 )); then
  echo 'backstep: your commands are not protected; that needs bash 4.4 or later, or zsh' >&2
else
  if [[ ${_backstep_shell-} != $$-* ]]; then
    _backstep=@BACKSTEP@ _backstep_shell=$$-@STARTED@
    _backstep_number=0 _backstep_ended=0 _backstep_status=0 _backstep_newest=
  fi

  # Bash tells the line only through its history, which may have passed it over. Then no line is sent.
  _backstep_before() {
    local entry line= pattern='^ *[0-9]+[* ] (.*)$'
    [[ -x $_backstep ]] || return 0
    entry=$(HISTTIMEFORMAT= builtin history 1)
    if [[ $entry != "$_backstep_newest" && $entry =~ $pattern ]]; then
      line=${BASH_REMATCH[1]}
      local name=${line%%[[:space:]]*}
      [[ -n $name && -n ${BASH_ALIASES[$name]-} ]] && line=${BASH_ALIASES[$name]}${line#"$name"}
    fi
    printf %s "$line" | "$_backstep" typed begin "$_backstep_shell" "$_backstep_number" "$_backstep_status"
  }

  _backstep_after() {
    local ended=$?
    if (( _backstep_ended != _backstep_number )) && [[ -x $_backstep ]]; then
      _backstep_ended=$_backstep_number _backstep_status=$ended
      "$_backstep" typed end "$_backstep_shell" "$_backstep_number" "$ended"
    fi
    return "$ended"
  }

  # Last, since others may have read in the history of other shells.
  _backstep_mark() {
    local ended=$?
    _backstep_newest=$(HISTTIMEFORMAT= builtin history 1)
    return "$ended"
  }

  # A start-up file that is read again may have set these two afresh. Another bash must not inherit them, since it
  # would not have the functions.
  export -n PS0 PROMPT_COMMAND
  if [[ ${PS0-} != *_backstep_before* ]]; then
    # PS0 leaves the DEBUG trap to others. The count is raised outside the subshell, by an expansion that prints nothing.
    PS0=${PS0-}'${_backstep:0:_backstep_number++ * 0}$(_backstep_before)'
  fi
  # `&& :` passes a status on without setting off `set -e` or an ERR trap.
  if [[ ${PROMPT_COMMAND[*]-} == *_backstep_after* ]]; then
    :
  elif (( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501 )); then
    # Each element is given the command's own $? and PIPESTATUS.
    PROMPT_COMMAND=("${PROMPT_COMMAND[@]-}" '_backstep_after && :; _backstep_mark && :')
  else
    PROMPT_COMMAND='_backstep_after && :'${PROMPT_COMMAND:+$'\n'$PROMPT_COMMAND}$'\n''_backstep_mark && :'
  fi
fi
