# Has Backstep save what each command may change. `backstep undo --mine` takes the last one back.
if status is-interactive; and not set -q _backstep_shell
    set -g _backstep @BACKSTEP@
    set -g _backstep_shell $fish_pid-@STARTED@
    set -g _backstep_number 0
    set -g _backstep_status 0

    function _backstep_before --on-event fish_preexec
        test -x $_backstep; or return 0
        set -g _backstep_number (math $_backstep_number + 1)
        set -l line $argv[1]
        test -n "$fish_private_mode"; and set line ''
        # Nothing here can keep fish from running the line, so ctrl+c must not cut the save short.
        printf %s $line | /bin/sh -c 'trap "" INT; exec "$@"' sh \
            $_backstep typed begin $_backstep_shell $_backstep_number $_backstep_status
    end

    function _backstep_after --on-event fish_postexec
        set -g _backstep_status $status
        test -x $_backstep; or return 0
        $_backstep typed end $_backstep_shell $_backstep_number $_backstep_status
    end
end
