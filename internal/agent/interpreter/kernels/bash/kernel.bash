# shellcheck shell=bash disable=SC2016,SC2034
# Runs the cells that the agent sends, as fields that each end in NUL, and answers in the frames of frames.go.
# It must work whatever options, functions and PATH the cells leave, so it uses only builtins.

IFS= read -r -d '' __hutch_token
exec 61<&0 62>&1 63>&2 </dev/null # a cell may redirect the usual three
__hutch_count='' __hutch_running='' __hutch_flags='' __hutch_status=0
unset __hutch_kernel

# __hutch_frame DESCRIPTOR KIND PAYLOAD, which is in ASCII. The pipe is full if a child has made it non-blocking.
__hutch_frame() {
	until builtin printf '\377%s%s%04x%s' "$__hutch_token" "$2" "${#3}" "$3" 1>&"$1" 2>/dev/null; do :; done
}

__hutch_error() {
	__hutch_frame 62 m '{"type":"error","name":"'"$1"'","value":"'"$2"'","traceback":"'"$3"'"}'
	__hutch_frame 62 c $'\n'
}

# __hutch_end reports on the cell that has run, if any.
__hutch_end() {
	[[ $__hutch_count ]] || return 0
	[[ $__hutch_running == yes ]] || builtin shopt -u extdebug
	if [[ $__hutch_running == interrupted ]]; then
		__hutch_error Interrupted 'the cell was interrupted' ''
	elif ((__hutch_status != 0)); then
		__hutch_error ExitStatus "$__hutch_status" "the last command exited with code $__hutch_status"
	fi
	__hutch_running=''
	__hutch_frame 63 z "$__hutch_count"
	__hutch_frame 62 z "$__hutch_count"
}

# __hutch_next makes __hutch_command of the next cell. Assignments before a command last only as long as it does.
__hutch_next() {
	builtin local variable quoted
	IFS= builtin read -r -d '' -u 61 __hutch_count || builtin exit 0
	IFS= builtin read -r -d '' -u 61 __hutch_code
	__hutch_command='' __hutch_status=0
	while IFS= builtin read -r -d '' -u 61 variable && [[ $variable ]]; do
		builtin printf -v quoted %q "${variable#*=}"
		__hutch_command+="${variable%%=*}=$quoted "
	done
	__hutch_command+='eval "$__hutch_code" 61<&- 62>&- 63>&-'
	__hutch_code=${__hutch_flags:+builtin set -$__hutch_flags; }$__hutch_code __hutch_flags=''
	builtin trap -- "$__hutch_on_interrupt" INT
	builtin set -E
	builtin trap -- "$__hutch_on_failure" ERR
	__hutch_running=yes
	__hutch_frame 62 b "$__hutch_count"
}

# These options of a cell's are off while the kernel's own code runs.
__hutch_suspend='__hutch_flags+=${-//[^aexv]/}; builtin set +aexv; '

# Ending a cell has to leave any depth of functions and loops. With extdebug, a DEBUG trap whose status is 2 returns
# from the function. Outside all functions, it continues the outermost loop, and fails so as to skip the next command.
__hutch_two() { return 2; }
__hutch_unwind='if [[ ${FUNCNAME[0]-} ]]; then __hutch_two; else builtin trap - DEBUG; ! builtin continue 9999; fi'
__hutch_leave='builtin shopt -s extdebug; builtin trap -- "$__hutch_unwind" DEBUG'
__hutch_on_interrupt='if [[ $__hutch_running == yes ]]; then __hutch_running=interrupted; '$__hutch_suspend$__hutch_leave'; fi'
# Under set -e, a failure ends the cell and not the shell.
__hutch_on_failure='{ __hutch_last=$?; } 2>/dev/null; if [[ $- == *e* && $BASH_SUBSHELL == 0 && $__hutch_running == yes ]]; then
	__hutch_running=failed __hutch_status=$__hutch_last; '$__hutch_suspend$__hutch_leave'; fi'

# Cells run outside any function, so that what they declare is global, and on the first line, so that messages have
# their own line numbers. The inner loop takes a stray break or continue.
__hutch_loop='while :; do __hutch_end; __hutch_next; for _ in 1; do eval "$__hutch_command"; done; '\
'{ __hutch_status=$?; '$__hutch_suspend'} 2>/dev/null; done'
